"""The part of the menu that offers to keep every session warm."""

from msgspec.structs import replace

from tray_app.core.holding import Hold
from tray_app.core.plans import Plan, plan_away
from tray_app.core.stops import StopReason
from tray_app.core.view import View
from tray_app.present import plan_wording, totals, wording
from tray_app.present.actions import HOLD_LENGTHS_SECONDS, StopKeepingWarm, held_on_request, keep_warm_offer
from tray_app.tray.items import INDENT, Item, Menu

_MOST_PLAN_LINES = 15


def away_items(view: View, now: float, *, compact: bool) -> Menu:
    items = []
    rows = view.holdable
    if any(row.candidate.obstacle is not StopReason.NO_MOD for row in rows):
        lengths = []
        for seconds in HOLD_LENGTHS_SECONDS:
            plan = plan_away(rows, view, Hold(now, now + seconds))
            lengths += _plan_items(plan, seconds, compact=compact)
        for number, line in enumerate(totals.limits_beside_an_offer(rows, view, now)):
            lengths.append(Item(f"away:limit:{number}", line))
        items.append(Item("away", "I’m away…", children=tuple(lengths)))
    if held := held_on_request(view.listed):
        items.append(Item("release all", "Stop keeping sessions warm", StopKeepingWarm(held)))
    return tuple(items)


def _plan_items(plan: Plan, seconds: int, *, compact: bool) -> list[Item]:
    key = f"away:{seconds}"
    heading = f"For {wording.duration(seconds)}: {_outcome(plan)}"
    start = Item(f"{key}:start", heading)
    if plan.kept:
        offer = keep_warm_offer(plan)
        start = replace(start, label=offer.label, action=offer.action)
    details = [Item(f"{key}:{number}", line) for number, line in enumerate(_detail_lines(plan))]
    if compact:  # there is no room for a third level
        return [start, *(replace(item, label=INDENT + item.label) for item in details)]
    return [Item(key, heading, children=(start, Item(f"{key}:separator"), *details))]


def _outcome(plan: Plan) -> str:
    if plan.kept:
        return plan_wording.how_many(plan) + plan_wording.estimate(plan)
    return "nothing more can be kept warm" if plan.already_held else "nothing can be kept warm"


def _detail_lines(plan: Plan) -> list[str]:
    kept = [f"✓ {line}" for line in plan_wording.kept_lines(plan)]
    left_out = [f"✗ {line}" for line in plan_wording.left_out_lines(plan)]
    lines = _first_few(kept) + _first_few(left_out)
    if plan.kept:
        lines.append(plan_wording.worst_case(plan))
    return lines


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_PLAN_LINES
    return lines if more <= 0 else [*lines[:_MOST_PLAN_LINES], f"and {more} more"]
