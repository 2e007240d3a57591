"""The watcher on the system's real file events."""

import errno
import os
import threading
import time
from pathlib import Path

import pytest
from watchdog.events import DirDeletedEvent

from tests.support.tools import UNDER_WINE, linux_only, posix_only, until
from tray_app.claude.layout import calls_path
from tray_app.sources.file_events import start_file_events
from tray_app.sources.watchdog_events import WatchdogEvents
from tray_app.sources.watcher import Watcher

START = "tray_app.sources.watcher.start_file_events"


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


@pytest.fixture(params=["the system's own", "watchdog"])
def rig(claude, request, monkeypatch):
    """On Linux, watchdog stands in for macOS and Windows."""
    if request.param == "watchdog":
        monkeypatch.setattr(START, WatchdogEvents)
    yield (rig := Rig(claude))
    rig.watcher.stop()


def only_with(events):
    return pytest.mark.parametrize("rig", [events], indirect=True)


def test_a_new_project_is_read_and_followed_with_no_new_start(claude, rig, home):
    claude.session().turn(1)
    rig.watch()
    (home / "made").mkdir()
    (home / "made" / "a.jsonl").write_text("{}\n")
    project = (home / "made").rename(claude.path / "projects" / "-new")
    until(lambda: str(project / "a.jsonl") in rig.files and rig.rescans)
    assert not rig.watch()


@only_with("the system's own")
@pytest.mark.skipif(UNDER_WINE, reason="Wine does not watch the subfolders that were there before")
def test_a_mods_calls_are_heard_in_folders_that_come_later(claude, rig):
    calls = Path(calls_path(str(claude.session().turn(1).path)))
    rig.watch()
    calls.parent.mkdir(parents=True)
    for _ in range(2):
        rig.files.clear()
        rig.hears(calls)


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
@only_with("the system's own")
def test_running_out_of_watches_at_a_new_project_ends_the_trust_in_events(claude, rig, monkeypatch):
    from inotify_simple import INotify

    def add_watch(inotify, path, mask, real=INotify.add_watch):
        if path.endswith("-one-too-many"):
            raise OSError(errno.ENOSPC, "no watches are left")
        return real(inotify, path, mask)

    monkeypatch.setattr(INotify, "add_watch", add_watch)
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
    assert rig.watch()


def test_a_watch_that_could_not_start_is_tried_again(claude, rig, monkeypatch):
    claude.session().turn(1)
    with monkeypatch.context() as limit:
        limit.setattr(START, lambda *_: os.close(-1))
        assert (rig.watch(), rig.watch(), rig.watcher.working) == (True, False, False)
    monkeypatch.setattr("time.monotonic", lambda real=time.monotonic: real() + 3600)
    assert rig.watch() and rig.watcher.working


@only_with("the system's own")
def test_a_folder_that_comes_while_the_watch_starts_asks_for_a_rescan(claude, rig, monkeypatch):
    def start(*arguments):
        (claude.path / "projects").mkdir(exist_ok=True)
        return start_file_events(*arguments)

    claude.path.mkdir()
    monkeypatch.setattr(START, start)
    rig.watch()
    assert until(lambda: rig.rescans, 2) and rig.watch()


def test_a_folder_on_a_share_is_never_watched(claude, rig, monkeypatch):
    share = r"\\server\share\.claude"
    monkeypatch.setattr("os.path.realpath", lambda path: path)
    monkeypatch.setattr("tray_app.sources.watcher.stamp_of", lambda path: (0, 0, 1))
    claude.path.mkdir()
    rig.watcher.watch({str(claude.path): False, share: False})
    assert rig.watcher.covers(str(claude.path)) and not rig.watcher.covers(share)


@only_with("watchdog")
def test_a_watch_that_keeps_ending_gives_way_to_polling(claude, rig):
    claude.session().turn(1)
    restarts = []
    for _ in range(10):
        restarts.append(rig.watch())
        if events := rig.watcher._events:
            events.on_any_event(DirDeletedEvent(str(claude.path)))  # what Windows says of a disk without events
    assert (restarts.count(True), rig.watcher.working) == (4, False)
