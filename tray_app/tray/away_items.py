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
        plans = {seconds: plan_away(rows, view, Hold(now, now + seconds)) for seconds in HOLD_LENGTHS_SECONDS}
        lines = totals.limits_beside_an_offer(rows, view, now)
        limits = [Item(f"away:limit:{number}", line) for number, line in enumerate(lines)]
        children = _offers_and_then_details(plans, limits) if compact else _submenu_for_each(plans, limits)
        items.append(Item("away", "I’m away…", children=children))
    if held := held_on_request(view.listed):
        items.append(Item("release all", "Stop keeping sessions warm", StopKeepingWarm(held)))
    return tuple(items)


def _submenu_for_each(plans: dict[int, Plan], limits: list[Item]) -> Menu:
    items = []
    for seconds, plan in plans.items():
        children = (_start_item(plan, seconds), Item(f"away:{seconds}:separator"), *_detail_items(plan, seconds))
        items.append(Item(f"away:{seconds}", _heading(plan, seconds), children=children))
    return (*items, *limits)


def _offers_and_then_details(plans: dict[int, Plan], limits: list[Item]) -> Menu:
    """For where there is no third level, and only the first few rows show without scrolling."""
    items = [_start_item(plan, seconds) for seconds, plan in plans.items()]
    items += limits
    for seconds, plan in plans.items():
        items += [Item(f"away:{seconds}:separator"), Item(f"away:{seconds}", f"For {wording.duration(seconds)}:")]
        items += [replace(item, label=INDENT + item.label) for item in _detail_items(plan, seconds)]
    return tuple(items)


def _start_item(plan: Plan, seconds: int) -> Item:
    key = f"away:{seconds}:start"
    if not plan.kept:
        return Item(key, _heading(plan, seconds))
    offer = keep_warm_offer(plan)
    return Item(key, offer.label, offer.action)


def _detail_items(plan: Plan, seconds: int) -> list[Item]:
    return [Item(f"away:{seconds}:{number}", line) for number, line in enumerate(_detail_lines(plan))]


def _heading(plan: Plan, seconds: int) -> str:
    return f"For {wording.duration(seconds)}: {_outcome(plan)}"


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
