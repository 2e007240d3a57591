"""The report as a summary that fits a terminal, and the sentences that it shares with the page."""

from collections.abc import Iterator

from tray_app.audit.report import Loss, Report, WakeTotals
from tray_app.core.ledger import Day
from tray_app.present import wording
from tray_app.present.widths import cut_to_width, pad_right
from tray_app.present.wording import plural, sanitise_line, tokens

_MOST_ROWS = 3  # of each list
_NAME_WIDTH = 18
_MONEY_WIDTH = 10
_CENT = 0.01


def render_text(report: Report) -> str:
    if not report.totals.requests:
        return "\n".join([_nothing_found(report), *caveats(report)])
    lines = [
        *_spending(report),
        *_expiries(report),
        *_misses(report),
        *_wakes(report),
        *_mods_and_warming(report),
        "",
        *_advice(report),
        *_forecast(report),
        *caveats(report),
        " ".join([*price_notes(report), "More: --html, --json"]),
    ]
    return "\n".join(lines)


def money(amount: float | None) -> str:
    return "price unknown" if amount is None else wording.dollars(amount)


def percent(share: float | None) -> str:
    return "?" if share is None else f"{share:.1%}"


def period(report: Report) -> str:
    """The days that have requests."""
    if not report.by_day:
        return "this period"
    first = report.by_day[0].day
    last = report.by_day[-1].day
    return first if first == last else f"{first} to {last}"


def why_no_advice(report: Report) -> str:
    return "Advice needs prices." if report.totals.cost_usd is None else "Nothing is worth changing."


def ttl_verdicts(report: Report) -> str | None:
    """What a 1 h TTL would have cost. Where it would have saved, the advice says so."""
    savings = {"the main thread": report.estimates.main_1h_usd, "sub-agents": report.estimates.subagent_1h_usd}
    losses = [f"{money(-saved_usd)} more for {whom}" for whom, saved_usd in savings.items() if saved_usd <= -_CENT]
    return f"A 1 h cache would have cost about {' and '.join(losses)}." if losses else None


def caveats(report: Report) -> Iterator[str]:
    """What the figures leave out."""
    unpriced = [sanitise_line(row.model) for row in report.by_model if row.unpriced_requests]
    if unpriced:
        yield f"Dollars leave out {', '.join(unpriced)}: price unknown. The config's prices key can supply it."
    if report.logged_days:
        days = {line.day for line in report.logged_days}
        lost_usd = sum(line.lost_usd or 0 for line in report.logged_days)
        with_loss = f", with {money(lost_usd)} lost" if lost_usd else ""
        yield f"Totals leave out {plural(len(days), 'day')} that only the daily log remembers{with_loss}."
    if report.unreadable_lines:
        yield f"{plural(report.unreadable_lines, 'unreadable line')} skipped."
    for problem in report.unreadable_files:
        yield f"Not read: {sanitise_line(problem, 300)}"


def price_notes(report: Report) -> list[str]:
    """What the dollars mean, unless they are known to be charges."""
    return [] if report.api_key_only else [wording.LIST_PRICE_NOTE]


def _nothing_found(report: Report) -> str:
    if report.since is None:
        return "No requests were found."
    return "No requests were found in this period. --all covers every transcript on disk."


def _spending(report: Report) -> Iterator[str]:
    totals = report.totals
    yield f"{period(report)}: {plural(totals.sessions, 'session')}, {plural(totals.requests, 'request')}"
    context = tokens(totals.average_context_tokens or 0)
    yield _row("Spent", totals.cost_usd, f"sub-agents {money(report.subagents.cost_usd)}, average context {context}")


def _expiries(report: Report) -> Iterator[str]:
    yield _loss_row("Lost to expiries", report.expiries)
    for expiry in report.expiries.largest[:_MOST_ROWS]:
        pause = wording.duration(expiry.pause_seconds)
        yield _row(f"  {expiry.project}", expiry.cost_usd, f"{expiry.day}, {pause} waiting on {expiry.waiting_on}")
    if report.subagent_expiries.count:
        yield _loss_row("Sub-agent expiries", report.subagent_expiries)


def _misses(report: Report) -> Iterator[str]:
    if report.subagent_misses_inside_ttl.count:
        yield _loss_row("Sub-agent misses", report.subagent_misses_inside_ttl)
    misses = report.misses_inside_ttl
    if misses.count:
        causes = [_counted(row.count, row.cause) for row in misses.by_cause[:_MOST_ROWS]]
        yield _row("Misses inside TTL", misses.cost_usd, ", ".join(causes))
    if misses.repeats:
        dearest = misses.repeats[0]
        detail = f"repeated in one session: {_counted(dearest.count, dearest.reason)}"
        yield _row(f"  {dearest.project}", dearest.cost_usd, detail)


def _wakes(report: Report) -> Iterator[str]:
    if report.wakes.wakes:
        yield _wakes_row("Wakes", report.wakes)
    for row in report.wakes.by_sender[:_MOST_ROWS]:
        yield _wakes_row(f"  {row.sender}", row)


def _mods_and_warming(report: Report) -> Iterator[str]:
    for mod in report.mod_calls:
        plugin = sanitise_line(mod.plugin, 30)
        yield f"Sent by the {plugin} mod: {plural(mod.requests, 'request')}, {money(mod.cost_usd)}"
    warming = report.warming
    if warming.spent_usd:
        total = Day(warms=warming.warms or 0, spent_usd=warming.spent_usd, saved_usd=warming.saved_usd or 0)
        yield f"Warming: {wording.warming_result(total)}"


def _advice(report: Report) -> Iterator[str]:
    yield "Worth changing (estimates; the savings overlap):" if report.advice else why_no_advice(report)
    for advice in report.advice[:_MOST_ROWS]:
        saving = f"~{money(advice.estimated_saving_usd)}"
        yield f"{saving:>{_MONEY_WIDTH}}  {advice.text}"
        yield f"{'':>{_MONEY_WIDTH}}  {advice.setting}"
    if verdicts := ttl_verdicts(report):
        yield verdicts


def _forecast(report: Report) -> Iterator[str]:
    forecast = report.forecast
    if forecast.returns:
        right = forecast.returns - forecast.wrong
        yield f"The forecast was right for {right:,} of {plural(forecast.returns, 'return')} after a pause."


def _row(name: str, usd: float | None, detail: str) -> str:
    padded_name = pad_right(cut_to_width(sanitise_line(name, _NAME_WIDTH), _NAME_WIDTH), _NAME_WIDTH)
    return f"{padded_name} {money(usd):>{_MONEY_WIDTH}}  {detail}"


def _loss_row(name: str, loss: Loss) -> str:
    detail = f"{plural(loss.count, 'time')}, {tokens(loss.tokens)} tokens, {percent(loss.share_of_spend)} of spend"
    return _row(name, loss.cost_usd, detail)


def _wakes_row(name: str, wakes: WakeTotals) -> str:
    unknown = f" ({wakes.unknown_gap} with an unknown gap)" if wakes.unknown_gap else ""
    detail = f"{wakes.warm} warm, {wakes.cold} cold{unknown}, {percent(wakes.share_of_spend)} of spend"
    return _row(name, wakes.cost_usd, detail)


def _counted(count: int, reason: str) -> str:
    return f"{count} {sanitise_line(reason).replace('_', ' ')}"
