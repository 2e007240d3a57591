"""The report as a summary that fits a terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import set_cell_size

from tray_app.audit.report import Json
from tray_app.core.ledger import Day
from tray_app.present import wording
from tray_app.present.wording import plural, sanitise_line, tokens

_ROWS = 3


def money(amount: float | None) -> str:
    return "price unknown" if amount is None else wording.dollars(amount)


def percent(share: float | None) -> str:
    return "?" if share is None else f"{share:.1%}"


def period(report: Json) -> str:
    days = report["by_day"]
    return " to ".join(dict.fromkeys((days[0]["day"], days[-1]["day"]))) if days else "this period"


def why_no_advice(report: Json) -> str:
    return "Advice needs prices." if report["totals"]["cost_usd"] is None else "Nothing is worth changing."


def ttl_verdicts(report: Json) -> str | None:
    """What a 1 h TTL would have cost. Where it would have saved, the advice says so."""
    estimates = report["estimates"]
    pairs = (("the main thread", estimates["main_1h_usd"]), ("sub-agents", estimates["subagent_1h_usd"]))
    losses = [f"{money(-usd)} more for {who}" for who, usd in pairs if usd <= -0.01]
    return f"A 1 h cache would have cost about {' and '.join(losses)}." if losses else None


def caveats(report: Json) -> Iterator[str]:
    if unpriced := [sanitise_line(row["model"]) for row in report["by_model"] if row["unpriced_requests"]]:
        yield f"Dollars leave out {', '.join(unpriced)}: price unknown. The config's prices key can supply it."
    if gone := report["logged_days"]:
        days, lost_usd = len({row["day"] for row in gone}), [row["lost_usd"] for row in gone if row.get("lost_usd")]
        lost = f", with {money(sum(lost_usd))} lost" if lost_usd else ""
        yield f"Totals leave out {plural(days, 'day')} that only the daily log remembers{lost}."
    if report["unreadable_lines"]:
        yield f"{plural(report['unreadable_lines'], 'unreadable line')} skipped."
    yield from (f"Not read: {sanitise_line(problem, 300)}" for problem in report["unreadable_files"])


def render_text(report: Json) -> str:
    if not report["totals"]["requests"]:
        return "\n".join(
            [
                "No requests were found"
                + (" in this period. --all covers every transcript on disk." if report["since"] else "."),
                *caveats(report),
            ]
        )
    return "\n".join(_lines(report))


def _lines(report: Json) -> Iterator[str]:
    totals, expiries, misses = report["totals"], report["expiries"], report["misses_inside_ttl"]
    wakes, forecast, warming = report["wakes"], report["forecast"], report["warming"]
    yield f"{period(report)}: {plural(totals['sessions'], 'session')}, {plural(totals['requests'], 'request')}"
    context = tokens(totals["average_context_tokens"])
    yield _row(
        "Spent", totals["cost_usd"], f"sub-agents {money(report['subagents']['cost_usd'])}, average context {context}"
    )
    yield _row("Lost to expiries", expiries["cost_usd"], _loss(expiries))
    for row in expiries["largest"][:_ROWS]:
        pause = wording.duration(row["pause_seconds"])
        yield _row(f"  {row['project']}", row["cost_usd"], f"{row['day']}, {pause} waiting on {row['waiting_on']}")
    for name, key in (("Sub-agent expiries", "subagent_expiries"), ("Sub-agent misses", "subagent_misses_inside_ttl")):
        if report[key]["count"]:
            yield _row(name, report[key]["cost_usd"], _loss(report[key]))
    if misses["count"]:
        yield _row("Misses inside TTL", misses["cost_usd"], _counted(misses["by_cause"][:_ROWS], "cause"))
    for row in misses["repeats"][:1]:
        yield _row(f"  {row['project']}", row["cost_usd"], f"repeated in one session: {_counted([row], 'reason')}")
    if wakes["wakes"]:
        yield _row("Wakes", wakes["cost_usd"], _wakes(wakes))
        yield from (_row(f"  {row['sender']}", row["cost_usd"], _wakes(row)) for row in wakes["by_sender"][:_ROWS])
    for row in report["mod_calls"]:
        cost = "price unknown" if row["cost_usd"] is None else wording.dollars(row["cost_usd"])
        plugin = wording.sanitise_line(row["plugin"], 30)
        yield f"Sent by the {plugin} mod: {wording.plural(row['requests'], 'request')}, {cost}"
    if warming["spent_usd"]:
        yield f"Warming: {wording.warming_result(Day(warming['warms'], warming['spent_usd'], warming['saved_usd']))}"
    yield "\nWorth changing (estimates; the savings overlap):" if report["advice"] else f"\n{why_no_advice(report)}"
    for row in report["advice"][:_ROWS]:
        yield f"{'~' + money(row['estimated_saving_usd']):>10}  {row['text']}\n{'':12}{row['setting']}"
    yield from filter(None, [ttl_verdicts(report)])
    if forecast["returns"]:
        right = forecast["returns"] - forecast["wrong"]
        yield f"The forecast was right for {right:,} of {plural(forecast['returns'], 'return')} after a pause."
    yield from caveats(report)
    yield f"{wording.LIST_PRICE_NOTE} More: --html, --json"


def _row(name: str, usd: float | None, detail: str) -> str:
    return f"{set_cell_size(sanitise_line(name, 18), 18)} {money(usd):>10}  {detail}"


def _loss(lost: Json) -> str:
    return (
        f"{plural(lost['count'], 'time')}, {tokens(lost['tokens'])} tokens, {percent(lost['share_of_spend'])} of spend"
    )


def _counted(rows: Sequence[Json], field: str) -> str:
    return ", ".join(f"{row['count']} {sanitise_line(row[field]).replace('_', ' ')}" for row in rows)


def _wakes(row: Json) -> str:
    unknown = f" ({row['unknown_gap']} with an unknown gap)" if row["unknown_gap"] else ""
    return f"{row['warm']} warm, {row['cold']} cold{unknown}, {percent(row['share_of_spend'])} of spend"
