"""`warmtray report`: what lost caches cost."""

import gc
import json
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta

import click

from tray_app.audit.analysis import midnight
from tray_app.audit.daily import log_finished_days, remembered
from tray_app.audit.index import Index, with_index
from tray_app.audit.report import Findings, Json, build_report
from tray_app.cli.options import warn, with_paths
from tray_app.core.projects import Project
from tray_app.files.atomic import write_atomic
from tray_app.host.git_roots import find_project
from tray_app.storage.config import Config
from tray_app.storage.names import DAILY_LOG
from tray_app.storage.paths import Paths, absolute
from tray_app.storage.user_state import Today, UserState

_DEFAULT_DAYS = 30
_LONG_RUN_BYTES = 200 * 2**20


@click.command()
@click.option("--since", metavar="X", help="A day (2027-01-31, today, yesterday), a time, or 7d, 12h or 2w ago.")
@click.option("--until", metavar="X", help="The same forms. A day is included.")
@click.option("--all", "everything", is_flag=True, help="The whole history, not only the last 30 days.")
@click.option("--project", metavar="P", help="Only this project, by name or path.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--html", "page", type=click.Path(dir_okay=False), help="Write a page with charts to this file.")
@click.option("--background", is_flag=True, hidden=True)  # for the tray: today's loss and the daily log
@with_paths
def report(
    paths: Paths,
    since: str | None,
    until: str | None,
    everything: bool,
    project: str | None,
    as_json: bool,
    page: str | None,
    background: bool,
) -> None:
    """Audit all transcripts: what lost caches cost, who caused it, and what to change."""
    gc.disable()  # it makes a great many objects and no cycles
    today = date.today()
    if background and hasattr(os, "nice"):
        os.nice(10)
    start, end = _window("today" if background else since, until, everything, today)
    config, user_state = Config(paths.config), UserState(paths)
    warn([*config.problems, *filter(None, [user_state.ledger.problem])])
    folders, log = paths.all_claude_dirs(config.settings.claude_dirs), paths.state(DAILY_LOG)

    for folder in paths.claude_dirs if paths.has_explicit_dirs else ():
        if os.path.isdir(folder) and not os.path.isdir(os.path.join(folder, "projects")):
            warn([f"{folder} has no projects folder. Transcripts are read from projects/NAME/ inside it."])

    def audit(index: Index) -> Json:
        findings = Findings(index, folders, start, end, _only(project))
        if project and not findings.parts and (names := sorted(findings.other_projects)):
            warn([f"no project in this period is called {project}. There are: {', '.join(names)}"])
        result = build_report(findings, None if project else user_state.ledger.value.days)
        result |= {"logged_days": [], "partly_deleted_days": []}
        try:
            days = log_finished_days(log, folders, index, today, corrects=config.is_applied)
            result |= {} if project else remembered(days, folders, result["by_day"], start, end)
        except OSError as error:
            warn([f"cannot keep the daily log: {error}"])
        return result

    result, warning = with_index(paths, config, _progress, audit)
    warn(filter(None, [warning]))
    if background:
        return user_state.today.update(lambda _: Today(today.isoformat(), result["expiries"]["cost_usd"]))
    if page:
        from tray_app.audit.page import render_page

        page, content = os.path.expanduser(page), render_page(result).encode("utf-8", "replace")
        if os.path.exists(page) and not os.path.isfile(page):  # such as /dev/stdout
            with open(page, "wb") as file:
                file.write(content)
        else:
            write_atomic(page, content)
        click.echo(f"Wrote {page}", err=True)
    if as_json:
        click.echo(json.dumps(result))
    elif not page:
        from tray_app.audit.text import render_text

        click.echo(render_text(result))
    return None


def _only(project: str | None) -> Callable[[Project], bool] | None:
    if not project:
        return None
    root = find_project(absolute(project)).root if re.search(r"[\\/]|^[.~]+$", project) else None
    return lambda found: project in (found.name, found.root) or root in (found.root, *found.parents)


def _window(since: str | None, until: str | None, everything: bool, today: date) -> tuple[float, float]:
    if everything and since:
        raise click.UsageError("Give --all or --since, not both.")
    end = _instant(until, today, "--until") if until else math.inf
    last_day = date.fromtimestamp(end - 1) if until else today
    start = _instant(since, today, "--since") if since else midnight(last_day - timedelta(_DEFAULT_DAYS - 1))
    if start >= end:
        raise click.UsageError("--since must come before --until.")
    return 0 if everything else start, end


def _instant(text: str, today: date, option: str) -> float:
    named = {"today": today, "yesterday": today - timedelta(1)}.get(text.lower())
    try:
        if ago := re.fullmatch(r"(\d{1,5}) ?([hdw])", text):
            return max(86400, time.time() - int(ago[1]) * {"h": 3600, "d": 86400, "w": 7 * 86400}[ago[2]])
        if not named and not "1971" <= text[:4] < "2200":
            raise ValueError
        if named or len(text) <= 10:
            return midnight((named or date.fromisoformat(text)) + timedelta(option == "--until"))
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        hint = "give a day such as 2027-01-31, a time such as 2027-01-31T14:00, today, yesterday, 12h, 7d or 2w."
        raise click.BadParameter(hint, param_hint=option) from None


@contextmanager
def _progress(total_bytes: int) -> Iterator[Callable[[int], None]]:
    if total_bytes < _LONG_RUN_BYTES or not sys.stderr.isatty():
        yield lambda _: None
        return
    step = total_bytes // 100
    with click.progressbar(length=total_bytes, label="Reading", file=sys.stderr, update_min_steps=step) as bar:
        yield bar.update
