"""Windows' toasts, through PyWinRT. Any call may raise OSError."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from xml.etree.ElementTree import Element, SubElement, tostring

from winrt.system import Object
from winrt.windows.data.xml.dom import XmlDocument
from winrt.windows.ui.notifications import (
    NotificationSetting,
    ToastActivatedEventArgs,
    ToastNotification,
    ToastNotificationManager,
    ToastNotificationMode,
)

from tray_app.notify.notifier import SUBJECT, TEST_NOTIFICATION, TEST_SUBJECT, Abilities, ChannelError, Notification
from tray_app.present.actions import Action
from tray_app.present.findings import Finding

_BODY = ""  # the argument that a click on the body comes with; a button's is its offer's key
_MOST_BUTTONS = 5  # with more, Windows shows nothing
_LONGEST_PASSING_SECONDS = 25
_MOST_REMEMBERED = 200  # nobody withdraws the notifications that go away by themselves
_DELIVERY_PATIENCE_SECONDS = 3
_SWITCH_ON = "Switch them on in Settings, System, Notifications."


class ToastNotifier:
    """Shows toasts under our own name, and hears their clicks."""

    abilities = Abilities(click=True, buttons=True, withdrawal=True)

    def __init__(self, app_id: str, post: Callable[[Action], None]) -> None:
        self._app_id = app_id
        self._post = post
        self._group = str(os.getpid())  # keys start again in each process
        self._notifier = ToastNotificationManager.create_toast_notifier(app_id)
        self._shown: dict[int, ToastNotification] = {}  # a toast reports clicks only while it is kept

    def has_desktop(self) -> bool:
        return True

    def show(self, notification: Notification) -> None:
        if self._is_switched_off():
            raise ChannelError("notifications are switched off in Windows' settings")
        content = XmlDocument()
        content.load_xml(_as_xml(notification))
        toast = ToastNotification(content)
        toast.tag = str(notification.key)
        toast.group = self._group
        toast.expiration_time = datetime.now(UTC) + timedelta(seconds=notification.seconds)  # holds if we crash too
        toast.add_activated(partial(self._on_click, notification))
        self._notifier.show(toast)
        self._shown[notification.key] = toast
        if len(self._shown) > _MOST_REMEMBERED:
            del self._shown[next(iter(self._shown))]

    def withdraw(self, key: int) -> None:
        toast = self._shown.pop(key, None)
        if toast is None:
            return
        # Either fails if the toast has gone from there already.
        with suppress(OSError):
            self._notifier.hide(toast)
        with suppress(OSError):
            ToastNotificationManager.history.remove(str(key), self._group, self._app_id)

    def diagnose(self) -> Finding:
        if self._is_switched_off():
            return Finding(SUBJECT, f"switched off ({self._notifier.setting.name.lower()})", _SWITCH_ON)
        if _is_do_not_disturb_on():
            fix = "Switch it off, or add warmtray to the priority notifications."
            return Finding(SUBJECT, "toasts; Do Not Disturb is on", fix, optional=True)
        return Finding(SUBJECT, "toasts")

    def send_test(self) -> Finding:
        self.show(TEST_NOTIFICATION)
        deadline = time.monotonic() + _DELIVERY_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if any(toast.group == self._group for toast in ToastNotificationManager.history.get_history(self._app_id)):
                return Finding(TEST_SUBJECT, "delivered to the notification centre")
            time.sleep(0.1)
        return Finding(TEST_SUBJECT, "sent, and not found in the notification centre", _SWITCH_ON)

    def _is_switched_off(self) -> bool:
        with suppress(OSError):  # Windows has no setting for an app before its first toast
            return bool(self._notifier.setting != NotificationSetting.ENABLED)
        return False

    def _on_click(self, notification: Notification, toast: ToastNotification, event: Object) -> None:
        """Called on a thread of Windows' own."""
        actions = {offer.key: offer.action for offer in notification.buttons} | {_BODY: notification.click}
        if action := actions.get(event.as_(ToastActivatedEventArgs).arguments):
            self._post(action)


def _is_do_not_disturb_on() -> bool:
    with suppress(OSError, AttributeError):  # older releases of Windows cannot say
        return bool(ToastNotificationManager.get_default().notification_mode != ToastNotificationMode.UNRESTRICTED)
    return False


def _as_xml(notification: Notification) -> str:
    toast = Element("toast")
    binding = SubElement(SubElement(toast, "visual"), "binding", template="ToastGeneric")
    SubElement(binding, "text").text = notification.message.title
    SubElement(binding, "text").text = notification.message.body
    SubElement(toast, "audio", silent="true")  # sounds are ours to play
    if notification.buttons:
        actions = SubElement(toast, "actions")
        for offer in notification.buttons[:_MOST_BUTTONS]:
            SubElement(actions, "action", content=offer.label, arguments=offer.key)
        # A reminder stays on screen, where its clicks are sure to reach us. Windows allows it only with a button.
        if notification.seconds > _LONGEST_PASSING_SECONDS:
            toast.set("scenario", "reminder")
    return tostring(toast, encoding="unicode")
