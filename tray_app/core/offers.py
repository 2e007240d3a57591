"""What a notification's buttons and the menu offer to do about sessions."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from tray_app.core import wording
from tray_app.core.commands import KeepWarm, Mute, Snooze
from tray_app.core.messages import Button
from tray_app.core.view import Row, View


def buttons(rows: Sequence[Row], view: View, now: float) -> tuple[Button, ...]:
    projects = {row.project for row in rows}
    quiet = ("Snooze for 1 h", Snooze(3600)) if len(projects) > 1 else ("Mute project", Mute(projects.pop(), True))
    if offer := keep_warm(rows, 3600, now, budget_left(view)):
        return (offer[0], replace(offer[1], offered_at=now)), quiet
    return (quiet,)


def keep_warm(
    rows: Sequence[Row], seconds: int, now: float, budget_usd: float = math.inf
) -> tuple[str, KeepWarm] | None:
    """The offer of a hold with its price, for those sessions that need one and can be held for that long.

    A row knows only what it could do with the whole budget. Of several, those with the most at risk go first.
    """
    until, chosen = now + seconds, []
    able = [row for row in rows if row.holdable_until >= until > max(row.clock.expires_at or 0, _held_until(row))]
    for row in sorted(able, key=lambda row: row.cost_at_risk_usd or 0, reverse=True):
        more_usd = row.cache.pings_usd(until) - row.cache.pings_usd(_held_until(row)) if row.cache else 0
        if more_usd <= budget_usd:
            budget_usd -= more_usd
            chosen.append(row)
    if not chosen:
        return None
    which = f"{len(chosen)}{f' of {len(able)}' * (len(chosen) < len(able))} sessions " * (len(able) > 1)
    label = f"Keep {which}warm for {wording.duration(seconds)}{wording.hold_estimate(chosen, until)}"
    return label, KeepWarm(tuple(row.session_id for row in chosen), seconds)


def budget_left(view: View) -> float:
    """After what today's pings have cost, and what the running holds still will."""
    promised = (row.cache.pings_usd(_held_until(row)) for row in view.listed if row.held and row.cache)
    return view.settings.warm_budget_usd - view.warming_today.spent_usd - sum(promised)


def _held_until(row: Row) -> float:
    """0 unless the person has asked for a hold."""
    return row.holding.limits.until if row.holding and row.held and row.holding.limits.since else 0
