"""Adds summaries up into the report: plain values, in the documented shape of `report --json`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any, TypeVar

from msgspec.structs import asdict

from tray_app.audit.advice import advise
from tray_app.audit.index import Entry, Index
from tray_app.audit.summary import PAUSE_EDGES, Forecast, Rewrite, Summary, Usage, Wakes, WhatIf
from tray_app.core.events import Origin
from tray_app.core.ledger import Day
from tray_app.core.projects import Project, labels
from tray_app.files.timestamps import timestamp
from tray_app.host.git_roots import find_project

Json = dict[str, Any]
T = TypeVar("T")

_LARGEST = 10
_SENDERS = {
    Origin.PEER: "another session",
    Origin.SCHEDULE: "schedule",
    Origin.GOAL: "goal check-ins",
    Origin.TASK: "task notices",
    Origin.WATCHER: "watcher notices",
}


class Findings:
    """The summaries in a window, each with its session's project."""

    def __init__(
        self,
        index: Index,
        claude_dirs: Sequence[str],
        since: float,
        until: float,
        keep: Callable[[Project], bool] | None = None,
    ) -> None:
        self.since, self.until = since, until
        # A sub-agent may work in a folder of its own.
        folders = {entry.session_id: entry.cwd for entry in index.entries.values() if not entry.is_agent and entry.cwd}
        project_of = cache(find_project)
        self.parts: list[tuple[Entry, Project, Summary]] = []
        self.other_projects: set[str] = set()
        for entry, summary in index.summaries(claude_dirs, since, until):
            project = project_of(folders.get(entry.session_id, entry.cwd))
            if summary.usage and (keep is None or keep(project)):
                self.parts.append((entry, project, summary))
            elif summary.usage:
                self.other_projects.add(project.name)
        self.unreadable_lines = sum(entry.unreadable_lines for entry in index.entries.values())
        self.unreadable_files = index.unreadable_files


def build_report(findings: Findings, warming_days: Mapping[str, Day] | None) -> Json:
    parts = findings.parts
    names = labels(project for _, project, _ in parts)
    # Each with its day, model, whether a sub-agent's, session and project root.
    usages = [(u, *key, entry.session_id, p.root) for entry, p, summary in parts for key, u in summary.usage.items()]
    rewrites = [(r, entry.session_id, p.root) for entry, p, summary in parts for r in summary.rewrites]
    expiries = [row for row in rewrites if row[0].cause == "expired" and not row[0].subagent]
    inside_ttl = [row for row in rewrites if row[0].cause not in ("expired", "compacted")]
    missed = [row for row in inside_ttl if not row[0].subagent]
    misses = [row[0] for row in missed]
    totals = _usage([row[0] for row in usages])
    spend, roots = totals["cost_usd"], {session_id: root for *_, session_id, root in usages}

    def by(column: int, lost_by: Callable[[tuple[Rewrite, str, str]], str] | None) -> Iterable[tuple[str, Json]]:
        lost = _grouped(expiries, lost_by) if lost_by else {}
        for key, rows in _grouped(usages, lambda row: row[column]).items():
            figures = _usage([row[0] for row in rows])
            figures["subagent_requests"] = sum(row[0].requests for row in rows if row[3])
            if lost_by:
                figures["expiries"] = len(lost.get(key, ()))
                figures["lost_usd"] = _lost([row[0] for row in lost.get(key, ())], None)["cost_usd"]
            yield key, figures

    largest = sorted(expiries, key=lambda row: (row[0].cost_usd or 0, row[0].tokens), reverse=True)[:_LARGEST]
    wakes = _wakes([row for *_, summary in parts for row in summary.wakes.items()], spend)
    what_if = WhatIf.total([WhatIf(), *(summary.what_if for *_, summary in parts if summary.what_if)])
    forecast = Forecast.total([Forecast(), *(summary.forecast for *_, summary in parts if summary.forecast)])
    wrong = forecast.false_warm + forecast.false_cold
    return {
        "since": timestamp(findings.since) if findings.since else None,
        "until": timestamp(findings.until) if findings.until < 1e11 else None,
        "totals": totals | {"sessions": len(roots)},
        "main": _usage([row[0] for row in usages if not row[3]]),
        "subagents": _usage([row[0] for row in usages if row[3]]),
        "by_day": sorted(({"day": day, **row} for day, row in by(1, lambda row: row[0].day)), key=lambda r: r["day"]),
        "by_model": _dearest({"model": model, **row} for model, row in by(2, None)),
        "by_project": _dearest({"project": names[root], "root": root, **row} for root, row in by(5, lambda r: r[2])),
        "by_session": _dearest(
            {"session_id": s, "project": names[roots[s]], **row} for s, row in by(4, lambda r: r[1])
        ),
        "expiries": _lost([row[0] for row in expiries], spend)
        | {
            "by_waiting_on": _lost_by([row[0] for row in expiries], "waiting_on", spend),
            "largest": [
                {"at": timestamp(r.at), "day": r.day, "session_id": session_id, "project": names[root]}
                | {"tokens": r.tokens, "cost_usd": r.cost_usd, "waiting_on": r.waiting_on}
                | {"pause_seconds": round(r.pause_seconds, 3), "ttl_seconds": r.ttl_seconds}
                for r, session_id, root in largest
            ],
        },
        "subagent_expiries": _lost([r for r, *_ in rewrites if r.cause == "expired" and r.subagent], spend),
        "misses_inside_ttl": _lost(misses, spend)
        | {"by_cause": _lost_by(misses, "cause", spend), "by_server_reason": _lost_by(misses, "server_reason", spend)}
        | {"repeats": _repeats(missed, names, spend)},
        "subagent_misses_inside_ttl": _lost([r for r, *_ in inside_ttl if r.subagent], spend),
        "compactions": sum(row[0].cause == "compacted" for row in rewrites),
        "pauses": _pauses([summary for *_, summary in parts]),
        "wakes": wakes,
        "warming": _warming(warming_days, findings),
        "mod_calls": _mod_calls([summary for *_, summary in parts]),
        "estimates": {name: round(value, 6) for name, value in asdict(what_if).items()},
        "advice": advise(what_if, wakes["by_sender"]),
        "forecast": asdict(forecast)
        | {"wrong": wrong, "right_share": _share(forecast.returns - wrong, forecast.returns)},
        "unreadable_lines": findings.unreadable_lines,
        "unreadable_files": findings.unreadable_files,
    }


