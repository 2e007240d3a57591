"""Keeps the engine current: by file events where they can be trusted, and by looking for what they have missed."""

import math
import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from tray_app.runtime.engine import Engine

if TYPE_CHECKING:
    from tray_app.sources.watcher import Watcher

_PROCESS_CHECK_SECONDS = 5
_TRUSTING_POLL_SECONDS = 60
_BLIND_POLL_SECONDS = 0.5
_PRUNE_SECONDS = 600
_RESCAN = "rescan"  # in place of a path: a folder has come or gone


class Poller:
    def __init__(self, engine: Engine, post: Callable[[str], None]) -> None:
        self.due_at = 0.0
        self._engine, self._post = engine, post
        self._watcher: Watcher | None = None
        self._scan_at = self._rescan_at = self._prune_at = 0.0

    def notice(self, paths: Collection[str], now: float) -> None:
        folders = self._engine.claude_dirs
        self._engine.read_changed(paths, now)
        self.due_at = min(self.due_at, now + _PROCESS_CHECK_SECONDS)
        if _RESCAN in paths or self._engine.claude_dirs != folders:
            self.due_at = self._rescan_at = 0

    def start_over(self, now: float) -> None:
        self._engine.start_over(now)
        self.due_at = self._scan_at = self._rescan_at = self._prune_at = 0

    def stop(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def poll(self, now: float) -> None:
        engine = self._engine
        if sys.platform != "win32":
            time.tzset()  # a running process keeps the time zone that it began in
        if now >= self._rescan_at or now >= self._scan_at:
            self._scan(now)
        any_alive = engine.tracker.check_processes()
        if now >= self._prune_at:
            engine.prune(now)
            self._prune_at = now + _PRUNE_SECONDS
        self.due_at = min(self._scan_at, now + _PROCESS_CHECK_SECONDS if any_alive else math.inf)

    def _scan(self, now: float) -> None:
        """A look at every transcript is spaced by what it cost, so that a large history stays cheap."""
        engine = self._engine
        if not self._watcher:
            from tray_app.sources.watcher import Watcher

            with suppress(OSError):
                os.makedirs(engine.paths.state(), exist_ok=True)
            self._watcher = Watcher(self._post, lambda: self._post(_RESCAN))
        restarted = self._watcher.watch(engine.watched_folders())
        everything, began = restarted or now >= self._rescan_at, time.process_time()
        engine.scan(now, every_transcript=everything)
        watched = all(map(self._watcher.covers, engine.claude_dirs))
        if everything:
            cost = time.process_time() - began
            self._rescan_at = now + (min(max(60, cost * 30_000), 300) if watched else min(max(2, cost * 200), 30))
        if watched and self._watcher.sees_appends:
            self._scan_at = now + _TRUSTING_POLL_SECONDS
        else:
            self._scan_at = now + _BLIND_POLL_SECONDS * (1 if engine.tracker.sessions else 4)
