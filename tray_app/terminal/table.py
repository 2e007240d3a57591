"""The sessions as lines of text."""

import os
from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len, set_cell_size

from tray_app.core.events import Activity, Reason
from tray_app.core.projects import labels
from tray_app.core.view import Look, Row
from tray_app.present import cards, wording

_HEADINGS = ("LEFT", "PROJECT", "TOKENS", "COST", "TTL", "SESSION", "NOTE", "TITLE")
_RIGHT_ALIGNED = (2, 3)
_LEFT_WIDTH = 6
_COLOURS = {Look.GREEN: 32, Look.AMBER: 33, Look.RED: 31, Look.HOT: 35, Look.COLD: 36, Look.UNTIMED: 2}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Table:
    """Lays the rows out once; only the time left is written anew for each instant."""

    def __init__(self, rows: Sequence[Row], *, colour: bool, width: int | None) -> None:
        names = labels(row.project for row in rows)
        cells = [_HEADINGS[1:], *(_cells(row, names[row.project.root]) for row in rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        rests = []
        for line in cells:
            pads = [" " * (most - cell_len(cell)) for cell, most in zip(line, widths, strict=True)]
            parts = enumerate(zip(line, pads, strict=True), 1)
            rest = "".join(f"  {pad}{cell}" if i in _RIGHT_ALIGNED else f"  {cell}{pad}" for i, (cell, pad) in parts)
            rests.append((set_cell_size(rest, max(width - _LEFT_WIDTH - 4, 0)) if width else rest).rstrip())
        self._heading = f"   {_HEADINGS[0]:>{_LEFT_WIDTH}}{rests[0]}"
        self._rows = [
            (row, *((f"\x1b[{_COLOURS[row.look]}m", f"\x1b[0m{rest}") if colour else ("", rest)))
            for row, rest in zip(rows, rests[1:], strict=True)
        ]

    def lines(self, now: float) -> list[str]:
        lines = [
            f"{cards.symbol(row)} {before}{cards.time_left(row, now, by_second=True):>{_LEFT_WIDTH}}{after}"
            for row, before, after in self._rows
        ]
        return [self._heading, *lines] if lines else []


def _cells(row: Row, project: str) -> tuple[str, ...]:
    clock = row.cache
    notes = (
        clock.reason not in (None, Reason.EXPIRED, Reason.EXITED) and str(clock.reason).replace("_", " "),
        not (row.look is Look.HOT and row.activity is Activity.WORKING) and cards.ACTIVITIES.get(row.activity),
        row.headless and "scripted",
        row.muted and "muted",
        cards.kept_warm(row),
    )
    return (
        wording.sanitise_line(project, 30),
        wording.tokens(clock.context_tokens) if clock.context_tokens else "?",
        "?" if row.cost_at_risk_usd is None else wording.dollars(row.cost_at_risk_usd),
        wording.lifetime(clock.ttl_seconds) + (" assumed" if clock.ttl_assumed else "") if clock.ttl_seconds else "?",
        wording.sanitise_line(row.session_id[:8]),
        ", ".join(note for note in notes if note),
        wording.sanitise_line(row.title or row.name or "", 50),
    )
