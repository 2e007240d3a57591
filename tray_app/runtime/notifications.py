"""Puts notifications on the screen, and takes back those that are no longer true."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from tray_app.core.alerts import Alert, true_until
from tray_app.core.view import View
from tray_app.notify.notifier import Notification, Notifier
from tray_app.present.actions import Action, KeepWarm, Offer, Place, go_to, offers_for
from tray_app.present.messages import Message, compose
from tray_app.present.totals import limits_beside_an_offer
from tray_app.runtime.delivery import Delivery
from tray_app.runtime.worker import Worker

_NOTICE_SECONDS = 15
_NOTICE_PATIENCE_SECONDS = 30
_WITHDRAWAL_PATIENCE_SECONDS = 3600


class Notifications:
    """Called from the engine's thread. The notifier itself runs on a worker."""

    def __init__(self, notifier: Notifier, wake: Callable[[], None]) -> None:
        self.worker = Worker("Notification", wake)
        self._notifier = notifier
        self._keys = itertools.count(1)
        self._standing: dict[int, Delivery] = {}  # those that stay for as long as one of their alerts is true
        self._wake = wake

    @property
    def can_be_seen(self) -> bool:
        return self._notifier.has_desktop() and not self.worker.problem

    @property
    def retry_at(self) -> float:
        return min((one.retry_at for one in self._standing.values()), default=math.inf)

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
        """Withdraws what is no longer true, and tries again what is still true and could not be shown."""
        for key, delivery in list(self._standing.items()):
            still_true = delivery.still_true(view)
            if not still_true:
                self._withdraw(key)
            elif now >= delivery.retry_at:
                self._show(key, still_true, view, now)

    def withdraw_all(self) -> None:
        for key in list(self._standing):
            self._withdraw(key)

    def _show(self, key: int, alerts: Sequence[Alert], view: View, now: float) -> None:
        rows = [alert.row for alert in alerts]
        seconds = max(true_until(alert, now) for alert in alerts) - now
        buttons = offers_for(rows, view, now, Place.NOTIFICATION)
        message = compose(alerts, now)
        if any(isinstance(button.action, KeepWarm) for button in buttons) and self._notifier.abilities.buttons:
            message = replace(message, body="\n".join([message.body, *limits_beside_an_offer(rows, view, now)]))
        notification = Notification(message, seconds, key=key, click=go_to(rows), buttons=buttons)
        notification = self._within_abilities(notification)
        delivery = Delivery(alerts, now, after=self._standing.get(key))
        self._standing[key] = delivery
        show = partial(self._notifier.show, notification)
        self.worker.submit(partial(delivery.attempt, show, self._wake), seconds)

    def _within_abilities(self, notification: Notification) -> Notification:
        abilities = self._notifier.abilities
        if not abilities.click:
            notification = replace(notification, click=None)
        return notification if abilities.buttons else replace(notification, buttons=[])

    def _withdraw(self, key: int) -> None:
        del self._standing[key]
        if self._notifier.abilities.withdrawal:
            withdraw = partial(self._notifier.withdraw, key)
            self.worker.submit(withdraw, _WITHDRAWAL_PATIENCE_SECONDS, proves_health=False)
