"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta

from tray_app.audit.analysis import midnight
from tray_app.audit.index import Index
from tray_app.audit.report import Findings, Json, days_for_log
from tray_app.exchange.atomic import write_atomic
from tray_app.system.store import FORMAT_VERSION


def remembered(path: str, claude_dirs: Sequence[str], by_day: Sequence[Json], since: float, until: float) -> Json:
    """What the log knows beyond the transcripts: days that have gone altogether, and days that have gone in part."""
    fullest = {entry["day"]: entry for entry in sorted(_entries(path, claude_dirs), key=lambda one: one["requests"])}
    inside = [entry for day, entry in sorted(fullest.items()) if since <= midnight(date.fromisoformat(day)) < until]
    left = {row["day"]: row["requests"] for row in by_day}
    return {
        "logged_days": [entry for entry in inside if entry["day"] not in left],
        "partly_deleted_days": [
            entry
            for entry in inside
            if entry["requests"] > left.get(entry["day"], math.inf)
            and set(claude_dirs).issuperset(entry["claude_dirs"])
            and midnight(date.fromisoformat(entry["day"]) + timedelta(1)) <= until
        ],
    }


def append_finished_days(path: str, claude_dirs: Sequence[str], index: Index, today: date) -> None:
    """The index's lock keeps two runs from writing the same day. A line for only some of the folders does not count."""
    logged = {entry["day"] for entry in _entries(path, claude_dirs) if set(claude_dirs).issubset(entry["claude_dirs"])}
    active = {key[0] for entry in index.entries.values() for key in entry.summary.usage}
    if not (missing := {day for day in active if day < today.isoformat() and day not in logged}):
        return
    since, until = midnight(date.fromisoformat(min(missing))), midnight(date.fromisoformat(max(missing)) + timedelta(1))
    days = days_for_log(Findings(index, since, until))
    lines = [{"version": FORMAT_VERSION, **day, "claude_dirs": claude_dirs} for day in days if day["day"] in missing]
    # Not an append, which a full disk would cut off in the middle of a line.
    content = [*_lines(path), *(json.dumps(line).encode() for line in lines)]
    write_atomic(path, b"\n".join(content) + b"\n", durable=True)


def _entries(path: str, claude_dirs: Sequence[str]) -> Iterator[Json]:
    """Of these folders, or of any that overlap them. A line that cannot be read is passed over, and stays."""
    for line in _lines(path):
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            if not set(claude_dirs).isdisjoint(entry["claude_dirs"]):
                yield entry | {"day": date.fromisoformat(entry["day"]).isoformat(), "requests": int(entry["requests"])}


def _lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []
