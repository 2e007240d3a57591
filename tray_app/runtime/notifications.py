"""Puts notifications on the screen, and takes back those that are no longer true."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.alerts import Alert, is_still_true, true_until
from tray_app.core.view import View
from tray_app.notify.notifier import NoService, Notification, Notifier
from tray_app.present.actions import Action, Offer, Place, go_to, offers_for
from tray_app.present.messages import Message, compose
from tray_app.runtime.worker import Worker

_NOTICE_SECONDS = 15
_NOTICE_PATIENCE_SECONDS = 30
_WITHDRAWAL_PATIENCE_SECONDS = 3600
_RETRY_SECONDS = 3


class _Standing(Struct):
    """A notification that stays for as long as one of its alerts is true."""

    alerts: list[Alert]
    tried_at: float
    found_no_service: bool = False


class Notifications:
    """Called from the engine's thread. The notifier itself runs on a worker."""

    def __init__(self, notifier: Notifier, problem_changed: Callable[[], None]) -> None:
        self.worker = Worker("Notification", problem_changed)
        self._notifier = notifier
        self._keys = itertools.count(1)
        self._standing: dict[int, _Standing] = {}

    @property
    def can_be_seen(self) -> bool:
        return self._notifier.has_desktop() and not self.worker.problem

    def notice(self, message: Message, *, click: Action | None, buttons: Sequence[Offer] = ()) -> None:
        """Shows one that goes away by itself."""
        notification = Notification(message, _NOTICE_SECONDS, key=next(self._keys), click=click, buttons=buttons)
        notification = self._within_abilities(notification)
        self.worker.submit(partial(self._notifier.show, notification), _NOTICE_PATIENCE_SECONDS)

    def raise_for(self, alerts: Sequence[Alert], view: View, now: float) -> None:
        """Shows one that stays. It takes the place of earlier ones on the same sessions and topic."""
        replaced = {(alert.row.session_id, alert.topic) for alert in alerts}
        for standing in self._standing.values():
            standing.alerts = [one for one in standing.alerts if (one.row.session_id, one.topic) not in replaced]
        self.review(view, now)
        self._show(next(self._keys), alerts, view, now)

    def review(self, view: View, now: float) -> None:
        """Withdraws what is no longer true. Shows again what is, if the desktop's service was not running yet."""
        if not self._standing:
            return
        rows = {row.session_id: row for row in view.listed}
        for key, standing in list(self._standing.items()):
            still_true = [
                alert
                for alert in standing.alerts
                if alert.row.session_id in rows and is_still_true(alert, rows[alert.row.session_id], view)
            ]
            if not still_true:
                self._withdraw(key)
            elif standing.found_no_service and now >= standing.tried_at + _RETRY_SECONDS:
                self._show(key, still_true, view, now)

    def withdraw_all(self) -> None:
        for key in list(self._standing):
            self._withdraw(key)

    def _show(self, key: int, alerts: Sequence[Alert], view: View, now: float) -> None:
        rows = [alert.row for alert in alerts]
        seconds = max(true_until(alert, now) for alert in alerts) - now
        buttons = offers_for(rows, view, now, Place.NOTIFICATION)
        notification = Notification(compose(alerts, now), seconds, key=key, click=go_to(rows), buttons=buttons)
        notification = self._within_abilities(notification)
        self._standing[key] = _Standing(list(alerts), tried_at=now)
        self.worker.submit(partial(self._deliver, notification, self._standing[key]), seconds)

    def _within_abilities(self, notification: Notification) -> Notification:
        abilities = self._notifier.abilities
        if not abilities.click:
            notification = replace(notification, click=None)
        return notification if abilities.buttons else replace(notification, buttons=[])

    def _deliver(self, notification: Notification, standing: _Standing) -> None:
        """Runs on the worker."""
        try:
            self._notifier.show(notification)
        except NoService:
            standing.found_no_service = True
            raise

    def _withdraw(self, key: int) -> None:
        del self._standing[key]
        if self._notifier.abilities.withdrawal:
            withdraw = partial(self._notifier.withdraw, key)
            self.worker.submit(withdraw, _WITHDRAWAL_PATIENCE_SECONDS, proves_health=False)
