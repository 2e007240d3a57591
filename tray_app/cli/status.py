"""`warmtray status`: the sessions, once."""

import shutil
import sys
import time

import click

from tray_app.cli.options import warn, with_paths
from tray_app.core.instants import is_after
from tray_app.core.view import HISTORY_SECONDS, Row, View
from tray_app.present import totals, wording
from tray_app.present.status_json import status_json
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths
from tray_app.terminal.table import Table, wants_colour


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--all", "hidden_too", is_flag=True, help="Add hidden sessions that are open, or were active in the last day."
)
@with_paths
def status(paths: Paths, *, as_json: bool, hidden_too: bool) -> None:
    """List the sessions, those that wait for you and the soonest expiry first."""
    now = time.time()
    engine = Engine.load(paths, now, hidden_too=hidden_too or not as_json)
    view = engine.view(now)
    warn(view.problems)
    rows = [row for row in view.rows if row.listed or (hidden_too and _is_recent_or_open(row, now))]
    if as_json:
        click.echo(status_json(rows, view.limits, now))
        return
    if rows:
        _print_table(rows, view, now)
    else:
        what = "sessions" if hidden_too else "warm sessions"
        click.echo(f"No {what} in {', '.join(engine.claude_dirs)}")
    for line in totals.limit_lines(view, now):
        click.echo(line)
    if view.snoozed_until:
        click.echo(f"Alerts are snoozed until {wording.time_of_day(view.snoozed_until)}.")
    left_out = [row for row in view.rows if row.attended and not row.listed and _is_recent_or_open(row, now)]
    if left_out and not hidden_too:
        click.echo(f"{wording.plural(len(left_out), 'expired session')} not shown: warmtray status --all")


def _is_recent_or_open(row: Row, now: float) -> bool:
    return row.live_pid is not None or is_after(row.active_at, now - HISTORY_SECONDS)


def _print_table(rows: list[Row], view: View, now: float) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    lines = Table(rows, now, colour=wants_colour(sys.stdout), width=width).lines(now)
    sentences = (f"{totals.total_at_risk(view.at_risk)}.", totals.dollars_note(rows))
    lines.append(" ".join(sentence for sentence in sentences if sentence))
    click.echo("\n".join(lines))
