"""Sends the alerts that are due, once, each through its channel."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.alert_rules import Channel
from tray_app.core.alerts import Alert, Circumstances, Due, SentAlerts, Topic, due_alerts
from tray_app.core.settings import AlertRule
from tray_app.core.view import View
from tray_app.notify.notifier import Notifier, Speaker
from tray_app.present.actions import Copy, Offer, go_to
from tray_app.present.messages import Message, compose
from tray_app.present.wording import sanitise_line
from tray_app.runtime.notifications import Notifications
from tray_app.runtime.pushes import Pushes
from tray_app.runtime.worker import Worker
from tray_app.storage.names import SENT_ALERTS
from tray_app.storage.paths import Paths
from tray_app.storage.state_file import StateFile

_TEST = Message("warmtray test alert", "This is how a warning looks when a cache is about to expire.")
_PASSING_TOPICS = (Topic.TURN_END, Topic.TTL_DROP)  # there is nothing to do about them, so they need not stay
_SOUND_PATIENCE_SECONDS = 5
_TICK_PATIENCE_SECONDS = 0.7  # a late tick would be a wrong one


class _SentFile(Struct, frozen=True):
    sessions: dict[str, SentAlerts] = {}


class Alerter:
    """Asks the core what is due, records it in a file that all our processes share, and hands it to the workers."""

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
        """`watch` leaves the alerts to a running tray (`is_our_turn`), and prints those it sends (`announce`)."""
        self._speaker = speaker
        self._is_our_turn = is_our_turn
        self._announce = announce
        self._notifications = Notifications(notifier, wake)
        self._sounds = Worker("Sound", wake)
        self._pushes = Pushes(wake)
        self._sent = StateFile(paths.state(SENT_ALERTS), _SentFile)
        self._started_at = math.inf
        self._planned_for: View | None = None
        self._next_at = math.inf

    @property
    def problems(self) -> list[str]:
        return [worker.problem for worker in self._workers if worker.problem]

    def next_alert_at(self, view: View, now: float) -> float:
        """When the next alert is due, which may be now. It is worked out once for each view."""
        if view is not self._planned_for:
            due = self._due(view, self._sent.value, now)
            self._planned_for = view
            self._next_at = now if due.alerts else due.next_at
        return self._next_at

    def send(self, view: View, now: float) -> None:
        alerts = self._claim(view, now)
        sounds = [alert for alert in alerts if alert.channel is Channel.SOUND]
        if sounds:
            self._sound(sounds, now, is_alone=len(sounds) == len(alerts))
        for topic in Topic:
            together = [alert for alert in alerts if alert.channel is Channel.DESKTOP and alert.topic is topic]
            if together:
                self._notify(together, view, now)
        pushes = [alert for alert in alerts if alert.channel is Channel.PUSH]
        if pushes:
            self._pushes.send(pushes, view, now)

    def review(self, view: View, now: float) -> None:
        """Drops what the view has outdated, and tries again what has failed and is still true."""
        self._notifications.review(view, now)
        self._pushes.review(view, now)

    @property
    def retry_at(self) -> float:
        return min(self._notifications.retry_at, self._pushes.retry_at)

    def test(self, view: View) -> None:
        self.notice(_TEST)
        self._play([AlertRule(at=0, type="sound")])
        if view.settings.push:
            self._pushes.test(_TEST, view)

    def notice(self, message: Message, *, command: str | None = None) -> None:
        """A notification that goes away by itself. With a `command`, it shows that and offers to copy it."""
        buttons = []
        if command:
            message = replace(message, body=f"{message.body}\n{sanitise_line(command, 300)}")
            buttons.append(Offer("copy", "Copy command", Copy(command)))
        self._announce(message)
        self._notifications.notice(message, click=Copy(command) if command else None, buttons=buttons)

    def drain(self, timeout: float) -> None:
        for worker in self._workers:
            worker.drain(timeout)

    def close(self) -> None:
        self._notifications.withdraw_all()
        self.drain(1)

    @property
    def _workers(self) -> tuple[Worker, ...]:
        return self._notifications.worker, self._sounds, self._pushes.worker

    def _due(self, view: View, sent: _SentFile, now: float) -> Due:
        self._started_at = min(self._started_at, now)
        circumstances = Circumstances(now, self._started_at, has_desktop=self._notifications.can_be_seen)
        return due_alerts(view, sent.sessions, circumstances)

    def _claim(self, view: View, now: float) -> list[Alert]:
        """Records the due alerts as sent, and returns those that are ours to send."""
        is_our_turn = self._is_our_turn()
        due = self._due(view, self._sent.value, now)
        if is_our_turn:
            try:
                with self._sent.locked() as latest:  # another process may have sent them
                    due = self._due(view, latest, now)
                    self._sent.save(_SentFile(due.sent))
            except OSError as error:
                logging.warning("cannot record sent alerts: %s", error)
        self._sent.value = _SentFile(due.sent)  # saved or not, this process must not send them again
        self._planned_for = view
        self._next_at = due.next_at
        return due.alerts if is_our_turn else []

    def _sound(self, alerts: Sequence[Alert], now: float, *, is_alone: bool) -> None:
        """Of sounds that are due together, only the most urgent plays."""
        most_urgent = min(alerts, key=_sound_priority)
        self._play(most_urgent.rules)
        # A terminal says why it rang, unless a notification is about to.
        if is_alone and not _only_ticks(most_urgent.rules):
            self._announce(compose([alert for alert in alerts if alert.topic is most_urgent.topic], now))

    def _play(self, rules: Sequence[AlertRule]) -> None:
        patience_seconds = _TICK_PATIENCE_SECONDS if _only_ticks(rules) else _SOUND_PATIENCE_SECONDS
        for rule in rules:
            self._sounds.submit(partial(self._speaker.play, rule), patience_seconds)

    def _notify(self, alerts: Sequence[Alert], view: View, now: float) -> None:
        message = compose(alerts, now)
        self._announce(message)
        if alerts[0].topic in _PASSING_TOPICS:
            self._notifications.notice(message, click=go_to([alert.row for alert in alerts]))
        else:
            self._notifications.raise_for(alerts, view, now)


def _only_ticks(rules: Sequence[AlertRule]) -> bool:
    return all(rule.type == "countdown" for rule in rules)


def _sound_priority(alert: Alert) -> tuple[bool, bool]:
    """The lowest plays: a warning goes before a tick, and a tick before other news."""
    return alert.topic is not Topic.EXPIRY, _only_ticks(alert.rules)
