"""`warmtray check`: whether a session is warm, as an exit code."""

import time

import click

from tray_app.cli.options import warn, with_paths
from tray_app.cli.sessions import NoSuchSession, find_session
from tray_app.core.cache_status import State
from tray_app.present import cards
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths

_NOT_WARM, _UNKNOWN = 1, 3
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

    SESSION is an id, the start of one, or the name of a session or its project.
    """
    now = time.time()
    deadline, engine, polls = now + wait, Engine.load(paths, now), 0
    warn(engine.view(now).problems)
    engine.tracker.follow_dormant(session, now)
    while True:
        try:
            row = find_session(engine.view(now).rows, session)
        except NoSuchSession as error:
            if error.ambiguous or not now < deadline:
                click.echo(error, err=True)
                raise SystemExit(_UNKNOWN) from None
        else:
            if row.cache.state is State.WARM or not now < deadline:
                click.echo(f"{row.cache.state}: {cards.line(row, now)}")
                raise SystemExit(0 if row.cache.state is State.WARM else _NOT_WARM)
        time.sleep(_POLL_SECONDS)
        now, polls = time.time(), polls + 1
        engine.scan(now, every_transcript=polls % _POLLS_PER_RESCAN == 0)
        engine.tracker.check_processes()
