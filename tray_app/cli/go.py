"""`warmtray go`: brings up a session's pane, tab and window."""

import time

import click

from tray_app.cli.options import warn, with_paths
from tray_app.cli.sessions import named_or_most_pressing
from tray_app.present.actions import go_to
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.runtime.handlers import Context, Shortfall, carry_out
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState


@click.command()
@click.argument("session", required=False)
@with_paths
def go(paths: Paths, session: str | None) -> None:
    """Go to SESSION, or to the one that most needs you.

    If it cannot be reached, this says where it is, prints any command that opens it, and exits with 1.
    """
    now = time.time()
    engine = Engine.load(paths, now)
    engine.follow_dormant(session or "", now)
    view = engine.view(now)
    warn(view.problems)
    row = named_or_most_pressing(view, session)
    try:
        carry_out(go_to([row]), Context(paths, now, UserState(paths), view))
    except Shortfall as shortfall:
        warn([f"{shortfall.message.title}: {shortfall.message.body}"])
        if shortfall.command:
            click.echo(shortfall.command)
        raise SystemExit(1) from None
    click.echo(f"Went to {Card(row).heading}")
