"""Packs a report into the rows that the page's script adds up. assets/report/data.js unpacks them.

To keep the page small a row is a list, and a name is its place in a list of names.
"""

import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from tray_app.audit import figures, sentences
from tray_app.audit.causes import KIND_NAMES, awaited, describe, kind_of
from tray_app.audit.findings import Finding
from tray_app.audit.period import Period
from tray_app.audit.report import Report
from tray_app.audit.scope import shown
from tray_app.audit.summary import WaitingOn
from tray_app.audit.timelines import Stretch

Row = list[Any]

# Dollars are whole numbers of these units. One request alone can be coarser, since the page's totals do not use it.
_UNITS_IN_A_DOLLAR = 1_000_000
_STRETCH_UNITS_IN_A_DOLLAR = 10_000
_WAITS = list(WaitingOn)
_CLOCK_CHECK_SECONDS = 1800


class _Places[K: Hashable](dict[K, int]):
    """Gives each new key the next place."""

    def __missing__(self, key: K) -> int:
        self[key] = len(self)
        return self[key]


def page_data(report: Report, findings: Sequence[Finding]) -> dict[str, Any]:
    """All but the timelines."""
    projects = {row.root: place for place, row in enumerate(report.by_project)}
    sessions = {row.session_id: place for place, row in enumerate(report.by_session)}
    days = {row.day: place for place, row in enumerate(report.by_day)}
    causes: _Places[tuple[str, str | None]] = _Places()

    usage = []
    by_place = figures.grouped(
        figures.usage_items(findings), lambda item: (item.session_id, item.project_root, item.day)
    )
    for (session_id, root, day), items in by_place.items():
        totals = figures.totals_of(item.usage for item in items)
        usage.append([sessions[session_id], projects[root], days[day], totals.requests, _units(totals.cost_usd)])

    rewrites = []
    for item in figures.rewrite_items(findings):
        rewrite = item.rewrite
        place = [sessions[item.session_id], projects[item.project_root], days[rewrite.day]]
        cause = causes[describe(rewrite), kind_of(rewrite) if rewrite.is_loss else None]
        times = [int(rewrite.at), round(rewrite.pause_seconds), rewrite.ttl_seconds]
        rewrites.append([*place, cause, int(rewrite.subagent), *times, rewrite.tokens, _units(rewrite.cost_usd)])

    return {
        "period": sentences.days_covered(report),
        "clockOffsets": list(_clock_offsets(days)),
        "kinds": KIND_NAMES,
        "causes": list(causes),
        "waits": [awaited(wait) for wait in _WAITS],
        "days": list(days),
        "projects": [shown(row.project) for row in report.by_project],
        "sessions": [[row.session_id, shown(row.branch or "")] for row in report.by_session],
        "usage": usage,
        "rewrites": rewrites,
        "deleted": msgspec.to_builtins(report.deleted_use),
        "models": [msgspec.to_builtins(row) | {"model": shown(row.model)} for row in report.by_model],
        "senders": [msgspec.to_builtins(row) | {"sender": shown(row.sender)} for row in report.wakes.by_sender],
        "pauses": msgspec.to_builtins(report.pauses),
    }


def timeline_rows(stretches: Iterable[Stretch]) -> list[Row]:
    """Each start is given in seconds since the one before."""
    rows = []
    previous_at = 0
    for stretch in stretches:
        at = int(stretch.started_at)
        times = [at - previous_at, round(stretch.ended_at - stretch.started_at)]
        cost = _units(stretch.cost_usd, _STRETCH_UNITS_IN_A_DOLLAR)
        row = [stretch.lane, *times, stretch.requests, cost, round(stretch.context_tokens / 1000)]
        if pause := stretch.pause:
            row += [round(pause.seconds), _WAITS.index(pause.waiting_on)]
        rows.append(row)
        previous_at = at
    return rows


def _units(usd: float | None, units_in_a_dollar: int = _UNITS_IN_A_DOLLAR) -> int | None:
    return None if usd is None else round(usd * units_in_a_dollar)


def _clock_offsets(days: Iterable[str]) -> Iterator[tuple[int, int]]:
    """From when each offset from UTC applies. Times then agree with the days, wherever the page is opened."""
    last_offset = None
    for day in map(Period.of_day, days):
        for at in range(int(day.since), int(day.until), _CLOCK_CHECK_SECONDS):
            offset = time.localtime(at).tm_gmtoff
            if offset != last_offset:
                yield at, offset
                last_offset = offset
