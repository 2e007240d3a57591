"""Wires `warmtray watch` together and runs it."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from tray_app.core.view import View
from tray_app.notify.choose import system_notifier
from tray_app.notify.notifier import ChannelError
from tray_app.notify.sound import SystemSpeaker
from tray_app.present import wording
from tray_app.present.actions import Quit
from tray_app.present.display import Display
from tray_app.present.messages import Message
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Inbox
from tray_app.runtime.loop import Loop
from tray_app.storage.log import start_log
from tray_app.storage.paths import Paths
from tray_app.terminal.displays import TerminalSpeaker
from tray_app.terminal.live import LiveTable
lazy from tray_app.storage.tray_lock import running_tray_pid


class _Paced:
    """Keeps to --interval, and writes messages to stderr without tearing the table."""

    def __init__(self, display: Display, interval: float, inbox: Inbox) -> None:
        self.failure: Exception | None = None
        self._display = display
        self._interval = interval
        self._inbox = inbox
        self._problems: Sequence[str] = ()
        self._shown_at = -math.inf

    def show(self, view: View, now: float) -> float:
        if not isinstance(self._display, LiveTable):  # which shows them itself
            self._say_new_problems(view.problems)
        # A display changes once a second at most, so a shorter interval holds nothing back.
        pause_seconds = self._interval if self._interval > 1 else 0
        if self._shown_at <= now < self._shown_at + pause_seconds:
            return self._shown_at + pause_seconds
        try:
            next_at = self._display.show(view, now)
        except (OSError, ChannelError) as error:  # the pipe, the terminal or tmux has gone
            self.failure = error
            self._inbox.post(Quit())
            return math.inf
        self._shown_at = now
        return max(next_at, now + pause_seconds)

    def _say_new_problems(self, problems: Sequence[str]) -> None:
        for problem in problems:
            if problem not in self._problems:
                self.say(f"warmtray: {problem}")
        self._problems = problems

    def say(self, text: str) -> None:
        with suppress(OSError):  # stderr may be closed
            if isinstance(self._display, LiveTable):
                self._display.erase()
            print(wording.sanitise_line(text, 500), file=sys.stderr, flush=True)

    def announce(self, message: Message) -> None:
        self.say(f"🔔 {message.title}. {message.body}")

    def close(self) -> None:
        if not self.failure:
            self._display.close()


def run_watch(engine: Engine, display: Display, *, interval: float, once: bool, quiet: bool) -> None:
    inbox = Inbox()
    paced = _Paced(display, interval, inbox)
    if once:
        now = time.time()
        engine.scan(now)
        paced.show(engine.view(now), now)
        paced.close()
    else:
        start_log(engine.paths)
        inbox.quit_on_signals()
        alerter = None if quiet else _alerter(engine.paths, inbox, paced)
        Loop(engine, inbox, paced, alerter).run()
    if paced.failure:
        raise paced.failure


def _alerter(paths: Paths, inbox: Inbox, paced: _Paced) -> Alerter:
    return Alerter(
        paths,
        system_notifier(inbox.post),
        TerminalSpeaker(sys.stderr, SystemSpeaker()),
        inbox.wake,
        is_our_turn=lambda: running_tray_pid(paths) is None,
        announce=paced.announce,
    )
