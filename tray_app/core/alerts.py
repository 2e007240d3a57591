"""Decides which alerts are due.

Nothing here is a timer. Each call compares the view with what was already sent about each session: it selects
the alerts that are due, and records them. So a restart repeats nothing, and after sleep only the most urgent
alert that is still true is left.

A rule's threshold is the number of seconds left at which it fires.
"""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.cache_status import SAME_REQUEST_SECONDS, State
from tray_app.core.events import Activity, Reason
from tray_app.core.settings import REMINDER_ALERTS, AlertRule
from tray_app.core.ttl import FIVE_MINUTES, is_long
from tray_app.core.view import Row, View

_PUSH_DELAY_SECONDS = 60  # for someone who is at the desk to answer first
_TURN_END_IS_NEWS_SECONDS = 15
_REMEMBERED_SECONDS = 60  # after the last instant at which an alert could be repeated


class Channel(StrEnum):
    """How an alert reaches the user."""

    DESKTOP = "desktop"
    SOUND = "sound"
    PUSH = "push"


class Topic(StrEnum):
    """What an alert is about."""

    EXPIRY = "expiry"
    TURN_END = "turn_end"
    TTL_DROP = "ttl_drop"
    HOLD_STOPPED = "hold_stopped"


class Alert(Struct, frozen=True):
    """One thing to tell the user about one session."""

    channel: Channel
    topic: Topic
    row: Row
    rules: tuple[AlertRule, ...] = ()
    threshold_seconds: float | None = None


class Warned(Struct, frozen=True, omit_defaults=True):
    """What has been sent about one expiry. A new request makes a new expiry, which starts afresh."""

    expires_at: float | None = None
    last_threshold_seconds: dict[Channel, float] = {}
    reminded_at: float | None = None
    is_pushed: bool = False


class SentAlerts(Struct, frozen=True, omit_defaults=True):
    """What has been sent about one session. Each other topic is known again by the time of its cause."""

    warned: Warned = Warned()
    announced: dict[Topic, float] = {}
    forget_at: float | None = None


class Circumstances(Struct, frozen=True):
    """What alerts depend on, besides the view."""

    now: float
    started_at: float  # of this process
    has_desktop: bool


class Due(Struct, frozen=True):
    """The alerts to send now, and the record as it stands once they are sent."""

    alerts: list[Alert]
    sent: dict[str, SentAlerts]
    next_at: float  # nothing more is due before this, unless the view changes


def due_alerts(view: View, sent: Mapping[str, SentAlerts], circumstances: Circumstances) -> Due:
    now = circumstances.now
    records = {session_id: one for session_id, one in sent.items() if one.forget_at and now < one.forget_at}
    rows = [row for row in view.listed if may_alert(row, view)]
    soonest = _soonest(rows, view)
    all_alerts: list[Alert] = []
    next_at = math.inf
    for row in rows:
        record = _for_this_expiry(records.get(row.session_id, SentAlerts()), row)
        rules = _rules_for(row, view, is_soonest=row is soonest)

        alerts = _warnings(row, rules, record.warned, now)
        alerts += [alert for alert in _news(row, rules, circumstances) if not _was_announced(alert, record)]
        for alert in alerts:
            record = _recorded(record, alert, now)

        push_at = _push_at(row, view, record.warned, circumstances)
        if now >= push_at:
            alerts.append(Alert(Channel.PUSH, Topic.EXPIRY, row))
            record = _recorded(record, alerts[-1], now)
            push_at = math.inf

        if alerts:
            records[row.session_id] = record
            all_alerts += alerts
        next_at = min(next_at, push_at, _next_threshold_at(row, rules, now))
    return Due(all_alerts, records, next_at)


def may_alert(row: Row, view: View) -> bool:
    """Whether the user wants to hear of this session at all."""
    return row.attended and not (row.muted or row.held or view.snoozed_until)


def is_still_true(alert: Alert, row: Row, view: View) -> bool:
    """Whether a notification should stay on the screen, now that its session looks like `row`."""
    if not may_alert(row, view) or not _is_same_expiry(row, alert.row.cache.expires_at):
        return False
    return _has_lost_its_hold(row) if alert.topic is Topic.HOLD_STOPPED else _is_running_out(row)


