"""Notifications on Windows: toasts, and balloons wherever a toast fails."""

import logging
from collections.abc import Callable

from tray_app.notify.notifier import SUBJECT, Abilities, Notification, Notifier
from tray_app.present.findings import Finding

_TOAST_ERRORS = (ImportError, OSError)  # ImportError: a policy can forbid PyWinRT's unsigned library


class WindowsNotifier:
    """Tries a toast each time, since Windows' notification service can be late at login."""

    abilities = Abilities(click=True, buttons=True, withdrawal=True)

    def __init__(self, open_toasts: Callable[[], Notifier], balloons: Notifier) -> None:
        self._open_toasts = open_toasts
        self._balloons = balloons
        self._toasts: Notifier | None = None

    def has_desktop(self) -> bool:
        return True

    def show(self, notification: Notification) -> None:
        try:
            self._opened_toasts().show(notification)
        except _TOAST_ERRORS as error:
            logging.warning("a toast failed, so showing a balloon instead: %r", error)
            self._balloons.show(notification)

    def withdraw(self, key: int) -> None:
        if self._toasts:
            self._toasts.withdraw(key)
        self._balloons.withdraw(key)

    def diagnose(self) -> Finding:
        try:
            return self._opened_toasts().diagnose()
        except _TOAST_ERRORS as error:
            text = f"balloons, which have no buttons, because toasts fail: {error}"
            return Finding(SUBJECT, text, "Toasts need Windows 10 or later, with its desktop.", optional=True)

    def send_test(self) -> Finding:
        try:
            return self._opened_toasts().send_test()
        except _TOAST_ERRORS:
            return self._balloons.send_test()

    def _opened_toasts(self) -> Notifier:
        if self._toasts is None:  # late: it takes several megabytes
            self._toasts = self._open_toasts()
        return self._toasts
