"""`warmtray check`: whether a session is warm, as an exit code."""

import time

import click

from tray_app.cli.options import warn, with_paths
from tray_app.cli.sessions import NoSuchSession, find_session
from tray_app.core.cache_status import State
from tray_app.core.view import View
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths

_NOT_WARM = 1
_UNKNOWN = 3
_POLL_SECONDS = 0.2
_POLLS_PER_RESCAN = 10


@click.command()
@click.argument("session")
@click.option(
    "--wait", type=click.FloatRange(0, 7 * 86400), default=0, metavar="SECONDS", help="Wait for it to be warm."
)
@with_paths
def check(paths: Paths, session: str, wait: float) -> None:
    """Exit with 0 if SESSION is warm, 1 if cold or doubtful, 3 if unknown or ambiguous.

    SESSION is an id or its start, a project, or a unique part of a title, branch or worktree.
    """
    now = time.time()
    deadline = now + wait
    engine = Engine.load(paths, now)
    warn(engine.view(now).problems)
    engine.follow_dormant(session, now)
    polls = 0
    while now < deadline and _is_worth_waiting(engine.view(now), session):
        time.sleep(_POLL_SECONDS)
        now = time.time()
        polls += 1
        engine.scan(now, every_transcript=polls % _POLLS_PER_RESCAN == 0)
        engine.check_processes()

    try:
        row = find_session(engine.view(now).rows, session)
    except NoSuchSession as error:
        click.echo(error, err=True)
        raise SystemExit(_UNKNOWN) from None
    click.echo(f"{row.cache.state}: {Card(row).line(now)}")
    if row.cache.state is not State.WARM:
        raise SystemExit(_NOT_WARM)


def _is_worth_waiting(view: View, name: str) -> bool:
    """A session can still appear or become warm, but an ambiguous name stays so."""
    try:
        return find_session(view.rows, name).cache.state is not State.WARM
    except NoSuchSession as error:
        return not error.ambiguous