# Which rules apply


def _rules_for(row: Row, view: View, *, is_soonest: bool) -> list[AlertRule]:
    rules = [rule for rule in view.settings.alerts_in_force if _applies(rule, row)]
    if not is_soonest:
        rules = [rule for rule in rules if not rule.soonest_only]
    if not (view.settings.sound and _can_act_on_a_sound(row)):
        rules = [rule for rule in rules if _channel(rule) is Channel.DESKTOP]
    return rules


def _soonest(rows: Sequence[Row], view: View) -> Row | None:
    """The one session that rules with `soonest_only` are for."""
    rules = [rule for rule in view.settings.alerts_in_force if rule.soonest_only]
    for row in rows:
        if any(_applies(rule, row) for rule in rules) and _can_act_on_a_sound(row):
            return row
    return None


def _applies(rule: AlertRule, row: Row) -> bool:
    if rule.ttl and is_long(rule.ttl_seconds) != row.long_ttl:
        return False
    # An unknown cost may be a large one. An unknown size is no evidence of a large session.
    if row.cost_at_risk_usd is not None and row.cost_at_risk_usd < rule.min_cost:
        return False
    if (row.cache.context_tokens or 0) < rule.min_tokens:
        return False
    # A threshold at or above the TTL would fire after every reply.
    if rule.threshold_seconds is not None and rule.threshold_seconds >= (row.cache.ttl_seconds or 0):
        return False
    return _is_running_out(row)


def _is_running_out(row: Row) -> bool:
    return row.cache.state is State.WARM and not row.in_flight


def _can_act_on_a_sound(row: Row) -> bool:
    """While a long tool runs, there is nothing that the person could do."""
    return row.activity is not Activity.WORKING


def _channel(rule: AlertRule) -> Channel:
    return Channel.DESKTOP if rule.type == "notify" else Channel.SOUND


# Warnings of an expiry


def _warnings(row: Row, rules: Sequence[AlertRule], warned: Warned, now: float) -> list[Alert]:
    """For each channel, the lowest threshold that has been crossed, unless it has been sent."""
    left = row.seconds_left(now)
    alerts = []
    for channel in (Channel.DESKTOP, Channel.SOUND):
        crossed = [
            (threshold, rule)
            for rule in rules
            for threshold in _thresholds(rule, left)
            if left <= threshold and _channel(rule) is channel
        ]
        lowest = min((threshold for threshold, _ in crossed), default=math.inf)
        if lowest < warned.last_threshold_seconds.get(channel, math.inf):
            firing = tuple(rule for threshold, rule in crossed if threshold == lowest)
            alerts.append(Alert(channel, Topic.EXPIRY, row, rules=firing, threshold_seconds=lowest))
    return alerts


def _next_threshold_at(row: Row, rules: Sequence[AlertRule], now: float) -> float:
    left = row.seconds_left(now)
    to_come = [threshold for rule in rules for threshold in _thresholds(rule, left) if threshold < left]
    if not to_come or row.cache.expires_at is None:
        return math.inf
    return row.cache.expires_at - max(to_come)


def _thresholds(rule: AlertRule, left: float) -> list[float]:
    """A countdown that has begun has one for every second, of which only the current and the next matter."""
    if rule.threshold_seconds is None:
        return []
    if rule.type != "countdown" or left > rule.threshold_seconds:
        return [rule.threshold_seconds]
    current = math.ceil(left)
    return [second for second in (current, current - 1) if second > 0]


def _push_at(row: Row, view: View, warned: Warned, circumstances: Circumstances) -> float:
    """A push follows the reminder, once."""
    is_wanted = view.settings.push and view.settings.reminder and _is_running_out(row)
    if not is_wanted or warned.reminded_at is None or warned.is_pushed:
        return math.inf
    return warned.reminded_at + (_PUSH_DELAY_SECONDS if circumstances.has_desktop else 0)


# Other news


