"""A table that redraws itself in place."""

import math
import os
import shutil
import time
from typing import TextIO

from tray_app.core.view import View, by_need
from tray_app.present import totals, wording
from tray_app.terminal.table import Table, wants_colour

_UP = "\x1b[{}F"
_CLEAR_LINE = "\x1b[K"
_CLEAR_BELOW = "\x1b[J"
_NO_WRAP = "\x1b[?7l"
_WRAP = "\x1b[?7h"
_OTHER_LINES = 4  # the headings, the total, and room for the cursor


class LiveTable:
    """Shows as many sessions as fit the terminal, with the total and any problems below them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._view: View | None = None
        self._size: os.terminal_size | None = None
        self._table = Table((), time.time(), colour=False, width=None)
        self._footer: list[str] = []
        self._lines: list[str] = []

    def show(self, view: View, now: float) -> float:
        size = shutil.get_terminal_size()
        if view is not self._view or size != self._size:
            self._lay_out(view, size, now)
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

    def _lay_out(self, view: View, size: os.terminal_size, now: float) -> None:
        self._view = view
        self._size = size
        problems = [wording.sanitise_line(f"⚠ {problem}", 300) for problem in view.problems]
        rows = by_need(view.listed)[: max(1, size.lines - len(problems) - _OTHER_LINES)]
        total = totals.total_at_risk(view.at_risk)
        if len(rows) < len(view.listed):
            total += f" ({len(view.listed) - len(rows)} more not shown)"
        self._table = Table(rows, now, colour=wants_colour(self._stream), width=size.columns)
        self._footer = [total, *problems]

    def _rewind(self) -> str:
        return _UP.format(len(self._lines)) if self._lines else ""

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
