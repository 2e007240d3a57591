"""Carries out actions, for the menu, notifications' buttons and the command line alike.

A handler may be slow, so the tray runs it on a worker. It changes files and never the engine, which reads them back.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from tray_app.claude.opening import opening_command
from tray_app.core.events import Activity
from tray_app.core.holding import Hold
from tray_app.core.instants import is_after
from tray_app.core.plans import Plan, plan_away, plan_one
from tray_app.core.view import Row, View, by_need
from tray_app.host.children import open_file
from tray_app.present import actions
from tray_app.present.cards import Card
from tray_app.present.messages import Message
from tray_app.present.wording import sanitise_line
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState
lazy from tray_app.jump.clipboard import copy
lazy from tray_app.jump.go import go_to
lazy from tray_app.runtime.alerter import Alerter
lazy from tray_app.runtime.auditor import Auditor


class Context(Struct, frozen=True):
    """What a handler has to work with. A command has no alerter or auditor, and only some need a view."""

    paths: Paths
    now: float
    user_state: UserState
    view: View | None = None
    alerter: Alerter | None = None
    auditor: Auditor | None = None


class Shortfall(Exception):
    """An action could not be done in full. `command`, if there is one, would do the rest."""

    def __init__(self, message: Message, command: str | None = None) -> None:
        self.message = message
        self.command = command


def carry_out(action: actions.Action, context: Context) -> None:
    """Raises Shortfall, OSError or FileProblem, each with a message for the user."""
    _HANDLERS[type(action)](action, context)


def _go_to(action: actions.GoTo, context: Context) -> None:
    rows = _rows(action.session_ids, context)
    if not rows:
        raise Shortfall(Message("That session is no longer listed", "`warmtray status --all` shows the last day's."))
    # A notification that names several stays while any of them still needs the person.
    row = by_need([row for row in rows if row.audible and not row.in_flight] or rows)[0]
    heading = Card(row).heading
    if row.job_id or row.live_pid is None:
        command = _opening_command(row, context)
        raise Shortfall(Message(heading, _why_no_window(row)), command)
    arrival = go_to(row.live_pid, row.name)
    if not arrival.reached:
        raise Shortfall(Message(heading, sanitise_line(arrival.whereabouts, 300)), arrival.command)


def _why_no_window(row: Row) -> str:
    if row.job_id:
        return "It runs in the background."
    if row.activity is Activity.ENDED:
        return "It has been closed."
    return "No process of it is known on this machine: it may be closed, or in a container or WSL."


def _copy_opening_command(action: actions.CopyOpeningCommand, context: Context) -> None:
    for row in _rows([action.session_id], context):
        _copy(actions.Copy(_opening_command(row, context)), context)


def _opening_command(row: Row, context: Context) -> str:
    assert context.view
    claude_dirs = context.paths.all_claude_dirs(context.view.settings.claude_dirs)
    return opening_command(row.session_id, job_id=row.job_id, cwd=row.cwd, claude_dirs=claude_dirs)


def _copy(action: actions.Copy, context: Context) -> None:
    if not copy(action.text):
        raise Shortfall(Message("The clipboard could not be reached", sanitise_line(action.text, 500)))


def _done(action: actions.Done, context: Context) -> None:
    session_ids = [row.session_id for row in _rows(action.session_ids, context, offered_at=action.offered_at)]
    context.user_state.set_dismissed(session_ids, context.now, dismissed=True)
    context.user_state.end_holds(session_ids, context.now)


def _bring_back(action: actions.BringBack, context: Context) -> None:
    context.user_state.set_dismissed([action.session_id], context.now, dismissed=False)


def keep_warm(action: actions.KeepWarm, context: Context) -> Plan:
    """Returns the plan that it has started, for `warmtray hold` to print."""
    view = context.view
    assert view
    rows = _rows(action.session_ids, context, offered_at=action.offered_at)
    hold = Hold(context.now, context.now + action.seconds)
    plan = plan_one(rows[0], view, hold) if action.as_far_as_possible else plan_away(rows, view, hold)
    if plan.kept:
        context.user_state.start_holds(plan)
    return plan


def _stop_keeping_warm(action: actions.StopKeepingWarm, context: Context) -> None:
    context.user_state.end_holds(action.session_ids, context.now)


def _mute(action: actions.Mute, context: Context) -> None:
    context.user_state.set_muted(action.project, muted=action.muted)


def _snooze(action: actions.Snooze, context: Context) -> None:
    context.user_state.snooze(until=context.now + action.seconds)


def _end_snooze(action: actions.EndSnooze, context: Context) -> None:
    context.user_state.snooze(until=int(context.now))


def _configure(action: actions.Configure, context: Context) -> None:
    Config(context.paths.config).set(**{action.key: action.value})


def _open_config(action: actions.OpenConfig, context: Context) -> None:
    Config(context.paths.config).create()
    open_file(context.paths.config, as_text=True)


def _open_report(action: actions.OpenReport, context: Context) -> None:
    assert context.auditor
    context.auditor.open_report()


def _send_test_alert(action: actions.SendTestAlert, context: Context) -> None:
    assert context.alerter and context.view
    context.alerter.test(context.view)


def _rows(session_ids: Iterable[str], context: Context, *, offered_at: float | None = None) -> list[Row]:
    """The sessions, soonest first. With `offered_at`, only those that have not worked since."""
    assert context.view
    wanted = set(session_ids)
    rows = [row for row in context.view.rows if row.session_id in wanted]
    return [row for row in rows if offered_at is None or not is_after(row.active_at, offered_at)]


# Quit has none: it ends the loop that would hand it on.
_HANDLERS: dict[type[actions.Action], Callable[[Any, Context], object]] = {
    actions.GoTo: _go_to,
    actions.CopyOpeningCommand: _copy_opening_command,
    actions.Copy: _copy,
    actions.Done: _done,
    actions.BringBack: _bring_back,
    actions.KeepWarm: keep_warm,
    actions.StopKeepingWarm: _stop_keeping_warm,
    actions.Mute: _mute,
    actions.Snooze: _snooze,
    actions.EndSnooze: _end_snooze,
    actions.Configure: _configure,
    actions.OpenConfig: _open_config,
    actions.OpenReport: _open_report,
    actions.SendTestAlert: _send_test_alert,
}
