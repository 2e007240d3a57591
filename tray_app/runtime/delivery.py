"""One attempt to deliver some alerts, and when to try again."""

import math
from collections.abc import Callable, Sequence

from tray_app.core.alerts import Alert, is_still_true
from tray_app.core.view import View

_FIRST_RETRY_SECONDS = 3
_LONGEST_RETRY_SECONDS = 20


class Delivery:
    """The engine's thread makes it and asks about it, and a worker runs `attempt`."""

    def __init__(self, alerts: Sequence[Alert], now: float, *, after: Delivery | None = None) -> None:
        """`after` is the attempt that has failed, if this is not the first."""
        self.alerts = list(alerts)
        self._pause_seconds: float = (
            min(after._pause_seconds * 2, _LONGEST_RETRY_SECONDS) if after else _FIRST_RETRY_SECONDS
        )
        self._made_at = now
        self._has_failed = False

    @property
    def retry_at(self) -> float:
        return self._made_at + self._pause_seconds if self._has_failed else math.inf

    def attempt(self, send: Callable[[], object], failed: Callable[[], None]) -> None:
        try:
            send()
        except Exception:
            self._has_failed = True
            failed()
            raise

    def still_true(self, view: View) -> list[Alert]:
        rows = {row.session_id: row for row in view.listed}
        return [
            alert
            for alert in self.alerts
            if alert.row.session_id in rows and is_still_true(alert, rows[alert.row.session_id], view)
        ]
