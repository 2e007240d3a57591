"""The report as one HTML file, with no script and nothing to fetch."""

import os
from collections import defaultdict
from datetime import date, timedelta

import jinja2
from msgspec import Struct
from msgspec.structs import asdict

from tray_app.audit import text
from tray_app.audit.report import DayTotals, LoggedDay, Report
from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled
from tray_app.present import wording

_MOST_DAYS = 120


class _DayBar(Struct):
    day: str
    lost_usd: float


def write_page(report: Report, path: str) -> None:
    content = render_page(report).encode("utf-8", "replace")
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which cannot be replaced
        with open(path, "wb") as file:
            file.write(content)
    else:
        write_atomic(path, content)


def render_page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("assets")), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        money=text.money,
        percent=text.percent,
        tokens=wording.tokens,
        duration=wording.duration,
        sanitise_line=wording.sanitise_line,
        plural=wording.plural,
        number="{:,}".format,
    )
    return environment.get_template("report.html.j2").render(
        **asdict(report),
        period=text.period(report),
        day_bars=_day_bars(report),
        notes=[*text.caveats(report), *text.price_notes(report)],
        ttl_verdicts=text.ttl_verdicts(report),
        why_no_advice=text.why_no_advice(report),
    )


def _day_bars(report: Report) -> list[_DayBar]:
    """The latest days' losses, quiet days included, so that the chart's axis is even."""
    losses = _losses_by_day(report)
    if not losses:
        return []
    last = date.fromisoformat(max(losses))
    first = max(date.fromisoformat(min(losses)), last - timedelta(days=_MOST_DAYS - 1))
    days = [(first + timedelta(days=number)).isoformat() for number in range((last - first).days + 1)]
    return [_DayBar(day, losses.get(day, 0)) for day in days]


def _losses_by_day(report: Report) -> dict[str, float]:
    """From the daily log for the days that have lost transcripts, and from the transcripts for the rest."""
    partly_deleted = {line.day for line in report.partly_deleted_days}
    whole_days = [totals for totals in report.by_day if totals.day not in partly_deleted]
    rows: list[LoggedDay | DayTotals] = [*report.logged_days, *report.partly_deleted_days, *whole_days]
    losses: dict[str, float] = defaultdict(float)
    for row in rows:
        losses[row.day] += row.lost_usd or 0
    return losses
