"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tray_app.audit.analysis import midnight
from tray_app.audit.index import Index
from tray_app.audit.report import Findings, Json, days_for_log
from tray_app.audit.summary import Usage
from tray_app.exchange.atomic import write_atomic
from tray_app.system.store import FORMAT_VERSION

OnDisk = Mapping[tuple[str, str], list[Usage]]  # by day and folder
_real_path = cache(os.path.realpath)


class _Checked(Struct):
    """The fields of a line that we work with."""

    day: Annotated[str, Meta(pattern=r"^(19[7-9]|2[01]\d)\d-")]
    requests: int
    claude_dirs: list[str]
    cost_usd: float | None = None
    lost_usd: float | None = None
    span: tuple[float, float] = (0, 0)


def remembered(path: str, claude_dirs: Sequence[str], by_day: Sequence[Json], since: float, until: float) -> Json:
    """What the log knows beyond the transcripts: days that have gone altogether, and days that have gone in part."""
    entries = (entry for _, entry in _lines(path) if entry and not set(claude_dirs).isdisjoint(entry["claude_dirs"]))
    inside = sorted((one for one in entries if since <= _bounds(one["day"])[0] < until), key=lambda one: one["day"])
    comparable = [e for e in inside if set(claude_dirs).issuperset(e["claude_dirs"]) and _bounds(e["day"])[1] <= until]
    left, logged = {row["day"]: row["requests"] for row in by_day}, Counter[str]()
    for entry in comparable:
        logged[entry["day"]] += entry["requests"]
    return {
        "logged_days": [entry for entry in inside if entry["day"] not in left],
        "partly_deleted_days": [e for e in comparable if logged[e["day"]] > left.get(e["day"], math.inf)],
    }


def log_finished_days(path: str, claude_dirs: Sequence[str], index: Index, today: date, *, corrects: bool) -> None:
    """A folder is in one line for each day, so lines add up. The index's lock keeps two runs from both writing it."""
    on_disk: dict[tuple[str, str], list[Usage]] = {}
    for folder in claude_dirs:
        for transcript in index.inside([folder]).values():
            for (day, _, _), usage in transcript.summary.usage.items():
                on_disk.setdefault((day, folder), []).append(usage)
    old, correctable = _lines(path), set(claude_dirs if corrects else ())
    kept = [
        (line, entry)
        for line, entry in old
        if not (entry and correctable.issuperset(entry["claude_dirs"]) and _is_outdated(entry, on_disk, index))
    ]
    logged = {(entry["day"], folder) for _, entry in kept if entry for folder in entry["claude_dirs"]}
    missing: dict[tuple[str, ...], set[str]] = {}  # the folders that have no line yet, and the days
    for day, _ in on_disk.keys() - logged:
        if day < today.isoformat():
            missing.setdefault(tuple(one for one in claude_dirs if (day, one) not in logged), set()).add(day)
    new = [
        {"version": FORMAT_VERSION, **row, "span": _bounds(row["day"]), "claude_dirs": folders}
        for folders, days in missing.items()
        for row in days_for_log(Findings(index, folders, _bounds(min(days))[0], _bounds(max(days))[1]))
        if row["day"] in days
    ]
    if new or kept != old:  # not an append, which a full disk would cut off in the middle of a line
        lines = [*kept, *((json.dumps(entry).encode(), entry) for entry in new)]
        lines.sort(key=lambda line: line[1]["day"] if line[1] else "")
        write_atomic(path, b"".join(line + b"\n" for line, _ in lines), durable=True)


def _is_outdated(entry: Json, on_disk: OnDisk, index: Index) -> bool:
    """Whether the transcripts still hold all its requests, and now have more, other prices or another time zone."""
    day, folders = date.fromisoformat(entry["day"]), entry["claude_dirs"]

    def total(*offsets: int) -> Usage:
        days = [str(day + timedelta(offset)) for offset in offsets]
        return Usage.total([Usage(), *(one for d in days for f in folders for one in on_disk.get((d, f), ()))])

    if entry.get("span", here := _bounds(entry["day"])) == here:
        found = total(0)
        is_same = found.requests == entry["requests"] and abs(found.cost_usd - (entry.get("cost_usd") or 0)) < 1e-4
        return found.requests >= entry["requests"] and not is_same
    if total(-1, 0, 1).requests < entry["requests"]:
        return False  # the usual case, and a quick one: its transcripts have gone
    parts = Findings(index, folders, entry["span"][0], entry["span"][1]).parts
    return bool(sum(one.requests for *_, summary in parts for one in summary.usage.values()) >= entry["requests"])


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
