"""Wires the tray together and runs it."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from tray_app.core.view import View
from tray_app.notify.sound import SystemSpeaker
from tray_app.present.actions import Action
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
from tray_app.tray.backend import system_tray
from tray_app.tray.state import Backend, TrayDisplay

# At login the panel may simply be later than we are.
_HOST_PATIENCE_SECONDS = 30


class _TrayOrTerminal:
    """The tray, and for as long as it has no host, the reason and a live table."""

    def __init__(self, backend: Backend, notice: Callable[[Message], None]) -> None:
        self._backend, self._tray, self._notice = backend, TrayDisplay(backend), notice
        self._table = LiveTable(sys.stdout) if sys.stdout.isatty() else None
        self._said: str | None = None
        self._notice_at = 0.0
        self._noticed = False

    def show(self, view: View, now: float) -> float:
        next_at, problem = self._tray.show(view, now), self._backend.problem
        if problem != self._said:
            self._said, self._notice_at = problem, now + _HOST_PATIENCE_SECONDS
            if self._table:
                self._table.erase()
            said = f"{problem} Alerts go on, and the icon appears as soon as it can." if problem else "The icon is up."
            with suppress(OSError):  # stderr may be closed
                print(f"warmtray: {said}", file=sys.stderr, flush=True)
        if problem and self._table:
            return min(next_at, self._table.show(view, now))
        # A host that has been there needs no advice. GNOME's is away for as long as the screen is locked.
        if problem and now >= self._notice_at and not (self._noticed or self._backend.had_host):
            self._noticed = True
            self._notice(Message("warmtray is running without an icon", problem))
        return next_at

    def close(self) -> None:
        self._tray.close()


def run_tray(paths: Paths) -> None:
    with only_tray(paths):
        start_log(paths)
        inbox = Inbox()
        backend, notifier = system_tray(inbox.post)
        alerter = Alerter(paths, notifier, SystemSpeaker(), inbox.post)
        engine = Engine(paths, Config(paths.config), UserState(paths))
        loop = Loop(engine, inbox, _TrayOrTerminal(backend, alerter.notice), alerter, Auditor(engine, inbox.post))
        inbox.quit_on_signals()
        thread = threading.Thread(target=loop.run, name="engine", daemon=True)
        thread.start()
        try:
            backend.run()
        finally:
            inbox.post(Action.QUIT)
            thread.join(5)
