"""`warmtray report`: what lost caches cost."""

import gc
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta

import click

from tray_app.audit.index import Options
from tray_app.audit.period import BELIEVABLE_YEARS, Period, usual_start
from tray_app.audit.report import Report, to_json
from tray_app.audit.run import Audit
from tray_app.audit.scope import UnknownProject
from tray_app.cli.options import warn, with_paths
from tray_app.storage.paths import Paths
lazy from tray_app.audit.page import write_page
lazy from tray_app.audit.text import render_text

_LONG_RUN_BYTES = 200 * 2**20  # a shorter run shows no progress bar
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # a report makes many objects, and hardly any cycles
_UNIT_SECONDS = {"h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
_EARLIEST_INSTANT = 24 * 3600  # Windows has no local time before 1970
_FORMS = "give a day such as 2027-01-31, a time such as 2027-01-31T14:00, today, yesterday, 12h, 7d or 2w."


@click.command()
@click.option("--since", metavar="X", help="A day (2027-01-31, today, yesterday), a time, or 7d, 12h or 2w ago.")
@click.option("--until", metavar="X", help="The same forms. A day is included.")
@click.option("--all", "everything", is_flag=True, help="The whole history, not only the last 30 days.")
@click.option("--project", metavar="P", help="Only this project, by its label, name or path.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--html", "page", type=click.Path(dir_okay=False), help="Write a page with charts to this file.")
@with_paths
def report(  # noqa: PLR0913, RUF100
    paths: Paths,
    *,
    since: str | None,
    until: str | None,
    everything: bool,
    project: str | None,
    as_json: bool,
    page: str | None,
) -> None:
    """Audit all transcripts: what lost caches cost, who caused it, and what to change."""
    gc.freeze()  # what has been imported is here to stay, so the collector need not search it
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    period = _period(since, until, everything=everything)
    audit = Audit(paths, Options(cores=os.cpu_count() or 1, progress=_progress_bar), warn)
    try:
        result = _write_page(audit, period, project, page) if page else audit.report(period, project)
    except UnknownProject as error:
        raise click.BadParameter(str(error), param_hint="--project") from None
    if as_json:
        click.echo(to_json(result))
    elif not page:
        click.echo(render_text(result))


def _write_page(audit: Audit, period: Period, project: str | None, page: str) -> Report:
    path = os.path.expanduser(page)
    result = write_page(audit, period, project, path)
    click.echo(f"Wrote {path}", err=True)
    return result


def _period(since: str | None, until: str | None, *, everything: bool) -> Period:
    if everything and since:
        raise click.UsageError("Give --all or --since, not both.")
    end = _moment(until, "--until").until if until else math.inf
    if everything:
        return Period(until=end)
    last_day = date.fromtimestamp(end - 1) if until else date.today()
    start = _moment(since, "--since").since if since else usual_start(last_day)
    if start >= end:
        raise click.UsageError("--since must come before --until.")
    return Period(start, end)


def _moment(text: str, option: str) -> Period:
    """What an option's value names: a whole day, or an instant as a period of no length."""
    try:
        if day := _day(text):
            return Period.of_day(day.isoformat())
        instant = _instant(text)
    except ValueError, OverflowError, OSError:
        raise click.BadParameter(_FORMS, param_hint=option) from None
    return Period(instant, instant)


def _day(text: str) -> date | None:
    if text.lower() == "today":
        return date.today()
    if text.lower() == "yesterday":
        return date.today() - timedelta(days=1)
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return None
    _check_year(day)
    return day


def _instant(text: str) -> float:
    if age := re.fullmatch(r"(?P<number>\d{1,5}) ?(?P<unit>[hdw])", text):
        age_seconds = int(age["number"]) * _UNIT_SECONDS[age["unit"]]
        return max(_EARLIEST_INSTANT, time.time() - age_seconds)
    moment = datetime.fromisoformat(text)
    _check_year(moment)
    return moment.timestamp()


def _check_year(day: date) -> None:
    if day.year not in BELIEVABLE_YEARS:
        raise ValueError("the year is out of range")


@contextmanager
def _progress_bar(total_bytes: int) -> Iterator[Callable[[int], None]]:
    if total_bytes < _LONG_RUN_BYTES or not sys.stderr.isatty():
        yield lambda done_bytes: None
        return
    one_percent = total_bytes // 100
    with click.progressbar(length=total_bytes, label="Reading", file=sys.stderr, update_min_steps=one_percent) as bar:
        yield bar.update
