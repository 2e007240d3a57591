"""Keeps the engine current: by file events where they can be trusted, and by looking for what they have missed."""

import math
import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from tray_app.claude.layout import session_id_in_name
from tray_app.core.activity import is_at_work
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import FileChanged, FolderChanged, Inbox
from tray_app.runtime.pacer import Pacer
lazy from tray_app.sources.watcher import Watcher

_AT_ONCE = -math.inf
_PROCESS_CHECK_SECONDS = 5
_PRUNE_SECONDS = 600
_BUSY_SESSION_SECONDS = 2
_LOOK_SECONDS_WITH_EVENTS = 60
_LOOK_SECONDS_WITH_LATE_EVENTS = 5  # Claude Code closes a transcript after each write, but another writer may not
_LOOK_SECONDS_WITHOUT_EVENTS = 1
_LOOK_SECONDS_WITH_NO_SESSIONS = 2.5

# Does its work at the given instant, and returns the seconds until it is next due.
Chore = Callable[[float], float]


class Poller:
    """Five chores, each with the instant at which it is next due."""

    def __init__(self, engine: Engine, inbox: Inbox) -> None:
        self._engine = engine
        self._inbox = inbox
        self._watcher: Watcher | None = None
        self._has_events = False  # from every Claude folder
        self._pacer = Pacer()
        chores = (
            self._look_at_followed_files,
            self._look_at_every_transcript,
            self._read_busy_sessions,
            self._check_processes,
            self._prune,
        )
        self._schedule: dict[Chore, float] = dict.fromkeys(chores, _AT_ONCE)

    @property
    def due_at(self) -> float:
        return min(self._schedule.values())

    def poll(self, now: float) -> None:
        for chore, due_at in self._schedule.items():
            if now >= due_at:
                self._schedule[chore] = now + chore(now)

    def read_changed(self, paths: Collection[str], now: float) -> None:
        """Also reads our own files, if they have changed."""
        folders = self._engine.claude_dirs
        self._engine.read_changed(paths, now)
        self._pace(paths, now)
        self._expect_new_sessions(now)
        if self._engine.claude_dirs != folders:
            self.folders_changed()

    def folders_changed(self) -> None:
        self._schedule[self._look_at_followed_files] = _AT_ONCE

    def start_over(self, now: float) -> None:
        self._engine.start_over(now)
        self._schedule = dict.fromkeys(self._schedule, _AT_ONCE)

    def stop(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def _look_at_followed_files(self, now: float) -> float:
        if sys.platform != "win32":
            time.tzset()  # or times of day would stay in the zone that the process began in
        self._engine.scan(now, every_transcript=False)  # first: it notices a folder that must no longer be looked at
        watcher = self._watcher or self._new_watcher()
        has_started_again = watcher.watch(self._engine.watched_folders())
        if has_started_again:  # it has missed whatever happened in between
            self._schedule[self._look_at_every_transcript] = _AT_ONCE
        self._has_events = all(watcher.covers(folder) for folder in self._engine.claude_dirs)
        self._expect_new_sessions(now)
        return self._seconds_between_looks()

    def _look_at_every_transcript(self, now: float) -> float:
        """It is spaced by what it cost, so that a large history stays cheap."""
        began_cpu = time.process_time()
        began = time.perf_counter()
        self._engine.scan(now)
        cpu_seconds = time.process_time() - began_cpu
        # On a share most of the cost is waiting, during which the countdown stands still.
        cost_seconds = max(cpu_seconds, (time.perf_counter() - began) / 10)
        self._expect_new_sessions(now)
        if self._has_events:  # then this is only a safety net
            return _within(cost_seconds * 30_000, least=60, most=300)
        return _within(cost_seconds * 200, least=2, most=30)

    def _read_busy_sessions(self, now: float) -> float:
        paths = self._pacer.take()
        if not paths:
            return math.inf
        self.read_changed(paths, now)
        return _BUSY_SESSION_SECONDS

    def _pace(self, just_read: Collection[str], now: float) -> None:
        """A session at work is read again only after a pause. One that has stopped is brought up to date now."""
        stopped = [session_id for session_id in self._pacer.session_ids if not self._is_at_work(session_id)]
        if held_back := self._pacer.release(stopped):
            self._engine.read_changed(held_back, now)

        changed = {session_id_in_name(path) for path in just_read}
        busy = [session_id for session_id in changed if self._is_at_work(session_id)]
        if busy:
            self._pacer.pace(busy)
            self._bring_forward(self._read_busy_sessions, now + _BUSY_SESSION_SECONDS)

    def _is_at_work(self, session_id: str) -> bool:
        session = self._engine.session(session_id)
        return session is not None and is_at_work(session)

    def _check_processes(self, now: float) -> float:
        any_is_alive = self._engine.check_processes()
        return _PROCESS_CHECK_SECONDS if any_is_alive else math.inf

    def _prune(self, now: float) -> float:
        self._engine.prune(now)
        return _PRUNE_SECONDS

    def _seconds_between_looks(self) -> float:
        if self._has_events and self._watcher:
            return _LOOK_SECONDS_WITH_EVENTS if self._watcher.sees_appends else _LOOK_SECONDS_WITH_LATE_EVENTS
        return _LOOK_SECONDS_WITHOUT_EVENTS if self._engine.has_sessions else _LOOK_SECONDS_WITH_NO_SESSIONS

    def _expect_new_sessions(self, now: float) -> None:
        """Whatever has just been read may have brought the first session, or the first live process."""
        self._bring_forward(self._look_at_followed_files, now + self._seconds_between_looks())
        self._bring_forward(self._check_processes, now + _PROCESS_CHECK_SECONDS)

    def _bring_forward(self, chore: Chore, at: float) -> None:
        self._schedule[chore] = min(self._schedule[chore], at)

    def _new_watcher(self) -> Watcher:
        with suppress(OSError):
            os.makedirs(self._engine.paths.state(), exist_ok=True)
        self._watcher = Watcher(self._file_changed, folder_changed=lambda: self._inbox.post(FolderChanged()))
        return self._watcher

    def _file_changed(self, path: str) -> None:
        """On the watcher's thread."""
        if not self._pacer.holds_back(path):
            self._inbox.post(FileChanged(path))


def _within(seconds: float, *, least: float, most: float) -> float:
    return min(max(seconds, least), most)
