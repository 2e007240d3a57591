"""Pushes warnings, and tries again for as long as they are true, since the network may be down for a moment."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from tray_app.core.alerts import Alert
from tray_app.core.view import View
from tray_app.notify.push import push
from tray_app.present.messages import Message, compose
from tray_app.runtime.delivery import Delivery
from tray_app.runtime.worker import Worker

_TEST_PATIENCE_SECONDS = 60


class Pushes:
    """Called from the engine's thread. The sending itself runs on a worker."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.worker = Worker("Push", wake)
        self._wake = wake
        self._urls: Sequence[str] = ()
        self._settled_urls: dict[Delivery, set[str]] = {}  # for each, those that need no further try

    @property
    def retry_at(self) -> float:
        return min((delivery.retry_at for delivery in self._settled_urls), default=math.inf)

    def send(self, alerts: Sequence[Alert], view: View, now: float) -> None:
        self._attempt(Delivery(alerts, now), set(), view, now)

    def test(self, message: Message, view: View) -> None:
        self._urls = view.settings.push
        self.worker.submit(partial(push, self._urls, message), _TEST_PATIENCE_SECONDS)

    def review(self, view: View, now: float) -> None:
        if view.settings.push != self._urls:
            self.worker.problem = None  # it was about other URLs
        for delivery, settled in list(self._settled_urls.items()):
            still_true = delivery.still_true(view)
            if not still_true or settled.issuperset(view.settings.push):
                del self._settled_urls[delivery]
            elif now >= delivery.retry_at:
                del self._settled_urls[delivery]
                self._attempt(Delivery(still_true, now, after=delivery), settled, view, now)

    def _attempt(self, delivery: Delivery, settled: set[str], view: View, now: float) -> None:
        self._urls = view.settings.push
        self._settled_urls[delivery] = settled
        send = partial(push, self._urls, compose(delivery.alerts, now), settled)
        self.worker.submit(partial(delivery.attempt, send, self._wake), delivery.alerts[0].row.seconds_left(now))
