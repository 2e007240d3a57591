"""Wires the tray together and runs it."""

import math
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from tray_app.core.view import View
from tray_app.notify.sound import SystemSpeaker
from tray_app.present.actions import Quit
from tray_app.present.messages import Message
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.auditor import Auditor
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Inbox
from tray_app.runtime.loop import Loop
from tray_app.storage.config import Config
from tray_app.storage.log import start_log
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import only_tray
from tray_app.storage.user_state import UserState
from tray_app.terminal.live import LiveTable
from tray_app.tray.backend import Backend, TrayDisplay, system_tray
from tray_app.tray.icon_report import IconReporter

# At login the panel may simply be later than we are.
_HOST_PATIENCE_SECONDS = 30
_WHERE_WINDOWS_HIDES_IT = Message(
    "warmtray is running", "Windows hides new icons under ^ on the taskbar. Drag this one out to see the countdown."
)


class TrayOrTerminal:
    """The tray, and for as long as it has no host, the reason and a live table."""

    def __init__(self, backend: Backend, notice: Callable[[Message], None], reporter: IconReporter) -> None:
        self._backend = backend
        self._reporter = reporter
        self._notice = notice
        self._tray = TrayDisplay(backend)
        self._table = LiveTable(sys.stdout) if sys.stdout.isatty() else None
        self._said: str | None = None
        self._notice_at = math.inf
        self._has_noticed = False

    def show(self, view: View, now: float) -> float:
        next_at = self._tray.show(view, now)
        problem = self._backend.problem
        self._reporter.report(problem, had_host=self._backend.had_host)
        if problem != self._said:
            self._say(problem)
            self._notice_at = now + _HOST_PATIENCE_SECONDS
        if problem and self._table:
            return min(next_at, self._table.show(view, now))
        # A host that has been there needs no advice. GNOME's is away for as long as the screen is locked.
        needs_advice = not self._backend.had_host and not self._has_noticed
        if problem and needs_advice and now >= self._notice_at:
            self._has_noticed = True
            self._notice(Message("warmtray is running without an icon", problem))
        return next_at

    def _say(self, problem: str | None) -> None:
        self._said = problem
        if self._table:
            self._table.erase()
        text = f"{problem} Alerts go on, and the icon appears as soon as it can." if problem else "The icon is up."
        with suppress(OSError):  # stderr may be closed
            print(f"warmtray: {text}", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._tray.close()


def run_tray(paths: Paths) -> None:
    with only_tray(paths):
        start_log(paths)
        inbox = Inbox()
        backend, notifier = system_tray(inbox.post, inbox.wake)
        alerter = Alerter(paths, notifier, SystemSpeaker(), inbox.wake)
        engine = Engine(paths, Config(paths.config), UserState(paths))
        reporter = IconReporter(paths)
        if sys.platform == "win32" and reporter.is_first_start:
            alerter.notice(_WHERE_WINDOWS_HIDES_IT)
        display = TrayOrTerminal(backend, alerter.notice, reporter)
        loop = Loop(engine, inbox, display, alerter=alerter, auditor=Auditor(engine, inbox.wake))
        inbox.quit_on_signals()
        thread = threading.Thread(target=loop.run, name="engine", daemon=True)
        thread.start()
        try:
            backend.run()
        finally:
            inbox.post(Quit())
            thread.join(5)
