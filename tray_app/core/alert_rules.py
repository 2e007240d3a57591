"""Picks out the alert rules that apply to a session."""

from collections.abc import Sequence
from enum import StrEnum

from tray_app.core.cache_status import State
from tray_app.core.events import Activity
from tray_app.core.settings import AlertRule
from tray_app.core.ttl import is_long
from tray_app.core.view import Row, View


class Channel(StrEnum):
    """How an alert reaches the user."""

    DESKTOP = "desktop"
    SOUND = "sound"
    PUSH = "push"


def channel_of(rule: AlertRule) -> Channel:
    return Channel.DESKTOP if rule.type == "notify" else Channel.SOUND


def rules_for(row: Row, view: View, *, is_soonest: bool) -> list[AlertRule]:
    rules = [rule for rule in view.settings.alerts_in_force if _applies(rule, row)]
    if not is_soonest:
        rules = [rule for rule in rules if not rule.soonest_only]
    if not (view.settings.sound and _can_act_on_a_sound(row)):
        rules = [rule for rule in rules if channel_of(rule) is Channel.DESKTOP]
    return rules


def soonest(rows: Sequence[Row], view: View) -> Row | None:
    """The one session that rules with `soonest_only` are for."""
    rules = [rule for rule in view.settings.alerts_in_force if rule.soonest_only]
    for row in rows:
        if any(_applies(rule, row) for rule in rules) and _can_act_on_a_sound(row):
            return row
    return None


def is_running_out(row: Row) -> bool:
    """Whether it has a cache that will be lost unless the person acts."""
    return row.cache.state is State.WARM and not row.in_flight and not row.needs_nobody


def _applies(rule: AlertRule, row: Row) -> bool:
    if rule.ttl and is_long(rule.ttl_seconds) != row.long_ttl:
        return False
    if not _is_worth_it(rule, row):
        return False
    if rule.at == "waiting":
        return row.need is not None
    # A threshold at or above the TTL would fire after every reply.
    if rule.threshold_seconds is not None and rule.threshold_seconds >= (row.cache.ttl_seconds or 0):
        return False
    return is_running_out(row)


def _is_worth_it(rule: AlertRule, row: Row) -> bool:
    """An unknown cost may be a large one. An unknown size is no evidence of a large session."""
    cost_usd = row.cost_at_risk_usd
    if cost_usd is not None and cost_usd < rule.min_cost:
        return False
    if cost_usd is not None and rule.or_from_cost is not None and cost_usd >= rule.or_from_cost:
        return True
    return (row.cache.context_tokens or 0) >= rule.min_tokens


def _can_act_on_a_sound(row: Row) -> bool:
    """While a long tool runs, there is nothing that the person could do."""
    return row.activity is not Activity.WORKING
