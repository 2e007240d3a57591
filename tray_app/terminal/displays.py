"""The one-line displays of `warmtray watch`: plain lines, the terminal's title and its bell."""

import time
from collections.abc import Callable, Sequence
from typing import TextIO

from tray_app.core.settings import AlertRule
from tray_app.core.view import Row, View
from tray_app.notify.notifier import Speaker
from tray_app.present.cards import Card

NO_SESSIONS = "(no active sessions)"
_BELL_GAP_SECONDS = 0.2
_SET_TITLE = "\x1b]0;{}\x07"
# A terminal keeps a stack of titles.
_PUSH_TITLE = "\x1b[22;0t"
_POP_TITLE = "\x1b[23;0t"


class LineDisplay:
    """Hands the chosen rows' lines to `write` whenever one of them changes."""

    def __init__(
        self,
        choose: Callable[[View], Sequence[Row]],
        write: Callable[[Sequence[Row], list[str]], None],
        restore: Callable[[], None] = lambda: None,
    ) -> None:
        self.close = restore
        self._choose = choose
        self._write = write
        self._view: View | None = None
        self._cards: list[Card] = []
        self._lines: list[str] | None = None

    def show(self, view: View, now: float) -> float:
        if view is not self._view:
            self._view = view
            self._cards = [Card(row) for row in self._choose(view)]
        lines = [card.line(now) for card in self._cards]
        if lines != self._lines:
            self._lines = lines
            self._write([card.row for card in self._cards], lines)
        return view.next_tick_at(now, by_second=True)


def lead_first(view: View) -> list[Row]:
    """For a display with little room: like the icon, it leaves out what is muted, done, ended or scripted."""
    others = [row for row in view.listed if row.audible and row is not view.lead]
    return [view.lead, *others] if view.lead else []


def plain_lines(stream: TextIO) -> LineDisplay:
    def write(rows: Sequence[Row], lines: list[str]) -> None:
        _emit(stream, "\n".join(lines or [NO_SESSIONS]) + "\n")

    return LineDisplay(lambda view: view.listed, write)


def terminal_title(stream: TextIO, *, restores: bool) -> LineDisplay:
    def write(rows: Sequence[Row], lines: list[str]) -> None:
        _emit(stream, _SET_TITLE.format(lines[0] if lines else NO_SESSIONS))

    def restore() -> None:
        if restores:
            _emit(stream, _SET_TITLE.format("") + _POP_TITLE)  # the empty title is for terminals with no stack

    if restores:
        _emit(stream, _PUSH_TITLE)
    return LineDisplay(lambda view: lead_first(view)[:1], write, restore)


class TerminalSpeaker:
    """Bells and ticks are the terminal's own, which also reaches the near end of an SSH session."""

    def __init__(self, stream: TextIO, for_files: Speaker) -> None:
        self._stream = stream
        self._for_files = for_files

    def play(self, rule: AlertRule) -> None:
        if rule.type == "sound" or rule.sound:
            self._for_files.play(rule)
            return
        for _ in range(rule.count if rule.type == "bell" else 1):
            _emit(self._stream, "\a")
            time.sleep(_BELL_GAP_SECONDS)


def _emit(stream: TextIO, text: str) -> None:
    stream.write(text)
    stream.flush()
