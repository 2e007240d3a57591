"""The sessions as a table of text."""

import os
from collections.abc import Callable, Sequence
from typing import TextIO

from tray_app.core.projects import labels
from tray_app.core.view import Look, Row
from tray_app.present.cards import Card
from tray_app.present.widths import cell_width, cut_to_width, pad_left, pad_right
from tray_app.present.wording import sanitise_line

_GAP = "  "
_SYMBOL_WIDTH = 3  # with its space
_TIME_WIDTH = 6
_ANSI_COLOURS = {Look.GREEN: 32, Look.AMBER: 33, Look.RED: 31, Look.HOT: 35, Look.COLD: 36, Look.UNTIMED: 2}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Table:
    """Lays the rows out once; only the time left is written anew for each instant."""

    def __init__(self, rows: Sequence[Row], *, colour: bool, width: int | None) -> None:
        self._colour = colour
        self._cards = [Card(row) for row in rows]
        lines = [_GAP + _GAP.join(cells) for cells in zip(*_columns(self._cards), strict=True)]
        if width:
            room = width - _SYMBOL_WIDTH - _TIME_WIDTH - 1  # some terminals wrap a line that fills the last column
            lines = [cut_to_width(line, room) for line in lines]
        self._headings, *self._after_the_time = [line.rstrip() for line in lines]

    def lines(self, now: float) -> list[str]:
        if not self._cards:
            return []
        lines = ["LEFT".rjust(_SYMBOL_WIDTH + _TIME_WIDTH) + self._headings]
        for card, rest in zip(self._cards, self._after_the_time, strict=True):
            time_left = card.time_left(now, by_second=True).rjust(_TIME_WIDTH)
            if self._colour:
                time_left = f"\x1b[{_ANSI_COLOURS[card.row.look]}m{time_left}\x1b[0m"
            lines.append(f"{card.symbol} {time_left}{rest}")
        return lines


def _columns(cards: Sequence[Card]) -> list[list[str]]:
    projects = labels(card.row.project for card in cards)
    return [
        _column("PROJECT", [sanitise_line(projects[card.row.project.root], 30) for card in cards]),
        _column("TOKENS", [card.size or "?" for card in cards], pad_left),
        _column("COST", [card.dollars or "?" for card in cards], pad_left),
        _column("TTL", [card.lifetime or "?" for card in cards]),
        _column("SESSION", [card.short_id for card in cards]),
        _column("NOTE", [", ".join(card.notes) for card in cards]),
        _column("TITLE", [card.title(50) or "" for card in cards]),
    ]


def _column(heading: str, cells: list[str], pad: Callable[[str, int], str] = pad_right) -> list[str]:
    cells = [heading, *cells]
    width = max(map(cell_width, cells))
    return [pad(cell, width) for cell in cells]
