"""The sessions as a table of text."""

import os
from collections.abc import Callable, Sequence
from typing import TextIO

from tray_app.core.projects import labels
from tray_app.core.view import Look, Row, by_need
from tray_app.present.cards import Card
from tray_app.present.widths import cell_width, pad_left, pad_right
from tray_app.present.wording import sanitise_line

_GAP = "  "
_SYMBOL_WIDTH = 3  # with its space
_TIME_WIDTH = 6
_LONGEST_TITLE = 50
_SHORTEST_TITLE = 26
_ANSI_COLOURS = {Look.GREEN: 32, Look.AMBER: 33, Look.RED: 31, Look.HOT: 35, Look.COLD: 36, Look.UNTIMED: 2}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Table:
    """Lays the rows out once; only the time left is written anew for each instant."""

    def __init__(self, rows: Sequence[Row], now: float, *, colour: bool, width: int | None) -> None:
        self._colour = colour
        self._cards = [Card(row) for row in by_need(rows)]
        if width:
            # Some terminals wrap a line that fills the last column.
            columns = _fitted(self._cards, now, room=width - _SYMBOL_WIDTH - _TIME_WIDTH - 1)
        else:
            columns = _columns(self._cards, now, _LONGEST_TITLE)
        lines = [_GAP + _GAP.join(cells) for cells in zip(*columns, strict=True)]
        self._after_the_time = [line.rstrip() for line in lines]  # the headings, and then each row

    def lines(self, now: float) -> list[str]:
        if not self._cards:
            return []
        headings, *rests = self._after_the_time
        lines = ["LEFT".rjust(_SYMBOL_WIDTH + _TIME_WIDTH) + headings]
        for card, rest in zip(self._cards, rests, strict=True):
            time_left = card.time_left(now, by_second=True).rjust(_TIME_WIDTH)
            if self._colour:
                time_left = f"\x1b[{_ANSI_COLOURS[card.row.look]}m{time_left}\x1b[0m"
            lines.append(f"{card.symbol} {time_left}{rest}")
        return lines


def _fitted(cards: Sequence[Card], now: float, room: int) -> list[list[str]]:
    """Long titles are cut first, and then columns go, from the right."""
    excess = _width(_columns(cards, now, _LONGEST_TITLE)) - room
    longest = max(len(card.title(_LONGEST_TITLE) or "") for card in cards) if cards else 0
    columns = _columns(cards, now, max(longest - max(excess, 0), _SHORTEST_TITLE))
    while len(columns) > 1 and _width(columns) > room:
        columns.pop()
    return columns


def _width(columns: list[list[str]]) -> int:
    return sum(len(_GAP) + cell_width(heading) for heading, *_ in columns)


def _columns(cards: Sequence[Card], now: float, longest_title: int) -> list[list[str]]:
    """The most telling first. One that would be empty is left out."""
    projects = labels(card.row.project for card in cards)
    cost = _column("COST", [_cost_cell(card) for card in cards], pad_left)
    tokens = _column("TOKENS", [card.size or "?" for card in cards], pad_left)
    has_subscriber = any(card.row.subscriber for card in cards)
    columns = [
        tokens if has_subscriber else cost,
        _column("TITLE", [card.title(longest_title) or "" for card in cards]),
        _column("PROJECT", [sanitise_line(projects[card.row.project.root], 24) for card in cards]),
        _column("NOTE", [", ".join(card.notes(now)) for card in cards]),
        _column("BRANCH", [card.branch or "" for card in cards]),
        _column("SESSION", [card.short_id for card in cards]),
        cost if has_subscriber else tokens,
        _column("TTL", [card.lifetime or "?" for card in cards]),
    ]
    return [column for column in columns if any(cell.strip() for cell in column[1:])]


def _cost_cell(card: Card) -> str:
    return "none" if card.row.summary_at else card.dollars or "?"


def _column(heading: str, cells: list[str], pad: Callable[[str, int], str] = pad_right) -> list[str]:
    cells = [heading, *cells]
    width = max(map(cell_width, cells))
    return [pad(cell, width) for cell in cells]
