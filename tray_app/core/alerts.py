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

from tray_app.core.alert_rules import Channel, channel_of, is_running_out, rules_for, soonest
from tray_app.core.cache_status import SAME_REQUEST_SECONDS, State
from tray_app.core.events import Activity, Reason
from tray_app.core.instants import is_after, next_after
from tray_app.core.settings import WAITING_SECONDS, AlertRule
from tray_app.core.ttl import FIVE_MINUTES
from tray_app.core.view import Row, View

_PUSH_DELAY_SECONDS = 60  # for someone who is at the desk to answer first
_LEAST_LEFT_TO_DELAY_A_PUSH_SECONDS = 300
_LONGEST_WAIT_SECONDS = 7 * 86400
_TURN_END_IS_NEWS_SECONDS = 15
_REMEMBERED_SECONDS = 60  # after the last instant at which an alert could be repeated


class Topic(StrEnum):
    """What an alert is about."""

    EXPIRY = "expiry"
    WAITING = "waiting"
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
    push_at: float | None = None
    is_pushed: bool = False


class SentAlerts(Struct, frozen=True, omit_defaults=True):
    """What has been sent about one session."""

    warned: Warned = Warned()
    announced: dict[Topic, float | None] = {}  # for each other topic, when the thing last announced happened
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
    # A session that still has a hold keeps its record, or the hold's stopping would be announced again.
    with_holds = {row.session_id for row in view.listed if row.hold}
    records = {key: one for key, one in sent.items() if key in with_holds or is_after(one.forget_at, now)}
    rows = [row for row in view.listed if may_alert(row, view)]
    soonest_row = soonest(rows, view)
    all_alerts: list[Alert] = []
    next_at = math.inf
    for row in rows:
        record = _for_this_expiry(records.get(row.session_id, SentAlerts()), row)
        rules = rules_for(row, view, is_soonest=row is soonest_row)

        alerts = _warnings(row, rules, record.warned, now)
        alerts += [alert for alert in _news(row, rules, circumstances) if not _was_announced(alert, record)]
        for alert in alerts:
            record = _recorded(record, alert, circumstances)

        push_at = _push_at(rules, view, record.warned)
        if now >= push_at:
            alerts.append(Alert(Channel.PUSH, Topic.EXPIRY, row))
            record = _recorded(record, alerts[-1], circumstances)
            push_at = math.inf

        if alerts:
            records[row.session_id] = record
            all_alerts += alerts
        next_at = min(
            next_at, push_at, _next_threshold_at(row, rules, now), next_after(now, [_waited_too_long_at(row)])
        )
    return Due(all_alerts, records, next_at)


def may_alert(row: Row, view: View) -> bool:
    """Whether the user wants to hear of this session at all."""
    return row.audible and not view.snoozed_until


def is_still_true(alert: Alert, row: Row, view: View) -> bool:
    """Whether a notification should stay on the screen, now that its session looks like `row`."""
    if not may_alert(row, view):
        return False
    if alert.topic is Topic.WAITING:
        return row.need is not None and row.need == alert.row.need
    if not _is_same_instant(row.cache.expires_at, alert.row.cache.expires_at):
        return False
    return _has_lost_its_hold(row) if alert.topic is Topic.HOLD_STOPPED else is_running_out(row)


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
            if left <= threshold and channel_of(rule) is channel
        ]
        lowest = min((threshold for threshold, _ in crossed), default=math.inf)
        if lowest < warned.last_threshold_seconds.get(channel, math.inf):
            firing = tuple(rule for threshold, rule in crossed if threshold == lowest)
            alerts.append(Alert(channel, Topic.EXPIRY, row, rules=firing, threshold_seconds=lowest))
    return alerts


def _next_threshold_at(row: Row, rules: Sequence[AlertRule], now: float) -> float:
    left = row.seconds_left(now)
    to_come = [threshold for rule in rules for threshold in _thresholds(rule, left) if threshold < left]
    if not to_come or row.deadline is None:
        return math.inf
    return row.deadline - max(to_come)


def _thresholds(rule: AlertRule, left: float) -> list[float]:
    """A running countdown fires each second, so it gives this second and the next."""
    if rule.threshold_seconds is None:
        return []
    if rule.type != "countdown" or left > rule.threshold_seconds:
        return [rule.threshold_seconds]
    current = math.ceil(left)
    return [second for second in (current, current - 1) if second > 0]


def _push_at(rules: Sequence[AlertRule], view: View, warned: Warned) -> float:
    """A push follows the first warning of an expiry, if there is still a rule to warn of it."""
    is_wanted = view.settings.push and any(rule.threshold_seconds is not None for rule in rules)
    if not is_wanted or warned.push_at is None or warned.is_pushed:
        return math.inf
    return warned.push_at


