"""Carries out actions, for the menu, notifications' buttons and the command line alike.

A handler may be slow, so the tray runs it on a worker. It changes files and never the engine, which reads them back.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tray_app.core.holding import Hold
from tray_app.core.plans import Plan, plan_away, plan_one
from tray_app.core.view import View
from tray_app.host.children import open_file
from tray_app.present import actions
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

if TYPE_CHECKING:
    from tray_app.runtime.alerter import Alerter
    from tray_app.runtime.auditor import Auditor


class Context(Struct, frozen=True):
    """What a handler has to work with. A command has no alerter or auditor, and only some need a view."""

    paths: Paths
    now: float
    view: View | None = None
    alerter: "Alerter | None" = None
    auditor: "Auditor | None" = None


def carry_out(action: actions.Action, context: Context) -> None:
    """Raises OSError or FileProblem, with a message for the user."""
    _HANDLERS[type(action)](action, context)


def keep_warm(action: actions.KeepWarm, context: Context) -> Plan:
    """Returns the plan that it has started, for `warmtray hold` to print."""
    view = context.view
    assert view
    wanted = set(action.session_ids)
    rows = [row for row in view.rows if row.session_id in wanted]
    if action.offered_at is not None:
        rows = [row for row in rows if row.active_at is None or row.active_at <= action.offered_at]
    hold = Hold(context.now, context.now + action.seconds)
    plan = plan_one(rows[0], view, hold) if action.as_far_as_possible else plan_away(rows, view, hold)
    if plan.kept:
        UserState(context.paths).start_holds(plan)
    return plan


def _stop_keeping_warm(action: actions.StopKeepingWarm, context: Context) -> None:
    UserState(context.paths).end_holds(action.session_ids, context.now)


def _mute(action: actions.Mute, context: Context) -> None:
    UserState(context.paths).set_muted(action.project, muted=action.muted)


def _snooze(action: actions.Snooze, context: Context) -> None:
    UserState(context.paths).snooze(until=context.now + action.seconds)


def _end_snooze(action: actions.EndSnooze, context: Context) -> None:
    UserState(context.paths).snooze(until=int(context.now))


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


# Quit has none: it ends the loop that would hand it on.
_HANDLERS: dict[type[actions.Action], Callable[[Any, Context], object]] = {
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
