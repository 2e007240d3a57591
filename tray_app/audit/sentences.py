"""The words that the terminal report and the page share."""

import math
from collections.abc import Callable, Iterator
from datetime import date, datetime

from tray_app.audit.advice import WORTH_USD
from tray_app.audit.period import Period, day_of, midnight
from tray_app.audit.report import Report, SessionTotals
from tray_app.audit.scope import shown
from tray_app.core.ledger import Day
from tray_app.present import wording
from tray_app.present.wording import plural, sanitise_line

SPENT_LEAVES_OUT = "Spent leaves out what transcripts do not record, such as recaps, suggestions and the proxy's pings."
UPPER_BOUNDS = "Each saving is an upper bound, worked out with hindsight. They overlap."
_CENT = 0.01

WriteDay = Callable[[str], str]  # given an ISO date. The terminal leaves it so, which is how --since takes it


def money(amount: float | None) -> str:
    return "price unknown" if amount is None else wording.dollars(amount)


def session_name(session: SessionTotals, write_day: WriteDay = str) -> str:
    branch = [shown(session.branch)] if session.branch else []
    return " · ".join([shown(session.project), *branch, write_day(session.first_day)])


def days_covered(report: Report) -> tuple[str, str]:
    """The first and the last day of the whole period, quiet days included."""
    period = _period(report.since, report.until)
    days_used = [row.day for row in report.by_day] + [row.day for row in report.deleted_use]
    today = date.today().isoformat()
    last = min(today, day_of(period.until - 1)) if report.until else today
    first = day_of(period.since) if report.since else min(days_used, default=last)
    return first, max([first, last, *days_used])


def period_text(report: Report, write_day: WriteDay = str) -> str:
    return _span_text(*days_covered(report), _period(report.since, report.until), write_day)


def filter_text(report: Report) -> str | None:
    return ", ".join(map(shown, report.projects)) or None


def change(report: Report) -> str | None:
    """Such as "Up $3.10 (25%) on the period before". None if there is nothing to compare."""
    before = report.period_before
    if before is None or report.lost_total_usd is None or not before.cost_usd:
        return None
    if before.only_expiries or any(day.only_expiries for day in report.deleted_use):
        return None
    difference = report.lost_total_usd + _deleted_loss_usd(report) - before.lost_total_usd
    if abs(difference) < _CENT:
        return "The same as in the period before"
    direction = "Up" if difference > 0 else "Down"
    by_share = f" ({abs(difference) / before.lost_total_usd:,.0%})" if before.lost_total_usd >= _CENT else ""
    with_deleted = ", counting deleted transcripts" if _deleted_loss_usd(report) else ""
    return f"{direction} {money(abs(difference))}{by_share} on the period before{with_deleted}"


def period_before_text(report: Report, write_day: WriteDay = str) -> str | None:
    before = report.period_before
    if before is None or not before.cost_usd:
        return None
    period = _period(before.since, before.until)
    span = _span_text(day_of(period.since), day_of(period.until - 1), period, write_day)
    at_least = "at least " if before.only_expiries else ""
    amounts = f"{at_least}{money(before.lost_total_usd)} lost of {money(before.cost_usd)}"
    return f"{span}: {amounts}, on {plural(before.days_with_use, 'day')} of use"


def why_no_advice(report: Report) -> str:
    if report.lost_total_usd is None or report.totals.cost_usd is None:
        return "Advice needs prices."
    if report.lost_total_usd >= WORTH_USD:
        dearest = report.lost_by_cause[0]
        return f"No further setting would have prevented this loss. {dearest.text}: {money(dearest.cost_usd)}."
    if _deleted_loss_usd(report) >= WORTH_USD or report.totals.unpriced_requests:
        return "There is no advice, but the totals leave some requests out."
    return "Nothing is worth changing."


