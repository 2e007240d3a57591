"""The report as one HTML file, with its style, script and data inside it and nothing to fetch."""

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from datetime import date

import jinja2

from tray_app.audit import sentences
from tray_app.audit.findings import Finding
from tray_app.audit.index import Index
from tray_app.audit.page_data import page_data, timeline_rows
from tray_app.audit.period import Period
from tray_app.audit.report import Report
from tray_app.audit.run import Audit
from tray_app.audit.text import render_text
from tray_app.audit.timelines import Timelines, share_out
from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled
from tray_app.present.wording import plural

# They become one script, in this order.
_SCRIPTS = ("format", "data", "dom", "table", "chart", "overview", "background", "timeline", "main")
_MOST_DATA_BYTES = 4_500_000
_BYTES_FOR_A_STRETCH = 30  # a generous average


def write_page(audit: Audit, period: Period, project: str | None, path: str) -> Report:
    """Runs the audit, and returns the report that the page shows."""

    def finish(report: Report, findings: Sequence[Finding], index: Index) -> tuple[Report, str]:
        return report, render_page(report, findings, Timelines(findings, index.record, audit.prices))

    report, page = audit.run(period, project, finish)
    content = page.encode("utf-8", "replace")
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which cannot be replaced
        with open(path, "wb") as file:
            file.write(content)
    else:
        write_atomic(path, content)
    return report


def render_page(report: Report, findings: Sequence[Finding], timelines: Timelines) -> str:
    data = page_data(report, findings)
    room = max(0, _MOST_DATA_BYTES - len(_embedded(data))) // _BYTES_FOR_A_STRETCH
    shares = share_out(room, report.by_session)
    stretches = [timelines.of_session(one.session_id, shares[one.session_id]) for one in report.by_session]
    data["starts"] = [int(of_session[0].started_at) for of_session in stretches]
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(_asset("page.html.j2")).render(
        report=report,
        sentences=sentences,
        plural=plural,
        write_day=_written_day,
        sessions={session.session_id: session for session in report.by_session},
        plain_text=render_text(report),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_embedded(data),
        timelines=_embedded([timeline_rows(of_session) for of_session in stretches]),
    )


def _written_day(day: str) -> str:
    """Such as "8 Dec 2026", as the script writes days."""
    return f"{date.fromisoformat(day):%d %b %Y}".lstrip("0")


def _asset(name: str) -> str:
    with open(bundled("assets", "report", name), encoding="utf-8") as file:
        return file.read()


def _embedded(value: object) -> str:
    """JSON in which no name can end the element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