def _news(row: Row, rules: Sequence[AlertRule], circumstances: Circumstances) -> list[Alert]:
    alerts = []
    if _has_just_finished(row, circumstances):
        for channel in (Channel.DESKTOP, Channel.SOUND):
            firing = tuple(rule for rule in rules if rule.at == "stop" and _channel(rule) is channel)
            if firing:
                alerts.append(Alert(channel, Topic.TURN_END, row, firing))
    if _has_just_dropped_to_5_minutes(row, circumstances.now):
        alerts.append(Alert(Channel.DESKTOP, Topic.TTL_DROP, row))
    if _has_lost_its_hold(row):
        alerts.append(Alert(Channel.DESKTOP, Topic.HOLD_STOPPED, row))
    return alerts


def _has_just_finished(row: Row, circumstances: Circumstances) -> bool:
    if not row.last_reply_at or row.activity is not Activity.IDLE:
        return False
    # A slow Stop hook ends the turn well after its last reply.
    ended_at = max(row.last_reply_at, row.turn_ended_at or row.last_reply_at)
    launched_at = int(circumstances.started_at)  # timer files have only whole seconds
    return ended_at >= max(launched_at, circumstances.now - _TURN_END_IS_NEWS_SECONDS)


def _has_just_dropped_to_5_minutes(row: Row, now: float) -> bool:
    """Also while a request is in flight: with quick tools, one is for the whole turn."""
    if not row.ttl_dropped_at or row.long_ttl:
        return False
    return row.cache.state is State.WARM and now < row.ttl_dropped_at + FIVE_MINUTES


def _has_lost_its_hold(row: Row) -> bool:
    if row.hold is None or row.held or row.in_flight:
        return False
    if row.cache.state is State.WARM or row.counting:
        return True
    # A working session that compacts itself is cold for a moment, and its hold goes on.
    is_passing = row.activity is Activity.WORKING and row.cache.reason is Reason.COMPACTED
    return row.hold.terms.until is not None and not is_passing


def _caused_at(alert: Alert) -> float:
    """The instant that tells one piece of news from the next of its topic."""
    row = alert.row
    causes = {
        Topic.TURN_END: row.last_reply_at,
        Topic.TTL_DROP: row.ttl_dropped_at,
        Topic.HOLD_STOPPED: row.hold.terms.since if row.hold else None,
    }
    # A hold for sub-agents has no start, so its stopping is known by the session's last work.
    return causes[alert.topic] or row.candidate.worked_at or row.active_at or 0


# The record


def _for_this_expiry(record: SentAlerts, row: Row) -> SentAlerts:
    if _is_same_expiry(row, record.warned.expires_at):
        return record
    return replace(record, warned=Warned(row.cache.expires_at))


def _is_same_expiry(row: Row, expires_at: float | None) -> bool:
    if row.cache.expires_at is None or expires_at is None:
        return row.cache.expires_at == expires_at
    return abs(row.cache.expires_at - expires_at) <= SAME_REQUEST_SECONDS


def _was_announced(alert: Alert, record: SentAlerts) -> bool:
    before = record.announced.get(alert.topic)
    return before is not None and math.isclose(before, _caused_at(alert), rel_tol=0, abs_tol=SAME_REQUEST_SECONDS)


def _recorded(record: SentAlerts, alert: Alert, now: float) -> SentAlerts:
    forget_at = max(true_until(alert, now), now + FIVE_MINUTES) + _REMEMBERED_SECONDS
    record = replace(record, forget_at=max(forget_at, record.forget_at or now))
    if alert.topic is not Topic.EXPIRY:
        return replace(record, announced=record.announced | {alert.topic: _caused_at(alert)})

    warned = record.warned
    if alert.threshold_seconds is not None:
        thresholds = warned.last_threshold_seconds | {alert.channel: alert.threshold_seconds}
        warned = replace(warned, last_threshold_seconds=thresholds)
    if alert.channel is Channel.PUSH:
        warned = replace(warned, is_pushed=True)
    if alert.channel is Channel.DESKTOP and any(rule in REMINDER_ALERTS for rule in alert.rules):
        warned = replace(warned, reminded_at=warned.reminded_at or now)
    return replace(record, warned=warned)


def true_until(alert: Alert, now: float) -> float:
    """The latest that it can matter."""
    expires_at = alert.row.cache.expires_at or now
    if alert.topic is Topic.HOLD_STOPPED and alert.row.hold:  # its cache may be gone already, and its user is away
        return max(expires_at, alert.row.hold.terms.until or now)
    return expires_at