def remarks_on_advice(report: Report) -> Iterator[str]:
    """What is not advised, and why."""
    if report.already_set_up:
        yield f"Already set up: {', '.join(report.already_set_up)}."
    savings = {"the main thread": report.estimates.main_1h_usd, "sub-agents": report.estimates.subagent_1h_usd}
    losses = [f"{money(-saved_usd)} more for {whom}" for whom, saved_usd in savings.items() if saved_usd <= -_CENT]
    if losses:
        yield f"A 1 h cache would have cost about {' and '.join(losses)}."


def background(report: Report) -> Iterator[str]:
    """What mods and warming did, and how well the countdown would have done."""
    for mod in report.mod_calls:
        plugin = sanitise_line(mod.plugin, 30)
        yield f"Sent by the {plugin} mod: {plural(mod.requests, 'request')}, {money(mod.cost_usd)}"
    warming = report.warming
    if warming.spent_usd:
        total = Day(warms=warming.warms or 0, spent_usd=warming.spent_usd, saved_usd=warming.saved_usd or 0)
        yield f"Warming: {wording.warming_result(total)}"
    forecast = report.forecast
    if forecast.returns:
        right = forecast.returns - forecast.wrong
        yield f"The countdown predicted {right:,} of {plural(forecast.returns, 'return')} after a pause correctly."


def caveats(report: Report) -> Iterator[str]:
    """What the figures leave out, beyond what they always do."""
    unpriced = [sanitise_line(row.model) for row in report.by_model if row.unpriced_requests]
    if unpriced:
        yield f"Dollars leave out {', '.join(unpriced)}: price unknown. The config's prices key can supply it."
    if report.deleted_use:
        days = plural(len({row.day for row in report.deleted_use}), "day")
        spent = money(sum(day.cost_usd for day in report.deleted_use))
        at_least = "at least " if any(day.only_expiries for day in report.deleted_use) else ""
        amounts = f"{spent} spent, {at_least}{money(_deleted_loss_usd(report))} lost"
        yield f"Totals leave out deleted transcripts of {days}, which the daily log remembers: {amounts}."
    if report.unreadable_lines:
        yield f"{plural(report.unreadable_lines, 'unreadable line')} skipped."
    for problem in report.unreadable_files:
        yield f"Not read: {sanitise_line(problem, 300)}"


def price_notes(report: Report) -> list[str]:
    """What the dollars mean."""
    return [SPENT_LEAVES_OUT] if report.api_key_only else [SPENT_LEAVES_OUT, wording.LIST_PRICE_NOTE]


def nothing_found(report: Report) -> list[str]:
    """For a report with no requests: what was searched, and what to do next."""
    search = report.search
    of_project = f" for {filter_text(report)}" if report.projects else ""
    in_period = f" in this period ({period_text(report)})" if report.since or report.until else ""
    lines = [f"No requests were found{of_project}{in_period}."]
    for folder in search.folders:
        state = "does not exist" if folder in search.missing_folders else "was searched"
        lines.append(f"{shown(folder)} {state}.")
    if search.last_day:
        lines.append(f"The last request was on {search.last_day}. --all covers the whole history.")
    elif search.missing_folders == search.folders:
        lines.append("If Claude Code keeps its files elsewhere, name that folder with --claude-dir.")
    else:
        lines.append("No transcript has a request yet. Use Claude Code, or name another folder with --claude-dir.")
    return lines


def _deleted_loss_usd(report: Report) -> float:
    return sum(day.lost_total_usd for day in report.deleted_use)


def _period(since: str | None, until: str | None) -> Period:
    return Period(
        since=datetime.fromisoformat(since).timestamp() if since else -math.inf,
        until=datetime.fromisoformat(until).timestamp() if until else math.inf,
    )


def _span_text(first_day: str, last_day: str, period: Period, write_day: WriteDay) -> str:
    first = write_day(first_day) + _time_unless_midnight(period.since, first_day)
    last = write_day(last_day) + _time_unless_midnight(period.until, last_day)
    return first if first == last else f"{first} to {last}"


def _time_unless_midnight(at: float, day: str) -> str:
    is_inside_day = Period.of_day(day).includes(at) and at != midnight(date.fromisoformat(day))
    return f" {wording.time_of_day(at)}" if is_inside_day else ""
