"""What a user can ask for, and which of it is on offer for a session.

An action is a value that names its target and its outcome, so that a late click cannot mean something else.
A new one needs its class and its offer here, and its handler in `runtime/handlers.py`.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.events import Activity
from tray_app.core.holding import Hold
from tray_app.core.plans import Plan, plan_away
from tray_app.core.projects import Project
from tray_app.core.stops import StopReason
from tray_app.core.view import Row, View
from tray_app.present import plan_wording, totals, wording

HOLD_LENGTHS_SECONDS = (1800, 3600, 2 * 3600, 4 * 3600)
_BUTTON_SECONDS = 3600


class Action(Struct, frozen=True):
    """Something that a click or a command asks for."""


class GoTo(Action, frozen=True):
    """Brings up whichever of these sessions most needs the person."""

    session_ids: tuple[str, ...]


class Done(Action, frozen=True):
    """Takes sessions out of the alerts, the icon and the total until their next prompt, and ends their holds."""

    session_ids: tuple[str, ...]
    offered_at: float | None = None  # as for KeepWarm


class BringBack(Action, frozen=True):
    """Undoes Done."""

    session_id: str


class CopyOpeningCommand(Action, frozen=True):
    """Copies the command that opens a closed or background session."""

    session_id: str


class Copy(Action, frozen=True):
    """Puts text on the clipboard."""

    text: str


class Mute(Action, frozen=True):
    """Mutes a project, or unmutes it."""

    project: Project
    muted: bool


class Snooze(Action, frozen=True):
    """Silences every alert for a while."""

    seconds: float


class EndSnooze(Action, frozen=True):
    """Lets the alerts come back now."""


class KeepWarm(Action, frozen=True):
    """Holds those of the sessions that can last the whole time."""

    session_ids: tuple[str, ...]
    seconds: float
    as_far_as_possible: bool = False  # holds a single session even if its limits end the hold sooner
    # A notification's button stays on the screen, so it leaves out the sessions that have worked since it appeared.
    offered_at: float | None = None


class StopKeepingWarm(Action, frozen=True):
    """Ends the holds of these sessions."""

    session_ids: tuple[str, ...]


class Configure(Action, frozen=True):
    """Sets one key of the config."""

    key: str
    value: bool | str


class SendTestAlert(Action, frozen=True):
    """Tries every channel."""


class OpenConfig(Action, frozen=True):
    """Opens the config in an editor."""


class OpenReport(Action, frozen=True):
    """Writes the report's page and opens it."""


class Quit(Action, frozen=True):
    """Ends the tray, or `watch`."""


class Offer(Struct, frozen=True):
    """An action with its label. With no action, the label is a note, such as why one is not to be had."""

    key: str  # the same for as long as the offer means the same
    label: str
    action: Action | None = None


class Place(Enum):
    """Where an offer is shown."""

    MENU = auto()
    NOTIFICATION = auto()


def offers_for(rows: Sequence[Row], view: View, now: float, place: Place) -> list[Offer]:
    """What can be done about a session, or about all those that one notification names."""
    return [offer for make, places in _OFFERS if place in places for offer in make(rows, view, now)]


def keep_warm_offer(plan: Plan) -> Offer:
    """Such as "Keep 2 of 3 sessions warm for 1 h, about $0.12"."""
    seconds = round(plan.hold.until - plan.hold.since)
    length_and_cost = f"for {wording.duration(seconds)}{plan_wording.estimate(plan)}"
    if len(plan.kept) + len(plan.left_out) > 1:
        label = f"Keep {plan_wording.how_many(plan)} warm {length_and_cost}"
    elif any(one.row.summary_at for one in plan.kept):  # which the hold puts off
        label = f"Keep whole {length_and_cost}"
    else:
        label = f"Keep warm {length_and_cost}"
    session_ids = tuple(one.row.session_id for one in plan.kept)
    return Offer(f"hold:{seconds}", label, KeepWarm(session_ids, seconds))


def go_to(rows: Sequence[Row]) -> GoTo:
    """What a click on the body of a notification does. It is the one action that neither silences nor spends."""
    return GoTo(_ids(rows))


