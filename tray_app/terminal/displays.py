"""The one-line displays of `warmtray watch`: plain lines, the terminal's title and its bell."""

import time
from collections.abc import Callable, Sequence
from typing import TextIO

from tray_app.core.settings import AlertRule
from tray_app.core.view import Row, View
from tray_app.notify.notifier import Speaker
from tray_app.present import cards

NO_SESSIONS = "(no active sessions)"
_BELL_GAP_SECONDS = 0.2


class LineDisplay:
    """Hands the chosen rows' lines to `write` whenever one of them changes."""

    def __init__(
        self,
        choose: Callable[[View], Sequence[Row]],
        write: Callable[[Sequence[Row], list[str]], None],
        restore: Callable[[], None] = lambda: None,
    ) -> None:
        self._choose, self._write, self.close = choose, write, restore
        self._view: View | None = None
        self._rows: Sequence[Row] = ()
        self._fixed: list[tuple[str, str]] = []
        self._lines: list[str] | None = None

    def show(self, view: View, now: float) -> float:
        if view is not self._view:
            self._view, self._rows = view, self._choose(view)
            self._fixed = [cards.around_time(row) for row in self._rows]
        lines = [
            before + cards.time_left(row, now, by_second=True) + after
            for row, (before, after) in zip(self._rows, self._fixed, strict=True)
        ]
        if lines != self._lines:
            self._lines = lines
            self._write(self._rows, lines)
        return view.next_tick_at(now, by_second=True)


def lead_first(view: View) -> list[Row]:
    """For a display with little room: like the icon, it leaves out what is muted, ended or scripted."""
    others = [row for row in view.listed if row.attended and not row.muted and row is not view.lead]
    return [view.lead, *others] if view.lead else []


def plain_lines(stream: TextIO) -> LineDisplay:
    return LineDisplay(
        lambda view: view.listed, lambda _, lines: _emit(stream, "\n".join(lines or [NO_SESSIONS]) + "\n")
    )


def terminal_title(stream: TextIO, *, restores: bool) -> LineDisplay:
    if restores:
        _emit(stream, "\x1b[22;0t")  # onto the terminal's stack of titles
    return LineDisplay(
        lambda view: lead_first(view)[:1],
        lambda _, lines: _emit(stream, f"\x1b]0;{lines[0] if lines else NO_SESSIONS}\x07"),
        # The empty title is for terminals with no such stack.
        lambda: _emit(stream, "\x1b]0;\x07\x1b[23;0t" * restores),
    )


class TerminalSpeaker:
    """Bells and ticks are the terminal's own, which also reaches the near end of an SSH session."""

    def __init__(self, stream: TextIO, for_files: Speaker) -> None:
        self._stream, self._for_files = stream, for_files

    def play(self, rule: AlertRule) -> None:
        if rule.type == "sound" or rule.sound:
            return self._for_files.play(rule)
        for _ in range(rule.count if rule.type == "bell" else 1):
            _emit(self._stream, "\a")
            time.sleep(_BELL_GAP_SECONDS)
        return None


def _emit(stream: TextIO, text: str) -> None:
    stream.write(text)
    stream.flush()
