"""The timer file, as its writers share it."""

import os
import subprocess
import sys

from tests.support.tools import run
from tray_app.claude.timer_file import TimerEdit, announce_proxy, record_refresh
from tray_app.core.events import Proxy
from tray_app.files.atomic import write_atomic

T = 1_790_000_000
REFRESHER = """
import sys
from tray_app.claude.timer_file import record_refresh
record_refresh(sys.argv[1], "s1", float(sys.stdin.read()))
"""
SLOW_HOLDER = """
import sys, time
from tray_app.claude.timer_file import TimerEdit
began = time.monotonic()
with TimerEdit(sys.argv[1]) as timer:
    print(time.monotonic() - began, flush=True)
    time.sleep(1)
    timer.slow = True
"""


def test_a_recorded_refresh_moves_the_clock(claude):
    session = claude.session().turn(T, ttl=300)
    record_refresh(str(claude.path), session.id, T + 200)
    assert session.row(T + 210).cache.expires_at == T + 500


def test_a_proxy_is_known_until_it_withdraws(claude):
    announce_proxy(str(claude.path), "s1", os.getpid(), {"idle_seconds": 270})
    assert claude.engine(T).session("s1").timer.proxy == Proxy(idle_seconds=270)
    announce_proxy(str(claude.path), "s1", None, {"idle_seconds": 270})
    assert claude.engine(T).session("s1").timer.proxy is None


def test_another_tools_keys_are_kept_and_never_make_the_file_unreadable(claude):
    claude.timer("s1", T, colour="red", stopped_at="at noon", crons=3)
    record_refresh(str(claude.path), "s1", T + 5)
    assert claude.read_timer("s1")["colour"] == "red"
    assert claude.view(T + 10).problems == ()


def test_writers_at_once_lose_nothing(claude, spawn):
    claude.timer("s1", 1)
    writers = [spawn(sys.executable, "-c", REFRESHER, claude.path, stdin=subprocess.PIPE) for _ in range(12)]
    for number, writer in enumerate(writers):
        writer.stdin.write(b"%d" % number)
        writer.stdin.close()
    assert {writer.wait(60) for writer in writers} == {0}
    assert sorted(claude.read_timer("s1")["refreshes"]) == list(range(12))
    assert len(list((claude.path / "state").iterdir())) == 1


def test_a_hook_waits_for_a_slow_holder_but_not_for_a_dead_one(claude, spawn):
    session = claude.expiring(100)
    holding = (sys.executable, "-c", SLOW_HOLDER, claude.timer(session.id, 1))
    dead = spawn(*holding, stdout=subprocess.PIPE)
    dead.stdout.readline()
    dead.kill()
    dead.wait()
    slow = spawn(*holding, stdout=subprocess.PIPE)
    waited_seconds = float(slow.stdout.readline())
    assert waited_seconds < 3
    run("warmtray-hook", stdin=session.payload("Stop"))
    slow.wait()
    assert claude.read_timer(session.id).keys() >= {"slow", "finished"}


def test_a_killed_holders_old_lock_is_not_cleared_away_while_it_is_held_again(claude):
    path = claude.timer("a", 1)
    lock = path.with_name(f".warmtray-{path.name}.lock")
    lock.touch()
    os.utime(lock, (1, 1))
    with TimerEdit(str(path)):
        write_atomic(str(path.with_name("new.json")), b"{}")
        assert lock.exists()
