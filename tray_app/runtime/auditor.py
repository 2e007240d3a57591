"""Has another process run the audit for the tray's "Lost today" and "Open report"."""

import math
import os
import subprocess
from collections.abc import Callable
from datetime import date

from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.runtime.engine import Engine
from tray_app.runtime.worker import Worker
from tray_app.storage.names import REPORT

_SHORTEST_PAUSE_SECONDS = 30
_RETRY_SECONDS = 1800
_LONGEST_RUN_SECONDS = 900


class Auditor:
    def __init__(self, engine: Engine, wake: Callable[[], None]) -> None:
        self._engine = engine
        self._worker = Worker("Report", wake)
        self._not_before = 0.0
        self._audited: object = None

    @property
    def problem(self) -> str | None:
        return self._worker.problem

    def keep_current(self, now: float) -> float:
        """Runs once a day, and again only after a request that can have been a rewrite, or new prices.

        Returns when to ask again.
        """
        self._not_before = self._not_before or now + 2  # the icon comes first
        self._not_before = min(self._not_before, now + _SHORTEST_PAUSE_SECONDS)  # the clock may have been set back
        if self.problem and now > self._not_before + _RETRY_SECONDS:
            self._audited = None
        tracker = self._engine.tracker
        basis = date.fromtimestamp(now), tracker.large_writes, self._engine.config.settings.prices
        if basis == self._audited or not tracker.has_transcripts:
            return math.inf
        if now >= self._not_before:
            self._audited, self._not_before = basis, now + _SHORTEST_PAUSE_SECONDS
            self._worker.submit(lambda: self._run("--background"), _LONGEST_RUN_SECONDS)
        return self._not_before

    def open_report(self) -> None:
        self._worker.submit(self._write_and_open, _LONGEST_RUN_SECONDS)

    def _write_and_open(self) -> None:
        path = self._engine.paths.cache(REPORT)
        self._run("--html", path)
        try:
            children.open_file(path)
        except OSError:
            raise ChannelError(f"nothing here can open {path}") from None

    def _run(self, *arguments: str) -> None:
        folders = [f"--claude-dir={folder}" for folder in self._engine.claude_dirs]
        try:
            done = children.run(children.own_command("report", *folders, *arguments), _LONGEST_RUN_SECONDS)
        except subprocess.TimeoutExpired:
            raise ChannelError("it took too long") from None
        if done.returncode:
            raise ChannelError(os.fsdecode(done.stderr).strip().rpartition("\n")[2])
