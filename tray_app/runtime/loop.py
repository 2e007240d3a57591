"""The engine's thread: sleeps until a file changes, someone clicks, or a display or an alert next would change."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from tray_app.core.view import View
from tray_app.present.actions import Action, Quit
from tray_app.present.display import Display
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.auditor import Auditor
from tray_app.runtime.clicks import Clicks
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Fault, FileChanged, FolderChanged, Inbox, Mail, UnsavedMutes
from tray_app.runtime.poller import Poller

# Waits are capped because the clock that they run on can stand still while the machine sleeps.
_LONGEST_WAIT_SECONDS = 5
_LONGEST_WAIT_WITH_NO_SESSIONS_SECONDS = 60
_OVERSLEEP_SECONDS = 0.002  # to wake just after an instant, and not just before it
_JUMP_SECONDS = 3
_FAULT_SHOWN_SECONDS = 60
_RETRY_SECONDS = 1


class Loop:
    """Has two things to wake for: the display's next change, and the next work, which gives a new view."""

    def __init__(
        self, engine: Engine, inbox: Inbox, display: Display, alerter: Alerter | None, auditor: Auditor | None = None
    ) -> None:
        self.clicks = Clicks(engine.paths, inbox, alerter, auditor)
        self._engine = engine
        self._inbox = inbox
        self._display = display
        self._alerter = alerter
        self._auditor = auditor
        self._poller = Poller(engine, inbox)
        self._view: View | None = None
        self._work_at = -math.inf
        self._booted_at: float | None = None
        self._faults: dict[str, float] = {}  # each with the instant until which it is shown

    def run(self) -> None:
        mail: list[Mail] = []
        try:
            while Quit() not in mail:
                wake_at = self.tick(mail, now=time.time(), uptime=time.monotonic())
                has_sessions = self._view and self._view.listed
                longest = _LONGEST_WAIT_SECONDS if has_sessions else _LONGEST_WAIT_WITH_NO_SESSIONS_SECONDS
                mail = self._inbox.take(min(wake_at - time.time() + _OVERSLEEP_SECONDS, longest))
        finally:
            self.close()

    def tick(self, mail: Sequence[Mail], *, now: float, uptime: float) -> float:
        """Returns when the next tick is due."""
        for action in mail:  # first, so that no fault in the work below can lose a click
            if isinstance(action, Action) and self._view:
                self.clicks.submit(action, self._view, now)
        try:
            if self._has_clock_jumped(now, uptime):
                # Times that looked as if they lay in the future need reading again.
                self._poller.start_over(now)
                self._work_at = now
            if self._view is None or mail or now >= self._work_at:
                self._view = self._work(mail, now)
            return min(self._display.show(self._view, now), self._work_at)
        except Exception as error:
            self._carry_on_after(error, now)
            return self._work_at

    def close(self) -> None:
        self.clicks.worker.drain(1)
        self._display.close()
        if self._alerter:
            self._alerter.close()
        self._poller.stop()
        if self._auditor:
            self._auditor.close()

    def _has_clock_jumped(self, now: float, uptime: float) -> bool:
        """Whether the clock was set, or the machine slept, since the last tick. `uptime` notices neither."""
        before = self._booted_at
        self._booted_at = now - uptime
        return before is not None and abs(self._booted_at - before) > _JUMP_SECONDS

    def _work(self, mail: Sequence[Mail], now: float) -> View:
        """Brings the view up to date, acts on it, and sets the time for the next work."""
        if self._view is None:
            self._engine.scan(now)  # polling would first load the watcher, which delays the icon
        else:
            self._poller.poll(now)
        if mail:
            self._read(mail, now)

        view = self._current_view(now)
        alert_at = math.inf
        if self._alerter:
            view = self._alert(self._alerter, view, now)
            alert_at = min(self._alerter.next_alert_at(view, now), self._alerter.retry_at)
        audit_at = self._auditor.keep_current(view, now) if self._auditor else math.inf
        self._work_at = min(view.changes_at, alert_at, audit_at, self._poller.due_at)
        return view

    def _read(self, mail: Sequence[Mail], now: float) -> None:
        changed_paths = dict.fromkeys(one.path for one in mail if isinstance(one, FileChanged))
        self._poller.read_changed(changed_paths, now)
        for one in mail:
            if isinstance(one, FolderChanged):
                self._poller.folders_changed()
            elif isinstance(one, Fault):
                self._faults[one.text] = now + _FAULT_SHOWN_SECONDS
            elif isinstance(one, UnsavedMutes) and self._engine.user_state:
                self._engine.user_state.mutes.value = one.mutes

    def _alert(self, alerter: Alerter, view: View, now: float) -> View:
        """Sends what is due, and returns the view that it went by."""
        if now >= alerter.next_alert_at(view, now):
            # A file event may have been missed, and a false alarm is worse than a late one.
            self._engine.scan(now, every_transcript=False)
            self._engine.check_processes()
            view = self._current_view(now)
            alerter.send(view, now)
        alerter.review(view, now)
        return view

    def _current_view(self, now: float) -> View:
        self._faults = {text: until for text, until in self._faults.items() if now < until}
        problems = [*self._faults, self.clicks.worker.problem]
        if self._alerter:
            problems += self._alerter.problems
        if self._auditor:
            problems.append(self._auditor.problem)
        return self._engine.view(now, [problem for problem in problems if problem])

    def _carry_on_after(self, error: Exception, now: float) -> None:
        """The countdowns that we have go on running, under a warning."""
        fault = f"Times may be stale ({type(error).__name__}); see the log"
        if now >= self._faults.get(fault, now):
            logging.error("a tick failed", exc_info=error)
            self._faults[fault] = now + _FAULT_SHOWN_SECONDS
        self._work_at = now + _RETRY_SECONDS
        if self._view:
            self._view = replace(self._view, problems=(fault,))
            with suppress(Exception):
                self._display.show(self._view, now)
