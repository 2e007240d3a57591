"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tray_app.audit.analysis import midnight
from tray_app.audit.index import Index
from tray_app.audit.report import Findings, Json, days_for_log
from tray_app.audit.summary import Usage
from tray_app.files.atomic import write_atomic
from tray_app.storage.state_file import FORMAT_VERSION

OnDisk = Mapping[tuple[str, str], list[Usage]]  # by day and folder
_COUNTS = ("requests", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens")
_real_path = cache(os.path.realpath)


class _Checked(Struct):
    """The fields of a line that we work with."""

    day: Annotated[str, Meta(pattern=r"^(19[7-9]|2[01]\d)\d-")]
    claude_dirs: list[str]
    requests: int
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    unpriced_requests: int = 0
    cost_usd: float | None = None
    lost_usd: float | None = None
    span: tuple[float, float] = (0, 0)


def remembered(
    log: Iterable[Json], claude_dirs: Sequence[str], by_day: Sequence[Json], since: float, until: float
) -> Json:
    """What the log knows beyond the transcripts: days that have gone altogether, and days that have gone in part."""
    entries = (entry for entry in log if not set(claude_dirs).isdisjoint(entry["claude_dirs"]))
    inside = sorted((one for one in entries if since <= _bounds(one["day"])[0] < until), key=lambda one: one["day"])
    comparable = [e for e in inside if set(claude_dirs).issuperset(e["claude_dirs"]) and _bounds(e["day"])[1] <= until]
    left, logged = {row["day"]: row["requests"] for row in by_day}, Counter[str]()
    for entry in comparable:
        logged[entry["day"]] += entry["requests"]
    return {
        "logged_days": [entry for entry in inside if entry["day"] not in left],
        "partly_deleted_days": [e for e in comparable if logged[e["day"]] > left.get(e["day"], math.inf)],
    }


def log_finished_days(
    path: str, claude_dirs: Sequence[str], index: Index, today: date, *, corrects: bool
) -> list[Json]:
    """Returns the whole log. A folder is in one line for each day, so lines add up.

    The index's lock keeps two runs from both writing it.
    """
    on_disk: dict[tuple[str, str], list[Usage]] = {}
    for folder in claude_dirs:
        for transcript in index.inside([folder]).values():
            for (day, _, _), usage in transcript.summary.usage.items():
                on_disk.setdefault((day, folder), []).append(usage)
    lines, correctable = _lines(path), set(claude_dirs if corrects else ())
    kept = [
        (line, entry)
        for line, entry in lines
        if not (entry and correctable.issuperset(entry["claude_dirs"]) and _is_outdated(entry, on_disk))
    ]
    logged = {(entry["day"], one): entry.get("span") for _, entry in kept if entry for one in entry["claude_dirs"]}
    # The whole days of the same folders are read together. One that has been cut short is read alone.
    missing: dict[tuple[tuple[str, ...], str], dict[str, list[float]]] = {}
    for day in {day for day, _ in on_disk.keys() - logged.keys() if day < today.isoformat()}:
        folders = tuple(one for one in claude_dirs if (day, one) not in logged)
        span = _free_span(day, (span for (_, one), span in logged.items() if span and one in folders))
        missing.setdefault((folders, "" if span == _bounds(day) else day), {})[day] = span
    new = [
        {"version": FORMAT_VERSION, **row, "span": spans[row["day"]], "claude_dirs": folders}
        for (folders, _), spans in missing.items()
        for row in days_for_log(Findings(index, folders, spans[min(spans)][0], spans[max(spans)][1]))
        if row["day"] in spans
    ]
    if new:  # not an append, which a full disk would cut off in the middle of a line
        lines = [*kept, *((json.dumps(entry).encode(), entry) for entry in new)]
        lines.sort(key=lambda line: line[1]["day"] if line[1] else "")
        write_atomic(path, b"".join(line + b"\n" for line, _ in lines), durable=True)
    return [entry for _, entry in lines if entry]


def _is_outdated(entry: Json, on_disk: OnDisk) -> bool:
    """Whether the transcripts still hold all that it counts, and now have more requests or other prices."""
    parts = [usage for folder in entry["claude_dirs"] for usage in on_disk.get((entry["day"], folder), ())]
    if not parts or entry.get("span") != _bounds(entry["day"]):
        return False
    found, logged = Usage.total(parts), msgspec.convert(entry, _Checked)
    is_whole = all(getattr(found, name) >= getattr(logged, name) for name in _COUNTS)
    is_same = found.requests == logged.requests and abs(found.cost_usd - (logged.cost_usd or 0)) < 1e-4
    return is_whole and not is_same and found.unpriced_requests <= logged.unpriced_requests


def _free_span(day: str, taken: Iterable[Sequence[float]]) -> list[float]:
    """The part of a day that no line has counted. A line from another time zone can reach into it."""
    since, until = _bounds(day)
    for start, end in taken:
        since, until = end if start <= since < end else since, start if start < until <= end else until
    return [since, until]


def _bounds(day: str) -> list[float]:
    return [midnight(date.fromisoformat(day)), midnight(date.fromisoformat(day) + timedelta(1))]


def _lines(path: str) -> list[tuple[bytes, Json | None]]:
    """Each with its content. A line that cannot be read has none, and stays."""
    try:
        with open(path, "rb") as file:
            return [(line, _entry(line)) for line in file.read().splitlines()]
    except FileNotFoundError:
        return []


def _entry(line: bytes) -> Json | None:
    try:
        entry: Json = json.loads(line)
        date.fromisoformat(msgspec.convert(entry, _Checked).day)
        # A folder may have moved, and left a link behind.
        return entry | {"claude_dirs": [_real_path(folder) for folder in entry["claude_dirs"]]}
    except (ValueError, msgspec.ValidationError, RecursionError):
        return None
