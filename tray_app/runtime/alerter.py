"""Sends the alerts that are due, once, and takes back notifications that are no longer true."""

import itertools
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from tray_app.core.alerts import Alert, Channel, Due, SentAlerts, Topic, due_alerts, may_notify, same_expiry
from tray_app.core.settings import AlertRule
from tray_app.core.view import View
from tray_app.notify.notifier import NoService, Notifier, Speaker
from tray_app.present.messages import Message, compose
from tray_app.present.offers import buttons
from tray_app.runtime.worker import Worker
from tray_app.storage.names import SENT_ALERTS
from tray_app.storage.paths import Paths
from tray_app.storage.state_file import StateFile

_TEST = Message("warmtray test alert", "This is how a warning looks when a cache is about to expire.")
_NOTICE_SECONDS = 15
_RETRY_SECONDS = 3


class _SentFile(Struct, frozen=True):
    sessions: dict[str, SentAlerts] = {}


class Alerter:
    def __init__(
        self,
        paths: Paths,
        notifier: Notifier,
        speaker: Speaker,
        wake: Callable[[], None],
        *,
        is_our_turn: Callable[[], bool] = lambda: True,
        announce: Callable[[Message], None] = lambda message: None,
    ) -> None:
        self.next_at = 0.0
        self._notifier, self._speaker = notifier, speaker
        self._is_our_turn, self._announce = is_our_turn, announce
        self._sent = StateFile(paths.state(SENT_ALERTS), _SentFile)
        self._started_at = time.time()
        self._view: View | None = None
        self._keys = itertools.count(1)
        self._showing: dict[int, dict[str, float]] = {}  # notification, then session id to the expiry it warns of
        self._unshown: dict[int, Sequence[Alert]] = {}  # for want of a service, which may be starting
        self._retry_at = 0.0
        names = {Channel.DESKTOP: "Notification", Channel.SOUND: "Sound", Channel.PUSH: "Push"}
        self._workers = {channel: Worker(name, wake) for channel, name in names.items()}

    @property
    def problems(self) -> list[str]:
        return [worker.problem for worker in self._workers.values() if worker.problem]

    def has_work(self, view: View, now: float) -> bool:
        if self._unshown and not 0 < self._retry_at - now <= _RETRY_SECONDS:
            self._show_again(view, now)
        if view is self._view and now < self.next_at:
            return False
        if self._view and self._view.settings.push != view.settings.push:
            self._workers[Channel.PUSH].problem = None  # it was about other URLs
        self._view = view
        self._close_outdated(view)
        due = self._due(view, self._sent.value, now)
        self.next_at = due.next_at
        return bool(due.alerts)

    def send(self, view: View, now: float) -> None:
        if not self._is_our_turn():
            self._sent.value = _SentFile(self._due(view, self._sent.value, now).sent)
            return
        alerts: list[Alert] = []

        def claim(stored: _SentFile) -> _SentFile:
            # Under the file's lock, so that of two processes only one sends.
            due = self._due(view, stored, now)
            alerts[:] = due.alerts
            self.next_at = due.next_at
            return _SentFile(due.sent)

        try:
            self._sent.update(claim)
        except OSError as error:
            logging.warning("cannot record sent alerts: %s", error)
        # Of sounds that are due together, only the most urgent plays.
        if sounds := [alert for alert in alerts if alert.channel is Channel.SOUND]:
            loudest = min(sounds, key=lambda alert: (alert.topic is Topic.STOP, alert.rules[0].type == "countdown"))
            self._play(loudest.rules)
            # A terminal says why it rang, unless a notification is about to.
            if len(sounds) == len(alerts) and loudest.rules[0].type != "countdown":
                self._announce(compose([alert for alert in sounds if alert.topic is loudest.topic], now))
        for topic in Topic:
            if group := [alert for alert in alerts if alert.channel is Channel.DESKTOP and alert.topic is topic]:
                self._notify(group, view, now)
        if group := [alert for alert in alerts if alert.channel is Channel.PUSH]:
            self._push(view, compose(group, now), group[0].row.seconds_left(now))

    def test(self, view: View) -> None:
        self.notice(_TEST)
        self._play([AlertRule(0, "sound")])
        if view.settings.push:
            self._push(view, _TEST, 60)

    def notice(self, message: Message) -> None:
        """A notification that goes away by itself."""
        self._announce(message)
        self._workers[Channel.DESKTOP].submit(partial(self._notifier.show, 0, message, _NOTICE_SECONDS, ()), 30)

    def close(self) -> None:
        for key in list(self._showing):
            self._withdraw(key)
        for worker in self._workers.values():
            worker.drain(1)

    def _due(self, view: View, stored: _SentFile, now: float) -> Due:
        self._started_at = min(self._started_at, now)  # the clock may have been set back
        desktop = self._notifier.available and not self._workers[Channel.DESKTOP].problem
        return due_alerts(view, stored.sessions, now, started_at=self._started_at, has_desktop=desktop)

    def _notify(self, alerts: Sequence[Alert], view: View, now: float) -> None:
        message = compose(alerts, now)
        if alerts[0].topic in (Topic.STOP, Topic.TTL_DROP):
            return self.notice(message)
        about = {alert.row.session_id: alert.row.cache.expires_at or 0 for alert in alerts}
        if alerts[0].topic is Topic.EXPIRY:  # it takes the place of earlier warnings
            for sessions, session_id in itertools.product(self._showing.values(), about):
                sessions.pop(session_id, None)
            self._close_outdated(view)
        self._showing[key := next(self._keys)] = about
        self._announce(message)
        return self._show(key, alerts, view, now)

    def _show(self, key: int, alerts: Sequence[Alert], view: View, now: float) -> None:
        rows = [alert.row for alert in alerts]
        message, offers = compose(alerts, now), buttons(rows, view, now)
        seconds = max(row.cache.expires_at or 0 for row in rows) - now
        if alerts[0].topic is Topic.HOLD_HALTED:  # its cache may be gone already, and its user is away
            seconds = max(seconds, *((row.hold.terms.until or 0) - now for row in rows if row.hold))

        def show() -> None:
            try:
                self._notifier.show(key, message, seconds, offers)
            except NoService:
                self._unshown[key] = alerts
                raise

        self._workers[Channel.DESKTOP].submit(show, seconds)

    def _show_again(self, view: View, now: float) -> None:
        self._retry_at = now + _RETRY_SECONDS
        for key in list(self._unshown):
            alerts, still_true = self._unshown.pop(key), _still_true(self._showing.get(key, {}), view)
            if alerts := [alert for alert in alerts if alert.row.session_id in still_true]:
                self._show(key, alerts, view, now)

    def _play(self, rules: Sequence[AlertRule]) -> None:
        # A late tick would be a wrong one.
        patience = 0.7 if all(rule.type == "countdown" for rule in rules) else 5
        for rule in rules:
            self._workers[Channel.SOUND].submit(partial(self._speaker.play, rule), patience)

    def _push(self, view: View, message: Message, stale_after_seconds: float) -> None:
        from tray_app.notify.push import push

        self._workers[Channel.PUSH].submit(partial(push, view.settings.push, message), stale_after_seconds)

    def _close_outdated(self, view: View) -> None:
        for key, sessions in list(self._showing.items()):
            if not _still_true(sessions, view):
                self._withdraw(key)

    def _withdraw(self, key: int) -> None:
        del self._showing[key]
        self._workers[Channel.DESKTOP].submit(partial(self._notifier.close, key), 3600, proves_health=False)


def _still_true(warnings: Mapping[str, float], view: View) -> set[str]:
    """Of session ids with the expiries that they were warned of."""
    rows = (row for row in view.listed if row.session_id in warnings and may_notify(row, view))
    return {row.session_id for row in rows if same_expiry(row, warnings[row.session_id])}
