"""What a notification's buttons and the menu offer to do about sessions."""

from collections.abc import Sequence

from msgspec.structs import replace

from tray_app.core.holding import Hold
from tray_app.core.plans import Plan, plan_away
from tray_app.core.view import Row, View
from tray_app.present import plan_wording, wording
from tray_app.present.actions import KeepWarm, Mute, Snooze
from tray_app.present.messages import Button

_BUTTON_SECONDS = 3600


def buttons(rows: Sequence[Row], view: View, now: float) -> tuple[Button, ...]:
    projects = {row.project for row in rows}
    quiet = ("Snooze for 1 h", Snooze(3600)) if len(projects) > 1 else ("Mute project", Mute(projects.pop(), True))
    plan = plan_away(rows, view, Hold(now, now + _BUTTON_SECONDS))
    if not plan.kept:
        return (quiet,)
    label, command = keep_warm(plan)
    return (label, replace(command, offered_at=now)), quiet


def keep_warm(plan: Plan) -> tuple[str, KeepWarm]:
    """Such as "Keep 2 of 3 sessions warm for 1 h, about $0.12", with the command that does it."""
    seconds = round(plan.hold.until - plan.hold.since)
    words = ["Keep", "warm for", wording.duration(seconds)]
    if len(plan.kept) + len(plan.left_out) > 1:
        words.insert(1, plan_wording.how_many(plan))
    command = KeepWarm(tuple(one.row.session_id for one in plan.kept), seconds)
    return " ".join(words) + plan_wording.estimate(plan), command
