"""The engine's thread: sleeps until a file changes, someone clicks, or a display or an alert next would change."""

import logging
import math
import time
from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from tray_app.core.holding import Hold
from tray_app.core.plans import plan_away
from tray_app.core.view import View
from tray_app.files.jsonfile import FileProblem
from tray_app.host.children import open_file
from tray_app.present.actions import Action, Command, Configure, KeepWarm, Mute, Snooze, StopKeepingWarm
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.auditor import Auditor
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Inbox, Mail
from tray_app.runtime.poller import Poller

# Waits are capped because the clock that they run on can stand still while the machine sleeps.
_LONGEST_WAIT_SECONDS = 5
_LONGEST_IDLE_WAIT_SECONDS = 60
_POLL_SLACK_SECONDS = 0.5
_JUMP_SECONDS = 3
_FAULT_SHOWN_SECONDS = 60


class Display(Protocol):
    def show(self, view: View, now: float) -> float:
        """Returns when it next needs to be called, if the view stays the same."""

    def close(self) -> None: ...


class Loop:
    def __init__(
        self, engine: Engine, inbox: Inbox, display: Display, alerter: Alerter | None, auditor: Auditor | None = None
    ) -> None:
        self._auditor = auditor
        self._engine, self._inbox, self._display, self._alerter = engine, inbox, display, alerter
        self._poller = Poller(engine, inbox.post)
        self._settled_until = self._wake_at = 0.0
        self._clock_offset: float | None = None
        self._fault = ("", 0.0)
        self._shown: View | None = None

    def run(self) -> None:
        items: list[Mail] = []
        try:
            while Action.QUIT not in items:
                try:
                    wake_at = self.tick(items, time.time())
                except Exception as error:
                    wake_at = self._failed(error)
                longest = _LONGEST_WAIT_SECONDS if self._shown and self._shown.listed else _LONGEST_IDLE_WAIT_SECONDS
                items = self._inbox.take(min(wake_at - time.time() + 0.002, longest))
        finally:
            self._display.close()
            if self._alerter:
                self._alerter.close()
            self._poller.stop()

    def tick(self, items: list[Mail], now: float) -> float:
        """Returns when the next is due."""
        engine, poller, alerter = self._engine, self._poller, self._alerter
        offset_before = self._clock_offset
        self._clock_offset = now - time.monotonic()
        # The clock was set, or the machine slept. Times that looked as if they lay in the future need reading again.
        if offset_before is not None and abs(self._clock_offset - offset_before) > _JUMP_SECONDS:
            poller.start_over(now)
        elif self._shown and not items and now < self._settled_until:
            return self._draw(self._shown, now)  # only the time left has changed
        if items:
            for item in items:
                if item is not None and not isinstance(item, str):
                    self._obey(item, now)
            poller.notice({item: None for item in items if isinstance(item, str)}, now)
        if offset_before is None:  # the first tick
            engine.scan(now)  # show something before the watcher is loaded
        elif now >= poller.due_at:
            poller.poll(now)

        view = self._view(now)
        if alerter and alerter.has_work(view, now):
            # A file event may have been missed, and a false alarm is worse than a late one.
            engine.scan(now, every_transcript=False)
            engine.tracker.check_processes()
            view = self._view(now)
            alerter.send(view, now)
        audit_at = self._auditor.keep_current(now) if self._auditor else math.inf
        due_at = min(view.changes_at, audit_at, alerter.next_at if alerter else math.inf)
        self._shown, self._settled_until = view, min(due_at, poller.due_at)
        # A poll can wait for the next redraw, which saves a wake-up.
        self._wake_at = min(due_at, poller.due_at + _POLL_SLACK_SECONDS if poller.due_at else 0)
        return self._draw(view, now)

    def _draw(self, view: View, now: float) -> float:
        return min(self._display.show(view, now), self._wake_at)

    def _failed(self, error: Exception) -> float:
        """The clocks that we have go on running, under a warning. Returns when to try again."""
        now, fault = time.time(), f"Times may be stale ({type(error).__name__}); see the log"
        if self._fault[0] != fault or now >= self._fault[1]:
            logging.error("a tick failed", exc_info=error)
            self._report(fault)
        self._settled_until = 0
        if self._shown:
            with suppress(Exception):
                self._display.show(replace(self._shown, problems=(fault,)), now)
        return now + 1

    def _view(self, now: float) -> View:
        fault, until = self._fault
        notes = [*(self._alerter.problems if self._alerter else ()), *([fault] if now < until else ())]
        if self._auditor and self._auditor.problem:
            notes.append(self._auditor.problem)
        return self._engine.view(now, notes)

    def _obey(self, command: Command, now: float) -> None:
        engine = self._engine
        try:
            match command:
                case Mute() if engine.user_state:
                    engine.user_state.set_muted(command.project, command.muted)
                case Snooze() if engine.user_state:
                    engine.user_state.snooze(command.seconds and now + command.seconds)
                case KeepWarm() if engine.user_state:
                    view = self._view(now)
                    rows = [row for row in view.listed if row.session_id in command.session_ids]
                    if command.offered_at:
                        rows = [row for row in rows if row.active_at <= command.offered_at]
                    engine.user_state.start_holds(plan_away(rows, view, Hold(now, now + command.seconds)))
                case StopKeepingWarm() if engine.user_state:
                    engine.user_state.end_holds(command.session_ids, now)
                case Action.OPEN_REPORT if self._auditor:
                    self._auditor.open_report()
                case Configure():
                    engine.config.set(**{command.key: command.value})
                case Action.TEST_ALERT if self._alerter:
                    self._alerter.test(self._view(now))
                case Action.OPEN_CONFIG:
                    engine.config.create()
                    open_file(engine.config.path, as_text=True)
        except (OSError, FileProblem) as error:
            self._report(str(error))

    def _report(self, fault: str) -> None:
        self._fault = fault, time.time() + _FAULT_SHOWN_SECONDS
