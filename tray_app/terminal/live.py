"""A table that redraws itself in place."""

import math
import shutil
from typing import TextIO

from tray_app.core.view import View
from tray_app.present import cards, wording
from tray_app.terminal.table import Table, wants_colour

_UP, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[{}F", "\x1b[K", "\x1b[J"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"


class LiveTable:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._basis: tuple[View, tuple[int, int]] | None = None
        self._table = Table((), colour=False, width=None)
        self._footer: list[str] = []
        self._lines: list[str] = []

    def show(self, view: View, now: float) -> float:
        size = columns, height = shutil.get_terminal_size()
        if not self._basis or view is not self._basis[0] or size != self._basis[1]:
            self._basis = view, size
            problems = [wording.sanitise_line(f"⚠ {problem}", 300) for problem in view.problems]
            rows = view.listed[: max(1, height - len(problems) - 4)]
            more = f" ({len(view.listed) - len(rows)} more not shown)" if len(rows) < len(view.listed) else ""
            self._table = Table(rows, colour=wants_colour(self._stream), width=columns)
            self._footer = [cards.total_at_risk(view.at_risk) + more, *problems]
        lines = [*self._table.lines(now), *self._footer]
        if lines != self._lines:
            body = "".join(f"{line}{_CLEAR_LINE}\n" for line in lines)
            self._write(f"{self._rewind()}{_NO_WRAP}{body}{_WRAP}{_CLEAR_BELOW}")
            self._lines = lines
        return view.next_tick_at(now, by_second=True) if view.listed else math.inf

    def erase(self) -> None:
        """Makes room for other output; the next `show` draws below it."""
        if self._lines:
            self._write(self._rewind() + _CLEAR_BELOW)
            self._lines = []

    def close(self) -> None:
        pass

    def _rewind(self) -> str:
        return _UP.format(len(self._lines)) if self._lines else ""

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
