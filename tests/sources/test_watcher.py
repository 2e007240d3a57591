"""The watcher on the system's real file events."""

import ctypes
import errno
import os
import threading
import time
from pathlib import Path

import pytest
from watchdog.events import DirDeletedEvent
from watchdog.observers.api import BaseObserver

from tests.support.tools import linux_only, posix_only, until
from tray_app.sources.watcher import Watcher


class Rig:
    def __init__(self, claude):
        self.files, self.rescans = [], []
        self.watcher = Watcher(self.files.append, lambda: self.rescans.append(True))
        self.folders = claude.engine(0).watched_folders()

    def watch(self):
        return self.watcher.watch(self.folders)

    def hears(self, path):
        Path(path).write_text("{}\n")
        return until(lambda: str(path) in self.files, 5)


@pytest.fixture
def rig(claude):
    yield (rig := Rig(claude))
    rig.watcher.stop()


@linux_only
def test_reading_and_the_clients_other_files_wake_nobody(claude, rig):
    session = claude.session().turn(1)
    others = ["todos/a.json", "plugins/cache/b.json", "projects/-some-project/agent-c.jsonl"]
    others += [
        f"projects/-some-project/{session.id}/{name}"
        for name in ("tool-results/d.json", "subagents/agent-e.jsonl", "subagents/workflows/f/journal.jsonl")
    ]
    for name in others:
        claude.write(name, {})
    rig.watch()
    session.path.read_bytes()
    (claude.path / ".claude.json.lock").mkdir()
    for name in others:
        claude.write(name, {})
    rig.hears(last := session.path.with_name("last.jsonl"))  # events come in order
    assert (set(rig.files), rig.rescans, rig.watch()) == ({str(last)}, [], False)


@posix_only
@pytest.mark.parametrize("name", ["projects/new/a.jsonl", "sessions/1.json"])
def test_a_folder_that_is_a_link_is_followed_under_its_own_name(claude, rig, home, name):
    (home / "elsewhere").mkdir()
    claude.path.mkdir()
    (claude.path / name.partition("/")[0]).symlink_to(home / "elsewhere")
    rig.watch()
    (claude.path / name).parent.mkdir(exist_ok=True)
    rig.hears(claude.path / name)


@posix_only
def test_a_project_folder_that_is_a_link_is_followed(claude, rig, home):
    (home / "elsewhere").mkdir()
    (project := claude.session().turn(1).path.parent.with_name("linked")).symlink_to(home / "elsewhere")
    rig.watcher.watch(claude.engine(0).watched_folders())
    rig.hears(project / "a.jsonl")


@linux_only
def test_running_out_of_watches_at_a_new_project_ends_the_trust_in_events(claude, rig, monkeypatch):
    from watchdog.observers import inotify_c

    def add_watch(descriptor, path, mask, real=inotify_c.inotify_add_watch):
        if path.endswith(b"-one-too-many"):
            ctypes.set_errno(errno.ENOSPC)
            return -1
        return real(descriptor, path, mask)

    monkeypatch.setattr(inotify_c, "inotify_add_watch", add_watch)
    claude.session().turn(1)
    rig.watch()
    assert rig.watcher.sees_appends
    (claude.path / "projects" / "-one-too-many").mkdir()
    until(lambda: rig.rescans)
    rig.watch()
    assert not rig.watcher.sees_appends


@linux_only
def test_an_overflow_of_the_kernels_queue_asks_for_a_rescan(claude, rig, monkeypatch):
    def read(descriptor, size, real=os.read):
        flooded.wait(30)
        return real(descriptor, size)

    flooded, folder = threading.Event(), claude.session().turn(1).path.parent
    with (folder / "a").open("wb", 0) as one, (folder / "b").open("wb", 0) as other:
        rig.watch()
        monkeypatch.setattr(os, "read", read)
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
            # In turn, or the kernel would merge them.
            one.write(b".")
            other.write(b".")
    flooded.set()
    until(lambda: rig.rescans)


def test_a_watch_that_could_not_start_is_tried_again(claude, rig, monkeypatch):
    claude.session().turn(1)
    with monkeypatch.context() as limit:
        limit.setattr("watchdog.observers.api.BaseObserver.start", lambda _: os.close(-1))
        assert (rig.watch(), rig.watch(), rig.watcher.working) == (True, False, False)
    monkeypatch.setattr("time.monotonic", lambda real=time.monotonic: real() + 3600)
    assert rig.watch() and rig.watcher.working


def test_a_folder_that_comes_while_the_watch_starts_asks_for_a_rescan(claude, rig, monkeypatch):
    def schedule(*arguments, real=BaseObserver.schedule, **options):
        (claude.path / "projects").mkdir(exist_ok=True)
        return real(*arguments, **options)

    claude.path.mkdir()
    monkeypatch.setattr(BaseObserver, "schedule", schedule)
    rig.watch()
    assert until(lambda: rig.rescans, 2) and rig.watch()


def test_a_folder_on_a_share_is_never_watched(claude, rig, monkeypatch):
    share = r"\\server\share\.claude"
    monkeypatch.setattr("os.path.realpath", lambda path: path)
    monkeypatch.setattr("tray_app.sources.watcher.stamp_of", lambda path: (0, 0, 1))
    claude.path.mkdir()
    rig.watcher.watch({str(claude.path): False, share: False})
    assert rig.watcher.covers(str(claude.path)) and not rig.watcher.covers(share)


def test_a_watch_that_keeps_ending_gives_way_to_polling(claude, rig):
    claude.session().turn(1)
    restarts = []
    for _ in range(10):
        restarts.append(rig.watch())
        rig.watcher.on_any_event(DirDeletedEvent(str(claude.path)))  # what Windows says of a disk without events
    assert (restarts.count(True), rig.watcher.working) == (4, False)