def _push_delay_seconds(row: Row, circumstances: Circumstances) -> float:
    has_time = row.seconds_left(circumstances.now) >= _LEAST_LEFT_TO_DELAY_A_PUSH_SECONDS
    return _PUSH_DELAY_SECONDS if has_time and circumstances.has_desktop else 0


# Other news


def _news(row: Row, rules: Sequence[AlertRule], circumstances: Circumstances) -> list[Alert]:
    alerts = []
    if _has_just_finished(row, circumstances):
        alerts += _by_channel(Topic.TURN_END, row, [rule for rule in rules if rule.at == "stop"])
    if circumstances.now >= _waited_too_long_at(row):
        alerts += _by_channel(Topic.WAITING, row, [rule for rule in rules if rule.at == "waiting"])
    if _has_just_dropped_to_5_minutes(row, circumstances.now):
        alerts.append(Alert(Channel.DESKTOP, Topic.TTL_DROP, row))
    if _has_lost_its_hold(row):
        alerts.append(Alert(Channel.DESKTOP, Topic.HOLD_STOPPED, row))
    return alerts


def _by_channel(topic: Topic, row: Row, rules: Sequence[AlertRule]) -> list[Alert]:
    alerts = []
    for channel in (Channel.DESKTOP, Channel.SOUND):
        if firing := tuple(rule for rule in rules if channel_of(rule) is channel):
            alerts.append(Alert(channel, topic, row, firing))
    return alerts


def _waited_too_long_at(row: Row) -> float:
    return row.need.since + WAITING_SECONDS if row.need else math.inf


def _has_just_finished(row: Row, circumstances: Circumstances) -> bool:
    if not row.last_reply_at or row.activity is not Activity.IDLE:
        return False
    # A slow Stop hook ends the turn well after its last reply.
    ended_at = max(row.last_reply_at, row.turn_ended_at or row.last_reply_at)
    launched_at = int(circumstances.started_at)  # timer files have only whole seconds
    return ended_at >= max(launched_at, circumstances.now - _TURN_END_IS_NEWS_SECONDS)


def _has_just_dropped_to_5_minutes(row: Row, now: float) -> bool:
    """Also while a request is in flight: with quick tools, one is for the whole turn."""
    if not row.ttl_dropped_at or row.long_ttl or row.needs_nobody:
        return False
    return row.cache.state is State.WARM and now < row.ttl_dropped_at + FIVE_MINUTES


def _has_lost_its_hold(row: Row) -> bool:
    if row.hold is None or row.needs_nobody or row.in_flight:
        return False
    if row.cache.state is State.WARM or row.counting:
        return True
    # A working session that compacts itself is cold for a moment, and its hold goes on.
    is_passing = row.activity is Activity.WORKING and row.cache.reason is Reason.COMPACTED
    return row.hold.terms.until is not None and not is_passing


def _caused_at(alert: Alert) -> float | None:
    """The instant that tells one piece of news from the next of its topic. A hold for sub-agents has none."""
    row = alert.row
    causes = {
        Topic.WAITING: row.need.since if row.need else None,
        Topic.TURN_END: row.last_reply_at,
        Topic.TTL_DROP: row.ttl_dropped_at,
        Topic.HOLD_STOPPED: row.hold.terms.since if row.hold else None,
    }
    return causes[alert.topic]


# The record


def _for_this_expiry(record: SentAlerts, row: Row) -> SentAlerts:
    if _is_same_instant(row.cache.expires_at, record.warned.expires_at):
        return record
    return replace(record, warned=Warned(row.cache.expires_at))


def _is_same_instant(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one == other
    return abs(one - other) <= SAME_REQUEST_SECONDS


def _was_announced(alert: Alert, record: SentAlerts) -> bool:
    return alert.topic in record.announced and _is_same_instant(record.announced[alert.topic], _caused_at(alert))


def _recorded(record: SentAlerts, alert: Alert, circumstances: Circumstances) -> SentAlerts:
    now = circumstances.now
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
    if warned.push_at is None:
        warned = replace(warned, push_at=now + _push_delay_seconds(alert.row, circumstances))
    return replace(record, warned=warned)


def true_until(alert: Alert, now: float) -> float:
    """The time after which the alert is out of date."""
    if alert.topic is Topic.WAITING:
        return now + _LONGEST_WAIT_SECONDS
    expires_at = alert.row.cache.expires_at or now
    if alert.topic is Topic.HOLD_STOPPED and alert.row.hold:  # its cache may be gone already, and its user is away
        return max(expires_at, alert.row.hold.terms.until or now)
    return expires_at
