"""The daily log: JSON lines that sum up the record's finished days, for people and their scripts.

A line is written once, and never changed. Each request is in one line, so lines add up.

A line that the record did not make is "inherited": it is from before there was a record, or from one that was lost.
It stands for all the requests of its folders within its span.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from itertools import pairwise

from msgspec.structs import asdict

from tray_app.audit import figures
from tray_app.audit.daily_file import append_to_log, is_sound_day, parse_lines, read_log
from tray_app.audit.findings import Finding, findings_of, gather_findings, with_former_places
from tray_app.audit.index import Index
from tray_app.audit.period import ALL_TIME, Period, midnight
from tray_app.audit.record import Piece
from tray_app.audit.report import LoggedDay, to_json
from tray_app.storage.state_file import FORMAT_VERSION

_real_path = cache(os.path.realpath)


class DailyLog:
    """The log's file, beside the lines that the record has made for it."""

    def __init__(self, path: str, index: Index) -> None:
        self._path = path
        self._index = index
        in_file = read_log(path)
        from_record = parse_lines(index.record.daily_lines())
        self._inherited = _without(in_file, from_record)
        self._unwritten = _without(from_record, in_file)
        self._lines = self._inherited + from_record

    def add_finished_days(self, today: date) -> None:
        """The record takes the lines first, so that a run that is killed neither loses nor repeats one."""
        until = midnight(today)
        if pieces := self._index.record.unlogged_pieces(until):
            texts = [to_json(line) for line in self._lines_for(pieces, until)]
            self._index.record.add_daily_lines(texts, pieces, until)
            self._index.commit()
            self._unwritten += parse_lines(texts)
        if self._unwritten:
            append_to_log(self._path, self._unwritten)

    def beyond_the_record(self, claude_dirs: Sequence[str], period: Period) -> tuple[list[LoggedDay], list[LoggedDay]]:
        """The period's inherited lines of which the record has no request, and those of which it has only some."""
        folders = with_former_places(self._index.record, claude_dirs)
        gone = []
        partly_gone = []
        for line in sorted(self._inherited, key=lambda line: line.day):
            if folders.isdisjoint(line.claude_dirs) or not period.includes(Period.of_day(line.day).since):
                continue
            on_record = _requests_in(gather_findings(self._index, line.claude_dirs, span_of(line)))
            # A line that also counts other folders, or hours after the period, says little about this report.
            is_comparable = set(line.claude_dirs) <= folders and span_of(line).until <= period.until
            if on_record == 0:
                gone.append(line)
            elif on_record < line.requests and is_comparable:
                partly_gone.append(line)
        return gone, partly_gone

    def _lines_for(self, pieces: Iterable[Piece], until: float) -> list[LoggedDay]:
        """Lines for what the log lacks of these pieces, up to an instant."""
        open_spans = cache(self._open_spans)
        parts: dict[tuple[str, float, float], list[tuple[Piece, Period]]] = defaultdict(list)
        for piece in pieces:
            days = {key.day for key in self._index.summary(piece, ALL_TIME).usage}
            for day in filter(is_sound_day, days):
                for span in open_spans(day, _real_path(piece.owner.claude_dir)):
                    unlogged = Period(max(span.since, piece.logged_until), min(span.until, until))
                    if unlogged.since < unlogged.until:
                        parts[day, span.since, span.until].append((piece, unlogged))

        lines = []
        for (day, since, span_until), of_line in sorted(parts.items()):
            if findings := findings_of(self._index, of_line):
                counted = {finding.piece for finding in findings}
                folders = {_real_path(piece.owner.claude_dir) for piece, _period in of_line if piece.number in counted}
                lines.append(_line(day, (since, span_until), sorted(folders), findings))
        return lines

    def _open_spans(self, day: str, folder: str) -> list[Period]:
        """The parts of a day that no inherited line has counted. It is cut where a line of another time zone ends."""
        whole = Period.of_day(day)
        edges = {whole.since, whole.until}
        for line in self._lines:
            if folder in line.claude_dirs:
                edges.update(filter(whole.includes, line.span or ()))
        counted = [span_of(line) for line in self._inherited if folder in line.claude_dirs]
        spans = [Period(since, until) for since, until in pairwise(sorted(edges))]
        return [span for span in spans if not any(one.includes(span.since) for one in counted)]


def _line(day: str, span: tuple[float, float], folders: list[str], findings: Sequence[Finding]) -> LoggedDay:
    losses = figures.losses_among(figures.rewrite_items(findings))
    wakes = figures.all_wakes(figures.wake_items(findings), spent_usd=None)
    return LoggedDay(
        **asdict(figures.group_totals(figures.usage_items(findings), losses)),
        version=FORMAT_VERSION,
        day=day,
        wakes=wakes.wakes,
        warm=wakes.warm,
        cold=wakes.cold,
        unknown_gap=wakes.unknown_gap,
        cold_by_sender={row.sender: row.cold for row in wakes.by_sender if row.cold},
        span=span,
        claude_dirs=folders,
    )


def span_of(line: LoggedDay) -> Period:
    return Period(*line.span) if line.span else Period.of_day(line.day)


def _requests_in(findings: Iterable[Finding]) -> int:
    return sum(usage.requests for finding in findings for usage in finding.summary.usage.values())


def _without(lines: Iterable[LoggedDay], others: Iterable[LoggedDay]) -> list[LoggedDay]:
    """The lines that are left when each of the others has taken away one that is like it."""

    def likeness(line: LoggedDay) -> object:
        return line.day, line.span, line.requests, *line.claude_dirs

    to_take = Counter(map(likeness, others))
    left = []
    for line in lines:
        if to_take[likeness(line)]:
            to_take[likeness(line)] -= 1
        else:
            left.append(line)
    return left
