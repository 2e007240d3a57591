"""Has another process run the audit for the tray's "Lost today" and "Open report"."""

import math
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from datetime import date

from msgspec import Struct

from tray_app.audit import background
from tray_app.core.settings import PriceOverride
from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.runtime.engine import Engine
from tray_app.runtime.worker import Worker
from tray_app.storage.names import REPORT

_FIRST_DELAY_SECONDS = 2  # the icon comes first
_SHORTEST_PAUSE_SECONDS = 30
_RETRY_SECONDS = 1800
_LONGEST_RUN_SECONDS = 900

# Audits these Claude folders, and writes the page if given a path for it.
RunAudit = Callable[[Sequence[str], str | None], None]


class _Basis(Struct, frozen=True):
    """What today's loss depends on. While none of it changes, another audit would find the same."""

    day: date
    large_writes: int  # only a request that wrote much can have been a rewrite
    prices: Mapping[str, PriceOverride]


def run_in_child(claude_dirs: Sequence[str], page_path: str | None) -> None:
    """Runs the audit in a process of its own, and waits for it."""
    try:
        done = children.run(background.command(claude_dirs, page_path), _LONGEST_RUN_SECONDS)
    except subprocess.TimeoutExpired:
        raise ChannelError("it took too long") from None
    if done.returncode != 0:
        last_line = os.fsdecode(done.stderr).strip().split("\n")[-1]
        raise ChannelError(last_line)


class Auditor:
    """Decides when the audit runs, and waits for it on a thread of its own."""

    def __init__(self, engine: Engine, wake: Callable[[], None], run_audit: RunAudit = run_in_child) -> None:
        self._engine = engine
        self._run_audit = run_audit
        self._worker = Worker("Report", wake)
        self._not_before: float | None = None
        self._audited: _Basis | None = None

    @property
    def problem(self) -> str | None:
        """Why the last run failed, if it did."""
        return self._worker.problem

    def keep_current(self, now: float) -> float:
        """Starts an audit if today's loss may have changed. Returns when to ask again."""
        if self._not_before is None:
            self._not_before = now + _FIRST_DELAY_SECONDS
        self._not_before = min(self._not_before, now + _SHORTEST_PAUSE_SECONDS)  # the clock may have been set back

        engine = self._engine
        basis = _Basis(date.fromtimestamp(now), engine.large_writes, engine.config.settings.prices)
        is_retry_due = self.problem is not None and now > self._not_before + _RETRY_SECONDS
        is_needed = basis != self._audited or is_retry_due
        if not is_needed or not engine.has_transcripts:
            return math.inf
        if now >= self._not_before:
            self._audited = basis
            self._not_before = now + _SHORTEST_PAUSE_SECONDS
            self._worker.submit(self._record_todays_loss, _LONGEST_RUN_SECONDS)
        return self._not_before

    def open_report(self) -> None:
        self._worker.submit(self._write_and_open_page, _LONGEST_RUN_SECONDS)

    def _record_todays_loss(self) -> None:
        self._run_audit(self._engine.claude_dirs, None)

    def _write_and_open_page(self) -> None:
        path = self._engine.paths.cache(REPORT)
        self._run_audit(self._engine.claude_dirs, path)
        try:
            children.open_file(path)
        except OSError as error:
            raise ChannelError(str(error)) from None
