"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from tray_app.audit.analysis import midnight
from tray_app.audit.index import Index
from tray_app.audit.report import Findings, Json, days_for_log
from tray_app.exchange.atomic import write_atomic
from tray_app.system.store import FORMAT_VERSION


def logged_days(path: str, claude_dirs: Sequence[str]) -> dict[str, Json]:
    """Of these folders, or of any that overlap them. A line that cannot be read is passed over, and stays."""
    days = {}
    for line in _lines(path):
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            if not set(claude_dirs).isdisjoint(entry["claude_dirs"]):
                days[date.fromisoformat(entry["day"]).isoformat()] = entry
    return days


def append_finished_days(path: str, claude_dirs: Sequence[str], index: Index, today: date) -> None:
    """The index's lock keeps two runs from writing the same day."""
    logged = logged_days(path, claude_dirs)
    active = {key[0] for entry in index.entries.values() for key in entry.summary.usage}
    if not (missing := {day for day in active if day < today.isoformat() and day not in logged}):
        return
    since, until = midnight(date.fromisoformat(min(missing))), midnight(date.fromisoformat(max(missing)) + timedelta(1))
    days = days_for_log(Findings(index, since, until))
    lines = [{"version": FORMAT_VERSION, **day, "claude_dirs": claude_dirs} for day in days if day["day"] in missing]
    # Not an append, which a full disk would cut off in the middle of a line.
    content = [*_lines(path), *(json.dumps(line).encode() for line in lines)]
    write_atomic(path, b"\n".join(content) + b"\n", durable=True)


def _lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []
