"""The index gives the right totals whatever happens to it and to the transcripts."""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.tools import posix_only, report, run
from tray_app.audit.database import lock
from tray_app.audit.period import midnight

T = midnight(date.today() - timedelta(5)) + 3600  # early, so that the hours after it are the same day


def index_file(claude):
    return next(Path(claude.paths.cache()).glob("index-*.sqlite"))


def test_the_index_follows_appends_cuts_replacements_and_deletions(claude):
    session = claude.session().turn(T)
    one_turn, fork = session.path.read_bytes(), claude.session().raw(session.path.read_bytes())

    def counts():
        result = report()
        return result["totals"]["requests"], result["unreadable_lines"]

    assert counts() == (1, 0)
    session.turn(T + 10).raw(b"junk\n{")
    assert counts() == (2, 2)
    session.path.write_bytes(one_turn)
    assert counts() == (2, 0)
    session.path.write_bytes(claude.session("other", "temporary").turn(T).turn(T + 1).turn(T + 2).path.read_bytes())
    session.path.with_name("temporary.jsonl").unlink()
    assert counts() == (5, 0)
    fork.path.unlink()
    assert counts() == (5, 0)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk", lambda data: data[:9000], lambda data: data.replace(b"opus-5-6", b"\xc1" * 8)],
    ids=["not a database", "cut short", "a row that cannot be decoded"],
)
def test_a_damaged_index_is_made_again(claude, damage):
    claude.session().turn(T)
    expected = report()
    path = index_file(claude)
    path.write_bytes(damage(path.read_bytes()))
    assert report() == expected


def write_sessions(claude, count):
    for number in range(count):
        claude.session().turn(T + number).result(T + number + 1, "x" * 20_000).reply(T + number + 2)


@posix_only
def test_a_full_disk_gives_the_right_totals(claude):
    write_sessions(claude, 30)
    done = run("sh", "-c", "ulimit -f 1; warmtray report --json")
    assert json.loads(done.stdout)["totals"]["requests"] == 60
    assert "cannot keep the index" in done.stderr


def test_runs_at_once_give_the_right_totals(claude, spawn):
    write_sessions(claude, 300)
    runs = [spawn("warmtray", "report", "--json", stdout=subprocess.PIPE) for _ in range(3)]
    assert [json.load(one.stdout)["totals"]["requests"] for one in runs] == [600] * 3


# Runs an audit that says when it has read so many files, and then waits to be killed.
STALLING_AUDIT = """
import contextlib, itertools, sys, time
from tray_app.audit.index import Options
from tray_app.audit.period import ALL_TIME
from tray_app.audit.run import Audit
from tray_app.storage.paths import Paths

files_read = itertools.count(1)

def advance(done_bytes):
    if next(files_read) == int(sys.argv[1]):
        print("under way", flush=True)
        time.sleep(100)

Audit(Paths.find(), Options(progress=lambda total_bytes: contextlib.nullcontext(advance))).report(ALL_TIME)
"""


@pytest.mark.parametrize("files_read", [1, 10], ids=["among the files", "before it has looked for copies"])
def test_a_run_that_is_killed_leaves_no_request_counted_twice(claude, spawn, files_read):
    original = claude.session().turn(T)
    report()
    for number in range(10):
        claude.session().raw(original.path.read_bytes()).turn(T + 10 + number)
    killed = spawn(sys.executable, "-c", STALLING_AUDIT, files_read, stdout=subprocess.PIPE, text=True)
    assert killed.stdout.readline() == "under way\n"
    killed.kill()
    killed.wait()
    assert report()["totals"]["requests"] == 11


def test_a_run_that_waits_for_the_index_holds_no_lock_that_the_other_needs():
    asks_for_the_lock = threading.Event()

    def note(statement):
        if statement.startswith("BEGIN"):
            asks_for_the_lock.set()

    def open_index():
        with closing(sqlite3.connect("index", timeout=30)) as database:
            database.set_trace_callback(note)
            lock(database)
            database.commit()

    open_index()
    asks_for_the_lock.clear()
    with closing(sqlite3.connect("index", timeout=10)) as first, ThreadPoolExecutor() as pool:
        first.execute("BEGIN IMMEDIATE")  # half way to its exclusive lock
        second = pool.submit(open_index)
        assert asks_for_the_lock.wait(30)
        time.sleep(0.1)  # SQLite announces a statement just before it tries for the lock
        first.execute("CREATE TABLE other (x)")
        first.commit()
        assert second.exception() is None
