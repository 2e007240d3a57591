"""Decides which alerts are due.

Nothing here is a timer. Each call compares the view with what was already sent for each expiry, so
a restart repeats nothing, and after sleep only the most urgent alert that is still true is left.
"""

import math
from collections.abc import Iterator, Mapping
from enum import StrEnum
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.cache_status import SAME_REQUEST_SECONDS, State
from tray_app.core.events import Activity, Reason
from tray_app.core.settings import REMINDER_ALERTS, AlertRule
from tray_app.core.ttl import FIVE_MINUTES, is_long
from tray_app.core.view import Row, View

PUSH_DELAY_SECONDS = 60
_STOP_FRESH_SECONDS = 15
_JOINED_SECONDS = 60  # nearer to the expiry than this, an alert keeps its own time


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


class SentAlerts(Struct, frozen=True, omit_defaults=True):
    """What has been sent about one session."""

    expires_at: float = 0
    lowest: dict[Channel, float] = {}
    reminded_at: float = 0
    finished_at: float = 0
    ttl_dropped_at: float = 0
    halted_hold: float | None = None  # its `since`
    halted_until: float = 0  # its deadline, until which it must not be announced again


class Due(Struct, frozen=True):
    alerts: list[Alert]
    sent: dict[str, SentAlerts]
    next_at: float  # nothing more is due before this, unless the view changes


def may_notify(row: Row, view: View, *, in_flight_too: bool = False) -> bool:
    """Of a session that is doubtful or cold, all that is said is that its hold has stopped."""
    quiet = row.muted or (row.in_flight and not in_flight_too) or row.held or view.snoozed_until
    return row.attended and not quiet and (row.cache.state is State.WARM or _has_lost_its_hold(row))


def _has_lost_its_hold(row: Row) -> bool:
    if row.hold is None:
        return False
    # A working session that compacts itself is cold for a moment, and its hold goes on.
    is_passing = row.activity is Activity.WORKING and row.cache.reason is Reason.COMPACTED
    return row.counting or (row.hold.terms.until is not None and not is_passing)


def same_expiry(row: Row, expires_at: float) -> bool:
    return abs((row.cache.expires_at or 0) - expires_at) <= SAME_REQUEST_SECONDS


def due_alerts(view: View, sent: Mapping[str, SentAlerts], now: float, *, started_at: float, has_desktop: bool) -> Due:
    settings, sessions = view.settings, []
    updated = {session_id: fired for session_id, fired in sent.items() if _still_matters(fired, now)}
    # With quick tools a request is in flight for the whole turn, and the news of a dropped TTL cannot wait.
    rows = [row for row in view.listed if may_notify(row, view, in_flight_too=_has_just_dropped(row, now))]
    applying = [(row, [rule for rule in settings.alerts_in_force if _applies(rule, row)]) for row in rows]
    soonest = next((row for row, rules in applying if _can_hear(row) and any(r.soonest_only for r in rules)), None)
    for row, rules in applying:
        audible = settings.sound and _can_hear(row)
        rules = [r for r in rules if (row is soonest or not r.soonest_only) and (audible or r.type == "notify")]
        sessions.append(_Session(row, rules, updated.get(row.session_id, SentAlerts()), now))
    for channel in (Channel.DESKTOP, Channel.SOUND):
        fired = [session.threshold(channel) for session in sessions]
        # Sessions that were started together are warned of together, and not one after the other.
        if any(fired):
            for session in compress(sessions, (not one for one in fired)):
                session.threshold(channel, early=True)
    # Or each would sound the same last call as it became the soonest in its turn.
    if last_call := next((session for session in sessions if session.last_call_at), None):
        for session in sessions:
            session.count_as_heard(last_call)
    for session in sessions:
        if settings.push and settings.reminder:
            session.push(PUSH_DELAY_SECONDS if has_desktop else 0)
        session.turn_ended(started_at)
        session.notices()
        if session.has_news:
            updated[session.row.session_id] = session.fired
    alerts = [alert for session in sessions for alert in session.alerts]
    return Due(alerts, updated, min((session.next_at for session in sessions), default=math.inf))


