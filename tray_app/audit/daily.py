"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts."""

import json
import math
from collections import Counter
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
    entries = sorted(_entries(path, claude_dirs), key=lambda entry: entry["day"])
    inside = [entry for entry in entries if since <= _bounds(entry["day"])[0] < until]
    comparable = [e for e in inside if set(claude_dirs).issuperset(e["claude_dirs"]) and _bounds(e["day"])[1] <= until]
    left, logged = {row["day"]: row["requests"] for row in by_day}, Counter[str]()
    for entry in comparable:
        logged[entry["day"]] += entry["requests"]
    return {
        "logged_days": [entry for entry in inside if entry["day"] not in left],
        "partly_deleted_days": [e for e in comparable if logged[e["day"]] > left.get(e["day"], math.inf)],
    }


def append_finished_days(path: str, claude_dirs: Sequence[str], index: Index, today: date) -> None:
    """A folder is in one line for each day, so lines add up. The index's lock keeps two runs from both writing it."""
    logged = {(entry["day"], folder) for entry in _entries(path, claude_dirs) for folder in entry["claude_dirs"]}
    active = {
        (key[0], folder)
        for folder in claude_dirs
        for entry in index.inside([folder]).values()
        for key in entry.summary.usage
    }
    missing: dict[tuple[str, ...], set[str]] = {}  # the folders that have no line yet, and the days
    for day, _ in active - logged:
        if day < today.isoformat():
            missing.setdefault(tuple(one for one in claude_dirs if (day, one) not in logged), set()).add(day)
    lines = [
        {"version": FORMAT_VERSION, **row, "claude_dirs": folders}
        for folders, days in missing.items()
        for row in days_for_log(Findings(index, folders, _bounds(min(days))[0], _bounds(max(days))[1]))
        if row["day"] in days
    ]
    if lines:  # not an append, which a full disk would cut off in the middle of a line
        content = [*_lines(path), *(json.dumps(line).encode() for line in sorted(lines, key=lambda line: line["day"]))]
        write_atomic(path, b"\n".join(content) + b"\n", durable=True)


def _bounds(day: str) -> tuple[float, float]:
    return midnight(date.fromisoformat(day)), midnight(date.fromisoformat(day) + timedelta(1))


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
