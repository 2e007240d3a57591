"""The report as one HTML file, with no script and nothing to fetch."""

from datetime import date, timedelta

import jinja2

from tray_app.audit import text
from tray_app.audit.report import Json
from tray_app.files.bundled import bundled
from tray_app.present import wording

_MOST_DAYS = 120


def render_page(report: Json) -> str:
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
        report,
        period=text.period(report),
        days=_every_day(report),
        notes=[*text.caveats(report), wording.LIST_PRICE_NOTE],
        ttl_verdicts=text.ttl_verdicts(report),
        why_no_advice=text.why_no_advice(report),
    )


def _every_day(report: Json) -> list[tuple[str, float]]:
    """The latest days' losses, quiet days included, so that the chart's axis is even."""
    partly_deleted = {row["day"] for row in report["partly_deleted_days"]}
    whole = (row for row in report["by_day"] if row["day"] not in partly_deleted)
    lost: dict[str, float] = {}
    for row in (*report["logged_days"], *report["partly_deleted_days"], *whole):
        lost[row["day"]] = lost.get(row["day"], 0) + (row.get("lost_usd") or 0)
    if not lost:
        return []
    first, last = date.fromisoformat(min(lost)), date.fromisoformat(max(lost))
    days = (str(last - timedelta(back)) for back in reversed(range(min((last - first).days + 1, _MOST_DAYS))))
    return [(day, lost.get(day, 0)) for day in days]
