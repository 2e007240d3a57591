"""Adds what only the daily log remembers to the picture: deleted days, and the period before a report's."""

from collections.abc import Iterable, Sequence

from tray_app.audit.daily import span_of
from tray_app.audit.figures import USD_DIGITS, group_totals, losses_among, rewrite_items, totals_by_day, usage_items
from tray_app.audit.findings import Finding, gather_findings
from tray_app.audit.index import Index
from tray_app.audit.period import Period
from tray_app.audit.report import DayTotals, DeletedUse, LoggedDay, PeriodBefore
from tray_app.files.timestamps import timestamp


def deleted_use(lines: Iterable[LoggedDay], index: Index) -> list[DeletedUse]:
    """What each of these lines counts beyond the requests that are on record."""
    return [_beyond_the_record(line, index) for line in sorted(lines, key=lambda line: line.day)]


def _beyond_the_record(line: LoggedDay, index: Index) -> DeletedUse:
    findings = gather_findings(index, line.claude_dirs, span_of(line))
    on_record = group_totals(usage_items(findings), losses_among(rewrite_items(findings)))
    # An older line has only the main threads' expiries, so it is compared with only those.
    only_expiries = line.lost_total_usd is None and line.lost_usd is not None
    if only_expiries:
        lost_usd = _excess(line.lost_usd, on_record.lost_usd)
    else:
        lost_usd = _excess(line.lost_total_usd, on_record.lost_total_usd)
    return DeletedUse(
        day=line.day,
        requests=line.requests - on_record.requests,
        cost_usd=_excess(line.cost_usd, on_record.cost_usd),
        lost_total_usd=lost_usd,
        only_expiries=only_expiries,
    )


def period_before(period: Period, findings: Sequence[Finding], deleted: Sequence[DeletedUse]) -> PeriodBefore | None:
    """None if nothing is known of it."""
    on_record = totals_by_day(usage_items(findings), losses_among(rewrite_items(findings)))
    days: list[DayTotals | DeletedUse] = [*on_record, *deleted]
    if not days:
        return None
    return PeriodBefore(
        since=timestamp(period.since),
        until=timestamp(period.until),
        days_with_use=len({row.day for row in days}),
        cost_usd=_total(row.cost_usd for row in days),
        lost_total_usd=_total(row.lost_total_usd for row in days),
        only_expiries=any(row.only_expiries for row in deleted),
    )


def _total(amounts: Iterable[float | None]) -> float:
    return round(sum(amount or 0 for amount in amounts), USD_DIGITS)


def _excess(logged_usd: float | None, on_record_usd: float | None) -> float:
    """Never negative, though prices may have risen since the line was written."""
    return max(0, round((logged_usd or 0) - (on_record_usd or 0), USD_DIGITS))
