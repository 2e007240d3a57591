"""The report as a summary for a terminal: how much was lost, why, where, when, and what to change."""

import textwrap
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tray_app.audit import sentences
from tray_app.audit.figures import share
from tray_app.audit.report import Report
from tray_app.audit.scope import shown
from tray_app.audit.sentences import money
from tray_app.present.wording import plural, sanitise_line

_MOST_CAUSES = 4
_MOST_ADVICE = 8
_MOST_ROWS = 3  # of each other list
_HEADING_WIDTH = 9
_MONEY_WIDTH = len(money(None))
_INDENT = " " * (_HEADING_WIDTH + _MONEY_WIDTH + 2)
_WIDTH = 100


class _Part(Struct):
    """A part of the total loss."""

    name: str
    lost_usd: float | None


def render_text(report: Report) -> str:
    if not report.totals.requests:
        return "\n".join([*sentences.nothing_found(report), *sentences.caveats(report)])
    notes = [
        *_wakes(report),
        *sentences.background(report),
        *sentences.caveats(report),
        *sentences.price_notes(report),
        "Each session's timeline: --html FILE. All the figures: --json",
    ]
    paragraphs = [list(_headline(report)), _rankings(report), list(_advice(report)), notes]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _headline(report: Report) -> Iterator[str]:
    totals = report.totals
    only = f", only {sentences.filter_text(report)}" if report.projects else ""
    counts = f"{plural(totals.sessions, 'session')}, {plural(totals.requests, 'request')}"
    yield f"{sentences.period_text(report)}{only}: {counts}"
    yield _row("Spent", totals.cost_usd, f"of which sub-agents {money(report.subagents.cost_usd)}")
    rewrites = plural(sum(row.count for row in report.lost_by_cause), "rewrite")
    lost_share = share(report.lost_total_usd, totals.cost_usd)
    of_spend = "" if lost_share is None else f"{lost_share:.1%} of spend, "
    yield _row("Lost", report.lost_total_usd, f"{of_spend}in {rewrites} of a cache")
    for line in (sentences.change(report), sentences.period_before_text(report)):
        if line:
            yield _INDENT + line


def _rankings(report: Report) -> list[str]:
    causes = [_Part(f"{row.text} ({plural(row.count, 'time')})", row.cost_usd) for row in report.lost_by_cause]
    projects = [_Part(shown(row.project), row.lost_total_usd) for row in report.by_project]
    days = [_Part(row.day, row.lost_total_usd) for row in report.by_day]
    sessions = [_Part(sentences.session_name(row), row.lost_total_usd) for row in report.by_session]
    return [
        *_ranking("Why", causes, "other cause", _MOST_CAUSES),
        *_ranking("Where", projects, "other project", _MOST_ROWS),
        *_ranking("When", days, "other day", _MOST_ROWS),
        *_ranking("Sessions", sessions, "other session", _MOST_ROWS),
    ]


def _ranking(heading: str, parts: Sequence[_Part], noun_for_rest: str, most: int) -> Iterator[str]:
    """The largest parts, and one row for the rest, so that the rows add up to the total."""
    losses = [part for part in parts if part.lost_usd != 0]
    losses.sort(key=lambda part: part.lost_usd or 0, reverse=True)
    if len(losses) > most + 1:
        rest = [part.lost_usd for part in losses[most:]]
        rest_usd = sum(filter(None, rest)) or None
        losses[most:] = [_Part(plural(len(rest), noun_for_rest), rest_usd)]
    for index, part in enumerate(losses):
        yield _row("" if index else heading, part.lost_usd, part.name)


def _advice(report: Report) -> Iterator[str]:
    yield f"Worth changing. {sentences.UPPER_BOUNDS}" if report.advice else sentences.why_no_advice(report)
    sessions = {row.session_id: row for row in report.by_session}
    for advice in report.advice[:_MOST_ADVICE]:
        yield _row("  up to", advice.estimated_saving_usd, advice.text)
        if advice.setting:
            yield _INDENT + sanitise_line(advice.setting, 1000)
        else:
            yield from textwrap.wrap(advice.detail, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
        if advice.session_id:
            yield f"{_INDENT}Start with {sentences.session_name(sessions[advice.session_id])}"
    yield from sentences.remarks_on_advice(report)


def _wakes(report: Report) -> Iterator[str]:
    wakes = report.wakes
    if wakes.wakes:
        yield f"{plural(wakes.wakes, 'turn')} that no person started spent {money(wakes.cost_usd)}:"
    for row in wakes.by_sender[:_MOST_ROWS]:
        counts = f"{plural(row.wakes, 'turn')}, of which {row.cold:,} found no cache"
        yield _row("", row.cost_usd, f"{sanitise_line(row.sender)}: {counts}")


def _row(heading: str, usd: float | None, text: str) -> str:
    return f"{heading:<{_HEADING_WIDTH}}{money(usd):>{_MONEY_WIDTH}}  {text}"
