"""The parts of the menu that offer to keep sessions warm."""

import math

from msgspec.structs import replace

from tray_app.core.holding import Hold
from tray_app.core.plans import Plan, plan_away
from tray_app.core.stops import StopReason
from tray_app.core.view import Row, View
from tray_app.present import plan_wording, wording
from tray_app.present.actions import StopKeepingWarm
from tray_app.present.offers import keep_warm
from tray_app.tray.items import INDENT, Item, Menu

_LENGTHS = (1800, 3600, 2 * 3600, 4 * 3600)
_MOST_PLAN_LINES = 15
_NO_MOD = "Keeping warm needs the mod: warmtray install --hold"


def hold_items(row: Row, view: View, now: float) -> Menu:
    """For a session's submenu: the lengths that it can be kept warm for, and why it cannot for longer."""
    key = f"hold:{row.session_id}"
    if _is_asked_for(row):
        return (Item(f"release:{row.session_id}", "Stop keeping warm", StopKeepingWarm((row.session_id,))),)
    has_cache = row.in_flight or row.counting or row.candidate.economics
    is_warm = has_cache and not row.cache.reason
    if not (row.attended and is_warm):
        return ()
    if row.candidate.obstacle is StopReason.NO_MOD:
        return (Item(key, _NO_MOD),)
    items = []
    safe_until = min(row.cache.expires_at or 0, row.idle_compaction_at or math.inf)
    lengths_that_need_a_hold = [seconds for seconds in _LENGTHS if now + seconds > safe_until]
    for seconds in lengths_that_need_a_hold:
        plan = plan_away([row], view, Hold(now, now + seconds))
        if plan.left_out:
            why = plan_wording.shortfall(plan.left_out[0], now)
            items.append(Item(key, f"Not for {wording.duration(seconds)}: {why}"))
            break
        label, command = keep_warm(plan)
        items.append(Item(f"{key}:{seconds}", label, command))
    return tuple(items)


def away_items(view: View, now: float, compact: bool) -> Menu:
    items = []
    rows = view.holdable
    if any(row.candidate.obstacle is not StopReason.NO_MOD for row in rows):
        items.append(Item("away", "I’m away…", children=_away_offers(rows, view, now, compact)))
    if held := tuple(row.session_id for row in view.listed if _is_asked_for(row)):
        items.append(Item("release all", "Stop keeping sessions warm", StopKeepingWarm(held)))
    return tuple(items)


def _away_offers(rows: list[Row], view: View, now: float, compact: bool) -> Menu:
    items: list[Item] = []
    for seconds in _LENGTHS:
        key, plan = f"away:{seconds}", plan_away(rows, view, Hold(now, now + seconds))
        length = wording.duration(seconds)
        if plan.kept:
            label, command = keep_warm(plan)
            offer = Item(f"{key}:start", label, command)
            heading = f"For {length}: {plan_wording.how_many(plan)}{plan_wording.estimate(plan)}"
        else:
            heading = f"For {length}: nothing {'more ' if plan.already_held else ''}can be kept warm"
            offer = Item(f"{key}:start", heading)
        details = _details(key, plan)
        if compact:  # there is no room for a third level
            items += [offer, *(replace(line, label=INDENT + line.label) for line in details)]
        else:
            items.append(Item(key, heading, children=(offer, Item(f"{key}:rule"), *details)))
    return tuple(items)


def _details(key: str, plan: Plan) -> Menu:
    kept = [f"✓ {line}" for line in plan_wording.kept_lines(plan)]
    left_out = [f"✗ {line}" for line in plan_wording.left_out_lines(plan)]
    lines = _first_few(kept) + _first_few(left_out)
    if plan.kept:
        lines.append(plan_wording.worst_case(plan))
    return tuple(Item(f"{key}:{number}", line) for number, line in enumerate(lines))


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_PLAN_LINES
    return lines if more <= 0 else [*lines[:_MOST_PLAN_LINES], f"and {more} more"]


def _is_asked_for(row: Row) -> bool:
    return row.hold is not None and row.hold.terms.since is not None