def held_on_request(rows: Sequence[Row]) -> tuple[str, ...]:
    """Their ids. A session that is held only for its sub-agents has no hold to stop."""
    return tuple(row.session_id for row in rows if row.hold and row.hold.terms.since is not None)


def _go(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    (row,) = rows
    if row.activity is Activity.ENDED or row.job_id:
        return []  # it has no window
    return [Offer("go", "Go to session", go_to(rows))]


def _copy_opening_command(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    (row,) = rows
    if row.job_id:
        return [Offer("copy", "Copy attach command", CopyOpeningCommand(row.session_id))]
    if row.live_pid is None:
        return [Offer("copy", "Copy resume command", CopyOpeningCommand(row.session_id))]
    return []


def _bring_back(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    (row,) = rows
    return [Offer("bring back", "Bring it back", BringBack(row.session_id))] if row.dismissed else []


def _done(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    (row,) = rows
    return [Offer("done", "Done with this one", Done(_ids(rows)))] if row.wanted else []


def _done_button(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    label = "Done" if len(rows) == 1 else f"Done with all {len(rows)}"
    return [Offer("done", label, Done(_ids(rows), offered_at=now))]


def _keep_warm_or_stop(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    """The lengths that a session can be kept warm for, and why it cannot for longer."""
    (row,) = rows
    if held := held_on_request(rows):
        return [Offer("release", "Stop keeping warm", StopKeepingWarm(held))]
    has_cache = row.in_flight or row.counting or row.candidate.economics
    if not (row.wanted and has_cache) or row.cache.reason or row.limit_wait:
        return []
    if row.candidate.obstacle is StopReason.NO_MOD:
        step = "type /reload-plugins in it" if view.has_mod else "run warmtray install --hold"
        return [Offer("hold:not", f"To keep it {'whole' if row.summary_at else 'warm'}, first {step}")]

    safe_until = min(row.cache.expires_at or now, row.idle_compaction_at or math.inf)
    lengths_that_need_a_hold = [seconds for seconds in HOLD_LENGTHS_SECONDS if now + seconds > safe_until]
    offers = []
    for seconds in lengths_that_need_a_hold:
        plan = plan_away(rows, view, Hold(now, now + seconds))
        if plan.left_out:
            why = plan_wording.shortfall(plan.left_out[0], now)
            offers.append(Offer("hold:not", f"Not for {wording.duration(seconds)}: {why}"))
            break
        offers.append(keep_warm_offer(plan))
    if any(offer.action for offer in offers):
        limits = totals.limits_beside_an_offer(rows, view, now)
        offers += [Offer(f"hold:limit:{number}", line) for number, line in enumerate(limits)]
    return offers


def _keep_warm_for_an_hour(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    plan = plan_away([row for row in rows if not row.held], view, Hold(now, now + _BUTTON_SECONDS))
    if not plan.kept:
        return []
    offer = keep_warm_offer(plan)
    assert isinstance(offer.action, KeepWarm)
    return [replace(offer, action=replace(offer.action, offered_at=now))]


def _silence(rows: Sequence[Row], view: View, now: float) -> list[Offer]:
    if len({row.project.root for row in rows}) > 1:
        return [Offer("snooze", f"Snooze for {wording.duration(_BUTTON_SECONDS)}", Snooze(_BUTTON_SECONDS))]
    return [Offer("mute", "Mute project", Mute(rows[0].project, muted=True))]


def _ids(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(row.session_id for row in rows)


# In the order in which they are shown.
_OFFERS: list[tuple[Callable[[Sequence[Row], View, float], list[Offer]], set[Place]]] = [
    (_bring_back, {Place.MENU}),
    (_go, {Place.MENU}),
    (_copy_opening_command, {Place.MENU}),
    (_done, {Place.MENU}),
    (_done_button, {Place.NOTIFICATION}),
    (_keep_warm_or_stop, {Place.MENU}),
    (_keep_warm_for_an_hour, {Place.NOTIFICATION}),
    (_silence, {Place.NOTIFICATION}),  # in the menu, each project has a row for this
]