class _Session:
    """Gathers one session's alerts, a topic at a time."""

    def __init__(self, row: Row, rules: list[AlertRule], fired: SentAlerts, now: float) -> None:
        self.row, self._rules, self._now = row, rules, now
        self._expires_at = row.cache.expires_at or 0
        is_same = same_expiry(row, fired.expires_at)
        self.fired = fired if is_same else replace(fired, expires_at=self._expires_at, lowest={}, reminded_at=0)
        self.alerts: list[Alert] = []
        self.has_news = False
        self.last_call_at = 0.0  # the threshold, if a sound for the soonest session only has just fired
        self.next_at = math.inf

    def threshold(self, channel: Channel, *, early: bool = False) -> bool:
        """True if one fired that others may join. `early` also fires one that is nearly due."""
        left = self._expires_at - self._now
        steps = [(at, rule) for rule in self._rules if _channel(rule) is channel for at in _thresholds(rule, left)]
        self.next_at = min((self.next_at, *(self._expires_at - at for at, _ in steps if at < left)))
        near = [at for at, _ in steps if left <= at + (min(at / 10, 30) if at >= _JOINED_SECONDS else 0)]
        if not any(at < self.fired.lowest.get(channel, math.inf) and (early or left <= at) for at in near):
            return False
        lowest = min(near)
        rules = tuple(rule for at, rule in steps if at == lowest)
        if any(rule.soonest_only and rule.type in ("bell", "sound") for rule in rules):
            self.last_call_at = lowest
        self._fire(channel, Topic.EXPIRY, rules, lowest={**self.fired.lowest, channel: lowest})
        if channel is Channel.DESKTOP and not self.fired.reminded_at and set(rules) & set(REMINDER_ALERTS):
            self.fired = replace(self.fired, reminded_at=self._now)
        return lowest >= _JOINED_SECONDS

    def count_as_heard(self, soonest: "_Session") -> None:
        at = soonest.last_call_at
        if self._expires_at - at <= soonest._expires_at and at < self.fired.lowest.get(Channel.SOUND, math.inf):
            self._record(lowest={**self.fired.lowest, Channel.SOUND: at})

    def push(self, delay_seconds: float) -> None:
        if self.row.counting and self.fired.reminded_at and Channel.PUSH not in self.fired.lowest:
            if self._now >= (due_at := self.fired.reminded_at + delay_seconds):
                self._fire(Channel.PUSH, Topic.EXPIRY, (), lowest={**self.fired.lowest, Channel.PUSH: 0})
            else:
                self.next_at = min(self.next_at, due_at)

    def turn_ended(self, launched_at: float) -> None:
        row = self.row
        # Whole seconds, because timer files have no finer time.
        is_fresh = max(row.last_reply_at, row.turn_ended_at) >= max(int(launched_at), self._now - _STOP_FRESH_SECONDS)
        is_new = row.last_reply_at >= self.fired.finished_at + SAME_REQUEST_SECONDS
        if is_fresh and is_new and row.activity is Activity.IDLE:
            for channel in (Channel.DESKTOP, Channel.SOUND):
                if rules := tuple(rule for rule in self._rules if rule.at == "stop" and _channel(rule) is channel):
                    self._fire(channel, Topic.STOP, rules, finished_at=row.last_reply_at)

    def notices(self) -> None:
        row = self.row
        if _has_just_dropped(row, self._now) and row.ttl_dropped_at > self.fired.ttl_dropped_at:
            self._fire(Channel.DESKTOP, Topic.TTL_DROP, (), ttl_dropped_at=row.ttl_dropped_at)
        if row.hold and not row.held and (since := row.hold.terms.since or 0) != self.fired.halted_hold:
            self._fire(
                Channel.DESKTOP, Topic.HOLD_HALTED, (), halted_hold=since, halted_until=row.hold.terms.until or 0
            )

    def _fire(self, channel: Channel, topic: Topic, rules: tuple[AlertRule, ...], **record: object) -> None:
        self.alerts.append(Alert(channel, topic, self.row, rules))
        self._record(**record)

    def _record(self, **record: object) -> None:
        self.fired, self.has_news = replace(self.fired, **record), True


def _still_matters(fired: SentAlerts, now: float) -> bool:
    """One from the future was sent before the clock was set back."""
    matters_until = max(fired.expires_at + 60, fired.ttl_dropped_at + FIVE_MINUTES, fired.halted_until)
    return fired.finished_at - 60 < now < matters_until


def _has_just_dropped(row: Row, now: float) -> bool:
    return row.ttl_dropped_at > now - FIVE_MINUTES and not row.long_ttl


def _channel(rule: AlertRule) -> Channel:
    return Channel.DESKTOP if rule.type == "notify" else Channel.SOUND


def _can_hear(row: Row) -> bool:
    """During a long tool there is nothing that the person could do about a sound."""
    return row.activity is not Activity.WORKING


def _applies(rule: AlertRule, row: Row) -> bool:
    if row.cache.state is not State.WARM or row.in_flight:
        return False
    if rule.ttl and is_long(rule.ttl_seconds) != row.long_ttl:
        return False
    # An unknown cost may be a large one. An unknown size is no evidence of a large session.
    cheap = row.cost_at_risk_usd is not None and row.cost_at_risk_usd < rule.min_cost
    # A threshold at or above the TTL would sound after every reply.
    too_early = not isinstance(rule.at, str) and rule.at >= (row.cache.ttl_seconds or 0)
    return not cheap and not too_early and (row.cache.context_tokens or 0) >= rule.min_tokens


def _thresholds(rule: AlertRule, left: float) -> Iterator[float]:
    """A countdown has one for every second, of which only the current and the next matter."""
    if isinstance(rule.at, str):
        return
    if rule.type != "countdown" or left > rule.at:
        yield rule.at
    else:
        yield from (at for at in (math.ceil(left), math.ceil(left) - 1) if at > 0)
