"""Wires `warmtray watch` together and runs it."""

import math
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from tray_app.core.view import View
from tray_app.notify.desktop import system_notifier
from tray_app.notify.notifier import ChannelError
from tray_app.notify.sound import SystemSpeaker
from tray_app.present import wording
from tray_app.present.actions import Action
from tray_app.present.messages import Message
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Inbox
from tray_app.runtime.loop import Display, Loop
from tray_app.storage.log import start_log
from tray_app.terminal.displays import TerminalSpeaker, plain_lines, terminal_title
from tray_app.terminal.live import LiveTable
from tray_app.terminal.tmux import TmuxBar


def open_display(name: str, *, interval: float, once: bool) -> Display:
    on_terminal = sys.stdout.isatty()
    if name == "auto":
        name = "tmux" if os.environ.get("TMUX") else "ansi" if on_terminal else "stdout"
        name = "windows" if sys.platform == "win32" and on_terminal else name
    if on_terminal and not once and name != "stdout":
        where = {"tmux": "tmux's status bar", "ansi": "this terminal's title", "windows": "each session's tab title"}
        print(f"The countdown is in {where[name]}; --display stdout shows a table. Ctrl+C ends it.", file=sys.stderr)
    if sys.platform == "win32" and name == "windows":
        from tray_app.terminal.windows_tabs import windows_tabs

        return windows_tabs(restores=not once)
    if name == "windows":
        raise ChannelError("--display windows works only on Windows")
    if name == "tmux":
        return TmuxBar(restores=not once, plans_ahead=not once and interval <= 1)
    if name == "ansi":
        return terminal_title(sys.stdout, restores=not once)
    return LiveTable(sys.stdout) if on_terminal else plain_lines(sys.stdout)


class _Paced:
    """Keeps to --interval, and writes messages to stderr without tearing the table."""

    def __init__(self, display: Display, interval: float, inbox: Inbox) -> None:
        self._display, self._interval, self._inbox = display, interval, inbox
        self._problems: Sequence[str] = ()
        self._not_before = 0.0
        self.failure: Exception | None = None

    def show(self, view: View, now: float) -> float:
        if view.problems != self._problems and not isinstance(self._display, LiveTable):
            for problem in set(view.problems).difference(self._problems):
                self.say(f"warmtray: {problem}")
            self._problems = view.problems
        if now < self._not_before <= now + self._interval:
            return self._not_before
        try:
            next_at = self._display.show(view, now)
        except (OSError, ChannelError) as error:  # the pipe, the terminal or tmux has gone
            self.failure = error
            self._inbox.post(Action.QUIT)
            return math.inf
        self._not_before = now + self._interval if self._interval > 1 else 0
        return max(next_at, self._not_before)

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
    inbox, paths = Inbox(), engine.paths
    paced = _Paced(display, interval, inbox)
    if once:
        engine.scan(now := time.time())
        paced.show(engine.view(now), now)
        paced.close()
    else:
        start_log(paths)

        def tray_is_absent() -> bool:
            from tray_app.storage.tray_lock import running_tray_pid

            return running_tray_pid(paths) is None

        notifier, speaker = system_notifier(inbox.post), TerminalSpeaker(sys.stderr, SystemSpeaker())
        alerter = Alerter(paths, notifier, speaker, inbox.post, is_our_turn=tray_is_absent, announce=paced.announce)
        inbox.quit_on_signals()
        Loop(engine, inbox, paced, None if quiet else alerter).run()
    if paced.failure:
        raise paced.failure
