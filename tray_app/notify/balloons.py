"""Notifications as balloons from the Windows tray icon."""

import threading
from typing import Protocol

from tray_app.notify.last_resort import MOST_BODY_UNITS, MOST_TITLE_UNITS, show_with_plyer
from tray_app.notify.notifier import SUBJECT, TEST_NOTIFICATION, TEST_SUBJECT, Abilities, Notification
from tray_app.present.actions import Action
from tray_app.present.findings import Finding
from tray_app.present.widths import cut_utf16

_ICON_PATIENCE_SECONDS = 3  # an alert can be due at launch, a moment before the icon is there


class BalloonIcon(Protocol):
    """The part of the Windows tray that balloons come from."""

    appeared: threading.Event
    balloon_click: Action | None

    def notify(self, message: str, title: str) -> None: ...

    def remove_notification(self) -> None: ...


class BalloonNotifier:
    """An icon shows one balloon at a time. A process with no icon, such as `watch`, uses the last resort."""

    abilities = Abilities(click=True, withdrawal=True)

    def __init__(self, icon: BalloonIcon | None) -> None:
        self._icon = icon
        self._showing_key: int | None = None

    def has_desktop(self) -> bool:
        return True

    def show(self, notification: Notification) -> None:
        message = notification.message
        if self._icon and self._icon.appeared.wait(_ICON_PATIENCE_SECONDS):
            self._showing_key = notification.key
            self._icon.balloon_click = notification.click
            self._icon.notify(cut_utf16(message.body, MOST_BODY_UNITS), cut_utf16(message.title, MOST_TITLE_UNITS))
        else:
            show_with_plyer(message)

    def withdraw(self, key: int) -> None:
        if self._icon and key == self._showing_key:
            self._icon.remove_notification()

    def diagnose(self) -> Finding:
        return Finding(SUBJECT, "from the tray icon; Do Not Disturb hides them")

    def send_test(self) -> Finding:
        self.show(TEST_NOTIFICATION)
        return Finding(TEST_SUBJECT, "sent, and the system does not say whether it was delivered")
