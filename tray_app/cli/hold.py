"""`warmtray hold`: keeps sessions' caches warm until a time."""

import os
import re
import time
from datetime import datetime, timedelta

import click

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.cli.sessions import NoSuchSession, find_session, listing
from tray_app.core.plans import Plan
from tray_app.core.stops import StopReason
from tray_app.core.view import Row, View
from tray_app.host.git_roots import find_project
from tray_app.present import plan_wording, totals, wording
from tray_app.present.actions import KeepWarm, StopKeepingWarm
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.runtime.handlers import Context, carry_out, keep_warm
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState
lazy from tray_app.install import mod
lazy from tray_app.install.programs import client_version

_LONGEST_SECONDS = 24 * 3600
_LENGTH = re.compile(r"(?:(?P<hours>\d{1,6}(?:\.\d+)?)h)?(?:(?P<minutes>\d{1,6})m(?:in)?)?(?:(?P<seconds>\d{1,6})s)?")


@click.command()
@click.argument("session", required=False)
@click.option("--for", "length", metavar="2h", help="How long, such as 45m, 2h or 1h30m.")
@click.option("--until", metavar="14:00", help="Until this time of day.")
@click.option("--all", "every_session", is_flag=True, help="Every session that is worth keeping warm for that long.")
@click.option("--off", is_flag=True, help="End the hold; with no SESSION, every hold.")
@with_paths
def hold(
    paths: Paths, *, session: str | None, length: str | None, until: str | None, every_session: bool, off: bool
) -> None:
    """Keep a session's cache warm while you are away. Exits with 1 if it cannot.

    Each ping is a real request that costs money or counts against your plan. Your next prompt ends the hold.
    With no SESSION it is the session that you are in, or else the only warm one of this project, or of all.
    """
    if [length is not None, until is not None, off].count(True) != 1:
        raise click.UsageError("Give one of --for, --until and --off.")
    if session and every_session:
        raise click.UsageError("Give a SESSION or --all, and not both.")
    now = time.time()
    if off:
        _end(paths, session, now)
        return

    seconds = _seconds(length) if length is not None else _next_time(until or "", now) - now
    view = _read_view(paths, now, hidden_too=True)
    rows = view.holdable if every_session else [_find(view, session)]
    action = KeepWarm(tuple(row.session_id for row in rows), seconds, as_far_as_possible=not every_session)
    plan = keep_warm(action, Context(paths, now, UserState(paths), view))
    if every_session:
        _show_all(plan, _advice(paths, plan))
    else:
        _show_one(plan, _advice(paths, plan))
    for line in totals.limits_beside_an_offer(rows, view, now):
        click.echo(line)


def _read_view(paths: Paths, now: float, *, hidden_too: bool) -> View:
    view = Engine.load(paths, now, hidden_too=hidden_too).view(now)
    warn(view.problems)
    return view


def _end(paths: Paths, name: str | None, now: float) -> None:
    view = _read_view(paths, now, hidden_too=bool(name))
    ended = list(UserState(paths).holds.value.sessions)
    if name:
        named = _find(view, name).session_id
        ended = [session_id for session_id in ended if session_id == named]
    carry_out(StopKeepingWarm(tuple(ended)), Context(paths, now, UserState(paths)))
    if view.settings.hold_for_subagents:
        warn(["hold_for_subagents is on in the config, so a session is still held while its sub-agents run."])
    if name:
        click.echo("The hold has ended." if ended else "It was not held.")
    else:
        click.echo("Every hold has ended." if ended else "Nothing is held.")


def _show_one(plan: Plan, advice: str) -> None:
    now = plan.hold.since
    (one,) = plan.kept or plan.left_out
    name = Card(one.row).name
    if not plan.kept:
        raise click.ClickException(f"{name} cannot be kept warm: {plan_wording.shortfall(one, now)}. {advice}".strip())
    ends = wording.time_and_day(one.decision.warm_until or plan.hold.until, now)
    click.echo(f"Keeping {name} warm until {ends}: {plan_wording.cost(one)}. Your next prompt ends this.")
    if one.decision.reason:
        warn([f"{plan_wording.shortfall(one, now)}."])


def _show_all(plan: Plan, advice: str) -> None:
    if not (plan.kept or plan.already_held or plan.left_out):
        raise click.ClickException("No session is warm.")
    ends = wording.time_and_day(plan.hold.until, plan.hold.since)
    if kept := plan_wording.kept_lines(plan):
        heading = f"Keeping {wording.plural(len(kept), 'session')} warm until {ends}{plan_wording.estimate(plan)}:"
        click.echo("\n  ".join([heading, *kept]))
    if plan.left_out:
        click.echo("\n  ".join(["Left out:", *plan_wording.left_out_lines(plan)]))
    if advice:
        click.echo(advice)
    if not kept:
        raise click.ClickException(f"No session can be kept warm until {ends}.")
    click.echo(f"{plan_wording.worst_case(plan)} Your next prompt in a session ends its hold.")


def _advice(paths: Paths, plan: Plan) -> str:
    """What to do, if a session was left out for want of the mod or of its veto."""
    reasons = {one.decision.reason for one in plan.left_out}
    if reasons.isdisjoint((StopReason.NO_MOD, StopReason.SUMMARY)):
        return ""
    if StopReason.NO_MOD not in reasons:
        return mod.SUMMARY_ADVICE
    client = client_version()
    for folder in paths.present_dirs():
        if obstacle := mod.why_it_cannot_load(folder, client):
            cause, remedy = obstacle
            return f"The mod cannot load, because {cause}. {remedy}"
    return f"To load the mod in a session: {mod.RELOAD_ADVICE}"


def _find(view: View, name: str | None) -> Row:
    try:
        return find_session(view.rows, name) if name else _session_here(view)
    except NoSuchSession as error:
        raise Refusal(str(error)) from None


def _session_here(view: View) -> Row:
    if session_id := os.environ.get("CLAUDE_CODE_SESSION_ID"):
        return find_session(view.rows, session_id)
    warm = view.holdable
    root = find_project(os.getcwd()).root
    matches = [row for row in warm if row.project.root == root] or warm
    if not matches:
        raise click.ClickException("No session is warm.")
    if len(matches) > 1:
        raise click.ClickException(f"Several sessions are warm. Name one, or hold them with --all:{listing(warm)}")
    return matches[0]


def _seconds(text: str) -> float:
    found = _LENGTH.fullmatch(text.lower().replace(" ", ""))
    amounts = found.groupdict(default="0") if found else {}
    seconds = timedelta(**{unit: float(amount) for unit, amount in amounts.items()}).total_seconds()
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
