"""`warmtray hold`: keeps a session's cache warm until a time."""

import os
import re
import time
from datetime import date, datetime, timedelta

import click

from tray_app.app.engine import Engine
from tray_app.cli.options import Refusal, warn, with_places
from tray_app.cli.sessions import NoSuchSession, find_session, listing
from tray_app.core import warming, wording
from tray_app.core.holding import hold_limits
from tray_app.core.view import Row, View
from tray_app.install import entries
from tray_app.install.settings_file import SettingsFile
from tray_app.system.places import Places
from tray_app.system.roots import find_project
from tray_app.system.stores import Stores

_LONGEST_SECONDS = 24 * 3600


@click.command()
@click.argument("session", required=False)
@click.option("--for", "length", metavar="2h", help="How long, such as 45m, 2h or 1h30m.")
@click.option("--until", metavar="14:00", help="Until this time of day.")
@click.option("--off", is_flag=True, help="End the hold; with no SESSION, every hold.")
@with_places
def hold(places: Places, session: str | None, length: str | None, until: str | None, off: bool) -> None:
    """Keep a session's cache warm while you are away.

    Each ping is a real request that costs money or counts against your plan. Your next prompt ends the hold.
    With no SESSION it is the session that you are in, or else the only warm one of this project, or of all.
    """
    if (length is not None) + (until is not None) + off != 1:
        raise click.UsageError("Give one of --for, --until and --off.")
    now, stores = time.time(), Stores(places)
    deadline = now if off else now + _seconds(length) if length is not None else _next_time(until or "", now)
    engine = Engine.load(places, now, hidden_too=bool(session) or not off)
    view = engine.view(now)
    warn(view.problems)
    if off:
        named = _find(view, session).session_id if session else None
        ended = [one for one in stores.holds.value.sessions if named in (None, one)]
        stores.hold(ended, now, now)
        if view.settings.hold_for_subagents:
            warn(["hold_for_subagents is on in the config, so a session is still held while its sub-agents run."])
        if session:
            return click.echo("The hold has ended." if ended else "It was not held.")
        return click.echo("Every hold has ended." if ended else "Nothing is held.")
    row = _find(view, session)
    name = f"{wording.plain(row.project.name)} ({row.session_id[:8]})"
    has_hook = any(entries.installed(SettingsFile(folder).read(), entries.WAITER) for folder in engine.claude_dirs)
    if row.headless and not row.holdable_until:
        raise click.ClickException(f"{name} is a scripted run, where no hook waits. `warmtray run` can hold one.")
    if not (row.holdable_until or has_hook):
        raise click.ClickException("Holding needs a hook. Run `warmtray install --hold`, then finish one turn.")
    if row.clock.reason and not row.in_flight:
        raise click.ClickException(f"{name} is not warm: {wording.REASONS[row.clock.reason]}.")
    if obstacle := engine.stored(now).obstacle:
        raise click.ClickException(f"{name} cannot be kept warm: {obstacle}.")
    stores.hold([row.session_id], now, deadline)
    ends_at, why = deadline, None
    if row.cache:
        ends_at, why = warming.reach(row.cache, stores.ledger.value, row.session_id, hold_limits(view.settings), now)
        ends_at = min(ends_at, deadline)
    estimate = wording.hold_estimate([row], ends_at)
    plan = f"{name} warm until {_when(ends_at)}{estimate and estimate + ' in pings'}. Your next prompt ends this."
    click.echo(f"Keeping {plan}" if row.holdable_until or row.mid_turn else f"Asked to keep {plan}")
    if ends_at < deadline:
        warn([f"it cannot last until {_when(deadline)}, because by then {why}."])
    if not row.holdable_until:
        advice = "" if row.mid_turn else " If that takes a prompt from you, ask again afterwards."
        warn([f"no hook is waiting yet, so pings can begin only once this session finishes a turn.{advice}"])
    return None


def _when(at: float) -> str:
    return wording.time_of_day(at) + ("" if date.fromtimestamp(at) == date.today() else " tomorrow")


def _find(view: View, name: str | None) -> Row:
    try:
        return find_session(view.rows, name) if name else _session_here(view)
    except NoSuchSession as error:
        raise Refusal(str(error)) from None


def _session_here(view: View) -> Row:
    if session_id := os.environ.get("CLAUDE_CODE_SESSION_ID"):
        return find_session(view.rows, session_id)
    warm, root = view.at_risk, find_project(os.getcwd()).root
    matches = [row for row in warm if row.project.root == root] or warm
    if len(matches) != 1:
        raise Refusal(f"Several sessions are warm. Name one:{listing(matches)}" if matches else "No session is warm.")
    return matches[0]


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(?:([\d]+(?:\.\d+)?)h)?(?:(\d+)m(?:in)?)?(?:(\d+)s)?", text.lower().replace(" ", ""))
    seconds = (
        sum(float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True)) if found else 0
    )
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise click.BadParameter("give a length such as 45m, 2h or 1h30m, of at most 24h.", param_hint="--for")
    return seconds


def _next_time(text: str, now: float) -> float:
    for form in ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"):
        try:
            of_day = datetime.strptime(text.replace(" ", ""), form).time()
        except ValueError:
            continue
        today = datetime.combine(datetime.fromtimestamp(now).date(), of_day)
        if now - 3600 < today.timestamp() <= now:
            raise click.BadParameter(f"{text} has just passed. For tomorrow, use --for.", param_hint="--until")
        return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
    raise click.BadParameter("give a time of day such as 14:00 or 2pm.", param_hint="--until")
