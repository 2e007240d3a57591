"""`warmtray done`: silences one session until its next prompt."""

import os
import time

import click

from tray_app.cli.options import warn, with_paths
from tray_app.cli.sessions import named_or_most_pressing
from tray_app.present.actions import BringBack, Done
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.runtime.handlers import Context, carry_out
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState


@click.command()
@click.argument("session", required=False)
@click.option("--undo", is_flag=True, help="Bring SESSION back now.")
@with_paths
def done(paths: Paths, *, session: str | None, undo: bool) -> None:
    """Take SESSION out of the alerts, the icon and the total until its next prompt. This also ends its hold.

    With no SESSION it is the session that you are in, or else the one that most needs you.
    """
    name = os.environ.get("CLAUDE_CODE_SESSION_ID") if session is None else session
    if undo and name is None:
        raise click.UsageError("Give the SESSION to bring back.")
    now = time.time()
    view = Engine.load(paths, now).view(now)
    warn(view.problems)
    row = named_or_most_pressing(view, name)
    card = Card(row)
    if undo:
        carry_out(BringBack(row.session_id), Context(paths, now, UserState(paths), view))
        click.echo(f"{card.heading} is back.")
    else:
        carry_out(Done((row.session_id,)), Context(paths, now, UserState(paths), view))
        click.echo(f"Done with {card.heading} until its next prompt. To undo: warmtray done --undo {card.short_id}")
