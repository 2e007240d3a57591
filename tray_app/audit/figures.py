"""Adds up usage, rewrites and wakes into the figures that the report's tables and the daily log are made of."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import asdict

from tray_app.audit.findings import Finding
from tray_app.audit.report import AllWakes, DayTotals, GroupTotals, Loss, SenderWakes, Totals, WakeTotals
from tray_app.audit.summary import Rewrite, Usage, WakeKey, Wakes
from tray_app.core.events import Origin
from tray_app.core.misses import Cause

USD_DIGITS = 6
_SHARE_DIGITS = 4
# For wakes that do not name their sender.
_SENDER_NAMES = {
    Origin.PEER: "another session",
    Origin.SCHEDULE: "schedule",
    Origin.GOAL: "goal check-ins",
    Origin.TASK: "task notices",
    Origin.WATCHER: "watcher notices",
    Origin.CONTINUATION: "after a limit",
}


class _HasCost(Protocol):
    """Any row of the report that has a cost."""

    @property
    def cost_usd(self) -> float | None: ...


class UsageItem(Struct, gc=False):
    """The usage of one model on one day in one transcript."""

    session_id: str
    project_root: str
    day: str
    model: str
    subagent: bool
    usage: Usage


class RewriteItem(Struct, gc=False):
    """A rewrite, with whose it is."""

    session_id: str
    project_root: str
    rewrite: Rewrite


class WakeItem(Struct, gc=False):
    """The wakes from one sender on one day in one transcript."""

    key: WakeKey
    wakes: Wakes


def usage_items(findings: Iterable[Finding]) -> list[UsageItem]:
    return [
        UsageItem(
            session_id=finding.session_id,
            project_root=finding.project.root,
            day=key.day,
            model=key.model,
            subagent=key.subagent,
            usage=usage,
        )
        for finding in findings
        for key, usage in finding.summary.usage.items()
    ]


def rewrite_items(findings: Iterable[Finding]) -> list[RewriteItem]:
    return [
        RewriteItem(finding.session_id, finding.project.root, rewrite)
        for finding in findings
        for rewrite in finding.summary.rewrites
    ]


def wake_items(findings: Iterable[Finding]) -> list[WakeItem]:
    return [WakeItem(key, wakes) for finding in findings for key, wakes in finding.summary.wakes.items()]


def losses_among(items: Iterable[RewriteItem]) -> list[RewriteItem]:
    """What the one total is made of: the expiries and the misses inside the TTL, of main threads and sub-agents."""
    return [item for item in items if item.rewrite.is_loss]


def expiries_among(items: Iterable[RewriteItem], *, subagent: bool) -> list[RewriteItem]:
    return [item for item in items if item.rewrite.subagent == subagent and item.rewrite.cause is Cause.EXPIRED]


def misses_inside_ttl_among(items: Iterable[RewriteItem], *, subagent: bool) -> list[RewriteItem]:
    other_causes = (Cause.EXPIRED, Cause.COMPACTED)
    return [item for item in items if item.rewrite.subagent == subagent and item.rewrite.cause not in other_causes]


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def dearest_first[Row: _HasCost](rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.cost_usd or 0, reverse=True)


def share(part: float | None, whole: float | None) -> float | None:
    if part is None or not whole:
        return None
    return round(part / whole, _SHARE_DIGITS)


def totals_of(parts: Iterable[Usage]) -> Totals:
    usage = Usage.total(parts)
    return Totals(
        requests=usage.requests,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cost_usd=known_cost(usage),
        unpriced_requests=usage.unpriced_requests,
        turns=usage.turns,
        average_context_tokens=round(usage.context_tokens / usage.requests) if usage.requests else None,
    )


def subagent_requests(items: Iterable[UsageItem]) -> int:
    return sum(item.usage.requests for item in items if item.subagent)


def group_totals(items: Sequence[UsageItem], losses: Sequence[RewriteItem]) -> GroupTotals:
    expiries = expiries_among(losses, subagent=False)
    return GroupTotals(
        **asdict(totals_of([item.usage for item in items])),
        subagent_requests=subagent_requests(items),
        expiries=len(expiries),
        lost_usd=cost_of_rewrites(expiries),
        lost_total_usd=cost_of_rewrites(losses),
    )


def totals_by_day(items: Iterable[UsageItem], losses: Iterable[RewriteItem]) -> list[DayTotals]:
    items_by_day = grouped(items, lambda item: item.day)
    losses_by_day = grouped(losses, lambda item: item.rewrite.day)
    rows = []
    for day in sorted(items_by_day):
        totals = group_totals(items_by_day[day], losses_by_day.get(day, []))
        rows.append(DayTotals(**asdict(totals), day=day))
    return rows


def loss_of(items: Sequence[RewriteItem], spent_usd: float | None) -> Loss:
    cost_usd = cost_of_rewrites(items)
    return Loss(
        count=len(items),
        tokens=sum(item.rewrite.tokens for item in items),
        cost_usd=cost_usd,
        share_of_spend=share(cost_usd, spent_usd),
    )


def all_wakes(items: Sequence[WakeItem], spent_usd: float | None) -> AllWakes:
    by_sender = []
    for (origin, sender), group in grouped(items, lambda item: (item.key.origin, item.key.sender)).items():
        name = sender or _SENDER_NAMES.get(origin, origin.value)
        by_sender.append(SenderWakes(**asdict(_wake_totals(group, spent_usd)), origin=origin, sender=name))
    return AllWakes(**asdict(_wake_totals(items, spent_usd)), by_sender=dearest_first(by_sender))


def _wake_totals(items: Iterable[WakeItem], spent_usd: float | None) -> WakeTotals:
    total = Wakes.total(item.wakes for item in items)
    cost_usd = known_cost(total)
    return WakeTotals(
        wakes=total.wakes,
        warm=total.warm,
        cold=total.cold,
        unknown_gap=total.unknown_gap,
        requests=total.requests,
        cache_read_tokens=total.cache_read_tokens,
        cache_write_tokens=total.cache_write_tokens,
        cost_usd=cost_usd,
        batchable_usd=round(total.batchable_usd, USD_DIGITS),
        unpriced_requests=total.unpriced_requests,
        requests_per_wake=round(total.requests / total.wakes, 2) if total.wakes else None,
        share_of_spend=share(cost_usd, spent_usd),
    )


def known_cost(total: Usage | Wakes) -> float | None:
    """The cost of the requests that have a price. If none has, it is unknown, and not 0."""
    if total.unpriced_requests and not total.cost_usd:
        return None
    return round(total.cost_usd, USD_DIGITS)


def cost_of_rewrites(items: Sequence[RewriteItem]) -> float | None:
    """The cost of the rewrites that have a price. If none has, it is unknown, and not 0."""
    costs = [item.rewrite.cost_usd for item in items if item.rewrite.cost_usd is not None]
    if items and not costs:
        return None
    return round(sum(costs), USD_DIGITS)
