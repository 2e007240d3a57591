"""The daily log: one JSON line for each finished day, kept after Claude Code has deleted the transcripts.

A line is written once, and never changed. A Claude folder is in one line for each day, so lines add up.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache

import msgspec
from msgspec.structs import asdict, replace

from tray_app.audit import figures
from tray_app.audit.findings import gather_findings
from tray_app.audit.index import Index
from tray_app.audit.period import ALL_TIME, BELIEVABLE_YEARS, Period
from tray_app.audit.report import DayTotals, LoggedDay, to_json
from tray_app.files.atomic import write_atomic
from tray_app.storage.state_file import FORMAT_VERSION

_real_path = cache(os.path.realpath)


def read_log(path: str) -> list[LoggedDay]:
    """The lines that can be read. The others stay in the file."""
    lines = map(_parse_line, _content(path).splitlines())
    return [line for line in lines if line]


def append_to_log(path: str, lines: Iterable[LoggedDay]) -> None:
    """Replaces the whole file, since a full disk would cut an append off in the middle of a line."""
    old_lines = _content(path).splitlines()
    new_lines = [to_json(line).encode() for line in lines]
    write_atomic(path, b"\n".join(old_lines + new_lines) + b"\n", durable=True)


def missing_lines(log: Sequence[LoggedDay], index: Index, claude_dirs: Sequence[str], today: date) -> list[LoggedDay]:
    """A line for each finished day that has requests in a folder for which the log lacks that day."""

    @cache
    def lines_in(folders: tuple[str, ...], period: Period) -> dict[str, LoggedDay]:
        return _lines_by_day(index, folders, period)

    logged = {(line.day, folder) for line in log for folder in line.claude_dirs}
    unlogged = _days_on_disk(index, claude_dirs) - logged
    finished_days = {day for day, _folder in unlogged if day < today.isoformat()}

    lines = []
    for day in sorted(finished_days):
        folders = tuple(folder for folder in claude_dirs if (day, folder) not in logged)
        span = _uncounted_part(day, folders, log)
        # The index has every whole day summed up already. A part of one takes another pass.
        period = ALL_TIME if span == Period.of_day(day) else span
        if line := lines_in(folders, period).get(day):
            lines.append(replace(line, span=(span.since, span.until)))
    return lines


def deleted_days(
    log: Iterable[LoggedDay], claude_dirs: Sequence[str], period: Period, on_disk: Iterable[DayTotals]
) -> list[LoggedDay]:
    """The lines for the period's days of which no transcript is left."""
    days_on_disk = {totals.day for totals in on_disk}
    return [line for line in _lines_about(log, claude_dirs, period) if line.day not in days_on_disk]


def partly_deleted_days(
    log: Iterable[LoggedDay], claude_dirs: Sequence[str], period: Period, on_disk: Iterable[DayTotals]
) -> list[LoggedDay]:
    """The lines for the period's days that have some requests left on disk, but fewer than were logged."""
    # A line that also counts other folders, or hours after the period, is bound to have more.
    comparable = [
        line
        for line in _lines_about(log, claude_dirs, period)
        if set(line.claude_dirs) <= set(claude_dirs) and Period.of_day(line.day).until <= period.until
    ]
    logged_requests: Counter[str] = Counter()
    for line in comparable:
        logged_requests[line.day] += line.requests
    shrunken_days = {totals.day for totals in on_disk if totals.requests < logged_requests[totals.day]}
    return [line for line in comparable if line.day in shrunken_days]


def _lines_about(log: Iterable[LoggedDay], claude_dirs: Sequence[str], period: Period) -> list[LoggedDay]:
    """The lines that count any of these folders on a day that begins in the period, oldest first."""
    of_folders = [line for line in log if set(line.claude_dirs) & set(claude_dirs)]
    in_period = [line for line in of_folders if period.includes(Period.of_day(line.day).since)]
    return sorted(in_period, key=lambda line: line.day)


def _days_on_disk(index: Index, claude_dirs: Iterable[str]) -> set[tuple[str, str]]:
    """Each day and folder that has a request."""
    found = set()
    for folder in claude_dirs:
        for _path, _file, summary in index.summaries([folder], ALL_TIME):
            for key in summary.usage:
                found.add((key.day, folder))
    return found


def _uncounted_part(day: str, folders: Sequence[str], log: Iterable[LoggedDay]) -> Period:
    """The day, less any hours that a line from another time zone has counted under the day before or after."""
    part = Period.of_day(day)
    for line in log:
        if line.span is None or set(line.claude_dirs).isdisjoint(folders):
            continue
        counted = Period(*line.span)
        if counted.includes(part.since):
            part = replace(part, since=counted.until)
        if counted.since < part.until <= counted.until:
            part = replace(part, until=counted.since)
    return part


def _lines_by_day(index: Index, folders: Sequence[str], period: Period) -> dict[str, LoggedDay]:
    findings = gather_findings(index, folders, period)
    losses = figures.losses_among(figures.rewrite_items(findings))
    wakes_by_day = figures.grouped(figures.wake_items(findings), lambda item: item.key.day)
    lines = {}
    for totals in figures.totals_by_day(figures.usage_items(findings), losses):
        wakes = figures.all_wakes(wakes_by_day.get(totals.day, []), spent_usd=None)
        lines[totals.day] = LoggedDay(
            **asdict(totals),
            version=FORMAT_VERSION,
            wakes=wakes.wakes,
            warm=wakes.warm,
            cold=wakes.cold,
            unknown_gap=wakes.unknown_gap,
            cold_by_sender={row.sender: row.cold for row in wakes.by_sender if row.cold},
            claude_dirs=list(folders),
        )
    return lines


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _parse_line(text: bytes) -> LoggedDay | None:
    try:
        line = msgspec.convert(json.loads(text), LoggedDay)
        day = date.fromisoformat(line.day)
        # A folder may have moved, and left a link behind.
        line.claude_dirs = [_real_path(folder) for folder in line.claude_dirs]
    except (ValueError, msgspec.ValidationError, RecursionError):
        return None
    is_sound = day.year in BELIEVABLE_YEARS and day.isoformat() == line.day
    return line if is_sound else None
