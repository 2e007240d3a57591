"""Every write of ours, killed at each of its steps and refused by the disk."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.support.tools import posix_only, run, warmtray

pytestmark = posix_only

# Loads the product once. For each line of input it runs the code in a fork, which it kills at that step of its writes.
FORKER = """
import itertools, os, resource, subprocess, sys, time
import filelock, platformdirs
import tray_app.audit.page, tray_app.cli.install, tray_app.cli.report, tray_app.hook.status_texts
from tray_app.cli.root import warmtray
from tray_app.hook import hook, statusline
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths

STEPS = {"write", "fsync", "chmod", "replace", "unlink", "lockf", "flock", "commit"}
MODULES = {"posix", "fcntl", "BufferedWriter", "BufferedRandom", "Connection"}
paths, now, steps = Paths.find(), time.time(), itertools.count(1)
time.time = lambda: now
time.sleep = lambda seconds: os._exit(99)  # it is waiting for a lock

def cli(line):
    warmtray(line.split())

def kill_at_step(frame, event, function):
    if (event == "c_call" and function.__name__ in STEPS) or (event == "c_return" and function is os.replace):
        if (function.__module__ or type(function.__self__).__name__) in MODULES and next(steps) == int(fault):
            os.kill(os.getpid(), 9)

for fault in iter(sys.stdin.readline, ""):
    if not (pid := os.fork()):
        sys.stdin, sys.stdout = open("payload"), open(os.devnull, "w")
        os.dup2(sys.stdout.fileno(), 1)
        if fault == "full\\n":
            resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        elif fault != "none\\n":
            sys.setprofile(kill_at_step)
        try:
            exec(sys.argv[1])
        except SystemExit as end:
            os._exit(end.code)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""
WRITES = {
    "timer": "hook.main()",
    "status line": "statusline.main()",
    "install": "subprocess.Popen = lambda *command, **options: None; cli('install --yes --statusline')",
    "uninstall": "cli('uninstall --yes')",
    "config": "Config(paths.config).set(sound=False)",
    "store": "cli('mute')",
    "damaged store": "cli('mute')",
    "report": "cli('report --html report.html')",
}


class Rig:
    """Runs one write again and again, and looks at what it has left in the home folder."""

    def __init__(self, home, process):
        self.home = home
        self.process = process

    def run(self, fault="none"):
        self.process.stdin.write(f"{fault}\n")
        self.process.stdin.flush()
        return int(self.process.stdout.readline())

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}

    def restore(self, files):
        for path in self.home.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def contents(self):
        """The index is a cache, which the report vouches for. The status line's texts hold the files' stamps."""
        return {
            path.name: re.sub(rb'"(basis|replies)": ".*?"', b"", content)
            for path, content in self.files().items()
            if not re.search(r"\.(tmp|lock|sqlite.*|unreadable)$", path.name)
        }


@pytest.fixture
def start(claude, home, spawn, monkeypatch):
    def start(name):
        monkeypatch.setenv("WARMTRAY_HOME", str(home / "ours"))
        session = claude.session().turn(time.time() - 2 * 86400).turn(time.time() - 30)
        claude.write("../payload", session.payload("Stop"))
        claude.write("settings.json", {"model": "opus"})
        claude.config(cold_ttl=5)
        claude.timer(session.id, 1)
        claude.write("../ours/mutes.json", {"projects": ["/a"]})
        claude.write("../ours/daily.jsonl", b"{}\n")
        claude.write("../report.html", b"old")
        if name == "uninstall":
            warmtray("install", "--yes", "--no-autostart")
            run("warmtray-statusline", stdin=session.payload(None))
        if name == "damaged store":
            claude.write("../ours/mutes.json", b"{oops")
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        return Rig(home, spawn(sys.executable, "-c", FORKER, WRITES[name], **streams))

    return start


@pytest.mark.parametrize("name", WRITES)
def test_a_kill_at_any_step_leaves_whole_files_and_the_next_run_finishes_without_waiting(start, name):
    rig = start(name)
    files = rig.files()
    old = rig.contents()
    assert rig.run() == 0
    new = rig.contents()
    for step in range(1, 999):
        rig.restore(files)
        if rig.run(step) != -signal.SIGKILL:
            break
        found = rig.contents()
        assert [one for one in {*old, *found} if found.get(one) not in (old.get(one), new.get(one))] == [], step
        assert rig.run() == 0, step
        assert rig.contents() == new, step
    assert step > 3 and rig.contents() == new != old


@pytest.mark.parametrize("name", [name for name in WRITES if name != "config"])
def test_a_full_disk_changes_no_file_and_leaves_no_part_of_one(start, name):
    rig = start(name)
    old = rig.contents()
    assert rig.run("full") == (0 if name in ("timer", "status line") else 1)
    assert rig.contents() == old and not list(rig.home.rglob("*.tmp"))


def test_a_refused_write_names_the_users_file(claude):
    assert claude.paths.config in run("sh", "-c", "ulimit -f 0; warmtray watch --init-config", code=1).stderr


def test_a_disk_that_fills_in_the_middle_of_a_line_leaves_the_daily_log_whole(claude, home):
    claude.session().turn(time.time() - 2 * 86400)
    log = claude.write("../daily.jsonl", b"{}\n" * 165)
    run("sh", "-c", "ulimit -f 1; warmtray report", env={"WARMTRAY_HOME": str(home)})
    assert log.read_bytes() == b"{}\n" * 165


def leave_leftovers(rig):
    for step in range(1, 20):
        files = rig.files()
        rig.run(step)
        if leftovers := {path for path in rig.files().keys() - files.keys() if path.suffix == ".tmp"}:
            return leftovers
    raise AssertionError("no kill left a file")


@pytest.mark.parametrize("name", ["timer", "status line", "config", "store"])
def test_what_killed_writers_leave_is_cleared_once_it_is_old(start, claude, name):
    rig = start(name)
    theirs = {claude.write(f"{folder}/.notes.0a1b2c3d.tmp", b"").resolve() for folder in (".", "state", "../ours")}
    assert leave_leftovers(rig)
    for path in rig.files():
        os.utime(path, (time.time() - 7200,) * 2)
    recent = leave_leftovers(rig)  # its writer may still be at work
    assert rig.run() == 0
    assert set(rig.home.rglob(".*.tmp")) == theirs | recent


@pytest.mark.parametrize("name", ["timer", "config"])
def test_uninstall_clears_what_killed_writers_left(start, name):
    rig = start(name)
    leave_leftovers(rig)
    warmtray("uninstall", "--yes")
    assert not [*rig.home.rglob("*.tmp"), *rig.home.rglob("*.lock")]