def days_for_log(findings: Findings) -> Iterable[Json]:
    wakes = _grouped((row for *_, summary in findings.parts for row in summary.wakes.items()), lambda row: row[0][0])
    for day in build_report(findings, {})["by_day"]:
        woken = _wakes(wakes.get(day["day"], []), None)
        cold_by_sender = {row["sender"]: row["cold"] for row in woken["by_sender"] if row["cold"]}
        yield (
            day
            | {key: woken[key] for key in ("wakes", "warm", "cold", "unknown_gap")}
            | {"cold_by_sender": cold_by_sender}
        )


def _grouped(rows: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _dearest(rows: Iterable[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: row["cost_usd"] or 0, reverse=True)


def _share(part: float | None, whole: float | None) -> float | None:
    return round(part / whole, 4) if whole and part is not None else None


def _priced(total: Usage | Wakes) -> float | None:
    """Nothing priced is unknown, not free."""
    return None if 0 < total.requests == total.unpriced_requests else round(total.cost_usd, 6)


def _usage(parts: list[Usage]) -> Json:
    total = Usage.total(parts or [Usage()])
    context = total.input_tokens + total.cache_read_tokens + total.cache_write_tokens
    figures = asdict(total)
    figures["cost_usd"] = _priced(total)
    figures["average_context_tokens"] = round(context / total.requests) if total.requests else None
    return figures


def _lost(rewrites: Sequence[Rewrite], spend: float | None) -> Json:
    costs = [rewrite.cost_usd for rewrite in rewrites if rewrite.cost_usd is not None]
    cost_usd = round(sum(costs), 6) if costs or not rewrites else None
    tokens = sum(rewrite.tokens for rewrite in rewrites)
    return {"count": len(rewrites), "tokens": tokens, "cost_usd": cost_usd, "share_of_spend": _share(cost_usd, spend)}


def _lost_by(rewrites: Sequence[Rewrite], field: str, spend: float | None) -> list[Json]:
    groups = _grouped(rewrites, lambda rewrite: getattr(rewrite, field))
    return _dearest({field: value, **_lost(group, spend)} for value, group in groups.items() if value)


def _repeats(misses: Sequence[tuple[Rewrite, str, str]], names: Mapping[str, str], spend: float | None) -> list[Json]:
    """Sessions that missed for one reason more than once, which points to something in how they are run."""
    groups = _grouped(misses, lambda row: (row[1], row[2], row[0].server_reason or row[0].cause))
    return _dearest(
        {"session_id": session_id, "project": names[root], "reason": reason, **_lost([row[0] for row in rows], spend)}
        for (session_id, root, reason), rows in groups.items()
        if len(rows) > 1
    )[:_LARGEST]


def _wakes(rows: Sequence[tuple[tuple[str, Origin, str], Wakes]], spend: float | None) -> Json:
    def figures(parts: list[Wakes]) -> Json:
        total = Wakes.total([Wakes(), *parts])
        per_wake = round(total.requests / total.wakes, 2) if total.wakes else None
        rounded = {name: round(value, 6) for name, value in asdict(total).items()}
        cost_usd = _priced(total)
        return rounded | {
            "cost_usd": cost_usd,
            "requests_per_wake": per_wake,
            "share_of_spend": _share(cost_usd, spend),
        }

    by_sender = (
        {"origin": origin, "sender": sender or _SENDERS.get(origin, origin), **figures([row[1] for row in group])}
        for (origin, sender), group in _grouped(rows, lambda row: row[0][1:]).items()
    )
    return figures([row[1] for row in rows]) | {"by_sender": _dearest(by_sender)}


def _pauses(summaries: Sequence[Summary]) -> list[Json]:
    counts: Counter[tuple[int, int, bool]] = Counter()
    for summary in summaries:
        if summary.pauses:
            counts.update(summary.pauses)
    return [
        {"ttl_seconds": ttl, "up_to_seconds": edge if edge < 1e9 else None}
        | {"hits": counts[ttl, bar, True], "misses": counts[ttl, bar, False]}
        for ttl in sorted({key[0] for key in counts})
        for bar, edge in enumerate(PAUSE_EDGES)
    ]


def _mod_calls(summaries: Sequence[Summary]) -> list[Json]:
    rows = [row for summary in summaries for row in summary.mod_calls.items()]
    by_plugin = _grouped(rows, lambda row: row[0])
    return _dearest({"plugin": plugin, **_usage([usage for _, usage in group])} for plugin, group in by_plugin.items())


def _warming(days: Mapping[str, Day] | None, findings: Findings) -> Json:
    if days is None:
        return dict.fromkeys((*Day.__struct_fields__, "net_usd"))
    first = date.fromtimestamp(max(findings.since, 86400)).isoformat()
    last = date.fromtimestamp(min(findings.until - 1, 3e10)).isoformat()
    inside = [totals for day, totals in days.items() if first <= day <= last]
    total = Day(*(sum(getattr(day, name) for day in inside) for name in Day.__struct_fields__))
    return asdict(total) | {"net_usd": total.net_usd}
