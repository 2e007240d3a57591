"""Has another process run the audit for the record, "Lost today" and "Open report"."""

import math
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial

from msgspec import Struct

from tray_app.audit import background
from tray_app.core.projects import Project
from tray_app.core.settings import PriceOverride
from tray_app.core.view import View
from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.runtime.engine import Engine
from tray_app.runtime.worker import Worker
from tray_app.storage.names import REPORT

_FIRST_DELAY_SECONDS = 2  # the icon comes first
# A run costs as much as minutes of the tray's own work. It waits for a lull, but not for ever.
_LULL_SECONDS = 5
_LONGEST_WAIT_SECONDS = 180
_AVERAGE_PAUSE_SECONDS = 120
_SPARE_RUNS = 2  # after a quiet spell, so many more may follow the first without that pause
_RETRY_SECONDS = 1800
_LONGEST_RUN_SECONDS = 900
_LAST_RUN_SECONDS = 3

# Audits these Claude folders, and writes the page if given a path for it. The projects are by session id.
RunAudit = Callable[[Sequence[str], str | None, Mapping[str, Project]], None]


class _Basis(Struct, frozen=True):
    """What the record and today's loss depend on. While none of it changes, another audit would find the same."""

    day: date
    requests_seen: int
    prices: Mapping[str, PriceOverride]


def run_in_child(claude_dirs: Sequence[str], page_path: str | None, worktrees: Mapping[str, Project]) -> None:
    """Runs the audit in a process of its own, and waits for it."""
    command = background.command(claude_dirs, page_path)
    try:
        done = children.run(command, _LONGEST_RUN_SECONDS, stdin=background.as_input(worktrees))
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
        self._basis: _Basis | None = None  # as last seen
        self._changed_at = 0.0
        self._waiting_since: float | None = None  # None if the last run has seen every change
        self._last_run_at: float | None = None
        self._pauses_owed_until = -math.inf
        # By session id. A worktree may be gone by the time of the run, and with it the way to its repository.
        self._worktrees: dict[str, Project] = {}

    @property
    def problem(self) -> str | None:
        """Why the last run failed, if it did."""
        return self._worker.problem

    def keep_current(self, view: View, now: float) -> float:
        """Starts an audit if one is due. Returns when to ask again."""
        self._note_changes(view, now)
        if self._waiting_since is None:
            return math.inf
        due_at = self._due_at(self._waiting_since, now)
        if now < due_at:
            return due_at
        self._start_run(now)
        return math.inf

    def open_report(self) -> None:
        self._worker.submit(self._write_and_open_page, _LONGEST_RUN_SECONDS)

    def close(self) -> None:
        """Records the last requests, since Claude Code may have deleted them before the tray next runs."""
        if self._waiting_since is not None and self._last_run_at is not None:
            self._start_run(self._changed_at)
            self._worker.drain(_LAST_RUN_SECONDS)

    def _note_changes(self, view: View, now: float) -> None:
        basis = _Basis(date.fromtimestamp(now), self._engine.requests_seen, self._engine.config.settings.prices)
        has_changed = basis != self._basis
        if has_changed:
            self._basis = basis
            self._changed_at = now
            self._worktrees |= {row.session_id: row.project for row in view.rows if row.project.worktree}
        is_retry_due = self.problem is not None and now > (self._last_run_at or 0) + _RETRY_SECONDS
        if self._waiting_since is None and (has_changed or is_retry_due):
            self._waiting_since = now

    def _due_at(self, waiting_since: float, now: float) -> float:
        if now < max(waiting_since, self._last_run_at or 0):  # the clock has been set back
            self._pauses_owed_until = now
            return now
        if self._last_run_at is None:
            return waiting_since + _FIRST_DELAY_SECONDS
        lull_at = self._changed_at + _LULL_SECONDS
        allowed_at = self._pauses_owed_until - _SPARE_RUNS * _AVERAGE_PAUSE_SECONDS
        return min(max(lull_at, allowed_at), waiting_since + _LONGEST_WAIT_SECONDS)

    def _start_run(self, now: float) -> None:
        self._waiting_since = None
        self._last_run_at = now
        self._pauses_owed_until = max(self._pauses_owed_until, now) + _AVERAGE_PAUSE_SECONDS
        run = partial(self._run_audit, self._engine.claude_dirs, None, self._worktrees)
        self._worktrees = {}
        self._worker.submit(run, _LONGEST_RUN_SECONDS)

    def _write_and_open_page(self) -> None:
        path = self._engine.paths.cache(REPORT)
        self._run_audit(self._engine.claude_dirs, path, self._worktrees.copy())
        try:
            children.open_file(path)
        except OSError as error:
            raise ChannelError(str(error)) from None
