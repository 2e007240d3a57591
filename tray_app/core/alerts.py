"""Decides which alerts are due.

Nothing here is a timer. Each call compares the view with what was already sent for each expiry, so
a restart repeats nothing, and after sleep only the most urgent alert that is still true is left.
"""

import math
from collections.abc import Iterator, Mapping
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.events import FIVE_MINUTES, Activity, Origin
from tray_app.core.expiry import SAME_REQUEST_SECONDS, State
from tray_app.core.settings import REMINDER_ALERTS, AlertRule
from tray_app.core.view import Row, View

PUSH_DELAY_SECONDS = 60
_STOP_FRESH_SECONDS = 15


class Channel(StrEnum):
    DESKTOP = "desktop"
    SOUND = "sound"
    PUSH = "push"


class Topic(StrEnum):
    EXPIRY = "expiry"
    STOP = "stop"
    TTL_DROP = "ttl_drop"
    HOLD_HALTED = "hold_halted"


class Alert(Struct, frozen=True):
    channel: Channel
    topic: Topic
    row: Row
    rules: tuple[AlertRule, ...] = ()


class Sent(Struct, frozen=True, omit_defaults=True):
    """What has been sent about one session."""

    expires_at: float = 0
    lowest: dict[Channel, float] = {}
    reminded_at: float = 0
    finished_at: float = 0
    ttl_dropped_at: float = 0
    halted_hold: float | None = None  # its `since`


class Due(Struct, frozen=True):
    alerts: list[Alert]
    sent: dict[str, Sent]
    next_at: float  # nothing more is due before this, unless the view changes


def is_alertable(row: Row, view: View) -> bool:
    quiet = row.muted or row.in_flight or row.held or view.snoozed_until
    return row.attended and row.clock.state is State.WARM and not quiet


def same_expiry(row: Row, expires_at: float) -> bool:
    return abs((row.clock.expires_at or 0) - expires_at) <= SAME_REQUEST_SECONDS


def due_alerts(view: View, sent: Mapping[str, Sent], now: float, *, started_at: float, has_desktop: bool) -> Due:
    alerts: list[Alert] = []
    updated = {session_id: record for session_id, record in sent.items() if record.expires_at > now - 60}
    next_at = math.inf
    rows = [row for row in view.listed if is_alertable(row, view)]
    applying = [(row, [rule for rule in view.settings.alerts_in_force if _applies(rule, row)]) for row in rows]
    soonest = next((row for row, rules in applying if _can_hear(row) and any(r.soonest_only for r in rules)), None)
    for row, rules in applying:
        rules = [
            rule
            for rule in rules
            if (row is soonest or not rule.soonest_only)
            and (_channel(rule) is Channel.DESKTOP or (view.settings.sound and _can_hear(row)))
        ]
        expires_at = row.clock.expires_at or 0
        record = updated.get(row.session_id, Sent())
        if not same_expiry(row, record.expires_at):
            record = replace(record, expires_at=expires_at, lowest={}, reminded_at=0)
        before = len(alerts)

        left = expires_at - now
        for channel in (Channel.DESKTOP, Channel.SOUND):
            steps = [(at, rule) for rule in rules if _channel(rule) is channel for at in _thresholds(rule, left)]
            next_at = min((next_at, *(expires_at - at for at, _ in steps if at < left)))
            lowest = min((at for at, _ in steps if at >= left), default=math.inf)
            if lowest < record.lowest.get(channel, math.inf):
                fired = tuple(rule for at, rule in steps if at == lowest)
                alerts.append(Alert(channel, Topic.EXPIRY, row, fired))
                record = replace(record, lowest={**record.lowest, channel: lowest})
                if channel is Channel.DESKTOP and not record.reminded_at and set(fired) & set(REMINDER_ALERTS):
                    record = replace(record, reminded_at=now)

        if view.settings.push and record.reminded_at and Channel.PUSH not in record.lowest:
            push_at = record.reminded_at + (PUSH_DELAY_SECONDS if has_desktop else 0)
            if now >= push_at:
                alerts.append(Alert(Channel.PUSH, Topic.EXPIRY, row))
                record = replace(record, lowest={**record.lowest, Channel.PUSH: left})
            else:
                next_at = min(next_at, push_at)

        # Whole seconds, because timer files have no finer time.
        fresh_since = max(int(started_at), now - _STOP_FRESH_SECONDS, record.finished_at + SAME_REQUEST_SECONDS)
        if row.finished_at >= fresh_since and row.activity is Activity.IDLE and row.origin is not Origin.HOLD:
            for channel in (Channel.DESKTOP, Channel.SOUND):
                fired = tuple(rule for rule in rules if rule.at == "stop" and _channel(rule) is channel)
                if fired and not any(alert.channel is channel for alert in alerts[before:]):
                    alerts.append(Alert(channel, Topic.STOP, row, fired))
                if fired:
                    record = replace(record, finished_at=row.finished_at)

        is_new_drop = row.ttl_dropped_at > max(record.ttl_dropped_at, now - FIVE_MINUTES)
        if is_new_drop and not row.long_ttl:
            alerts.append(Alert(Channel.DESKTOP, Topic.TTL_DROP, row))
            record = replace(record, ttl_dropped_at=row.ttl_dropped_at)

        if row.holding and row.holding.limits.since != record.halted_hold:
            alerts.append(Alert(Channel.DESKTOP, Topic.HOLD_HALTED, row))
            record = replace(record, halted_hold=row.holding.limits.since)

        if len(alerts) > before:
            updated[row.session_id] = record
    return Due(alerts, updated, next_at)


def _channel(rule: AlertRule) -> Channel:
    return Channel.DESKTOP if rule.type == "notify" else Channel.SOUND


def _can_hear(row: Row) -> bool:
    """During a long tool there is nothing that the person could do about a sound."""
    return row.activity is not Activity.WORKING


def _applies(rule: AlertRule, row: Row) -> bool:
    if rule.ttl is not None and (rule.ttl in (3600, "1h")) != row.long_ttl:
        return False
    # An unknown cost may be a large one. An unknown size is no evidence of a large session.
    cheap = row.cost_at_risk_usd is not None and row.cost_at_risk_usd < rule.min_cost
    # A threshold at or above the TTL would sound after every reply.
    too_early = not isinstance(rule.at, str) and rule.at > (row.clock.ttl_seconds or 0)
    return not cheap and not too_early and (row.clock.context_tokens or 0) >= rule.min_tokens


def _thresholds(rule: AlertRule, left: float) -> Iterator[float]:
    """A countdown has one for every second, of which only the current and the next matter."""
    if isinstance(rule.at, str):
        return
    if rule.type != "countdown" or left > rule.at:
        yield rule.at
    else:
        yield from (at for at in (math.ceil(left), math.ceil(left) - 1) if at > 0)
