"""Notifications through org.freedesktop.Notifications, with buttons and closing."""

import html
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.threading import DBusRouter, RouterClosed, open_dbus_connection
from jeepney.wrappers import unwrap_msg
from msgspec import Struct

from tray_app.files.bundled import bundled
from tray_app.host import dbus
from tray_app.host.dbus import BUS_ERRORS, NOTIFICATIONS, session_bus_address
from tray_app.notify.last_resort import show_with_plyer
from tray_app.notify.notifier import SUBJECT, TEST_NOTIFICATION, TEST_SUBJECT, Abilities, ChannelError, Notification
from tray_app.present.actions import Action, GoTo, Offer
from tray_app.present.findings import Finding

_PATH = "/org/freedesktop/Notifications"
_TIMEOUT_SECONDS = 5
# A server that stalls still shows a notification when it wakes, so giving up and trying again would show it twice.
_NOTIFY_TIMEOUT_SECONDS = 60
_HINTS = {"urgency": ("y", 1), "suppress-sound": ("b", True)}  # normal urgency; sounds are ours to play
_REPLACES_NONE = 0
_BODY = "default"  # the name under which a click on the body is reported
_MOST_REMEMBERED = 200  # nobody withdraws the notifications that go away by themselves


class _Answer(Struct):
    results: tuple[Any, ...]
    server: str  # the bus name of the process that answered


class _Shown(Struct):
    server: str
    server_id: int
    actions: dict[str, Action]  # by the name that the server reports when its button is clicked


class FreedesktopNotifier:
    """Speaks to whichever notification server the session bus has, and hears its buttons."""

    abilities = Abilities(click=True, buttons=True, withdrawal=True)

    def __init__(self, post: Callable[[Action], None]) -> None:
        self._post = post
        self._router: Any = None
        self._clicks: queue.Queue[Any] = queue.Queue()
        self._shown: dict[int, _Shown] = {}
        self._listener = threading.Thread(target=self._listen, name="buttons", daemon=True)

    def has_desktop(self) -> bool:
        return session_bus_address() is not None

    def show(self, notification: Notification) -> None:
        message = notification.message
        if not self.has_desktop() and os.environ.get("DISPLAY"):
            show_with_plyer(message)
            return
        (capabilities,) = self._call(NOTIFICATIONS, "GetCapabilities").results
        body = html.escape(message.body, quote=False) if "body-markup" in capabilities else message.body

        offers = list(notification.buttons)
        if notification.click:
            # It must come with any button: without it, dunst takes a click on the body for a lone button's.
            label = "Go to session" if isinstance(notification.click, GoTo) else ""
            offers.insert(0, Offer(_BODY, label, notification.click))
        names_and_labels = []
        if "actions" in capabilities:
            names_and_labels = [part for offer in offers for part in (offer.key, offer.label)]

        icon = Path(bundled("assets", "warmtray.png")).as_uri()
        milliseconds = max(1, int(notification.seconds * 1000))
        arguments = ("warmtray", _REPLACES_NONE, icon, message.title, body, names_and_labels, _HINTS, milliseconds)
        answer = self._call(NOTIFICATIONS, "Notify", "susssasa{sv}i", arguments)
        actions = {offer.key: offer.action for offer in offers if offer.action}
        self._shown[notification.key] = _Shown(answer.server, answer.results[0], actions)
        if len(self._shown) > _MOST_REMEMBERED:
            del self._shown[next(iter(self._shown))]

    def withdraw(self, key: int) -> None:
        shown = self._shown.pop(key, None)
        if shown:
            with suppress(ChannelError):  # it is an error to close one that has gone already
                self._call(shown.server, "CloseNotification", "u", (shown.server_id,))

    def diagnose(self) -> Finding:
        names = dbus.service_names()
        if names is None:
            return Finding(SUBJECT, dbus.NO_BUS, dbus.NO_BUS_ADVICE)
        if NOTIFICATIONS not in names:
            return Finding(SUBJECT, "no service", "Start a notification daemon, such as dunst or mako.")
        return Finding(SUBJECT, "found")

    def send_test(self) -> Finding:
        name, _vendor, version, _protocol = self._call(NOTIFICATIONS, "GetServerInformation").results
        self.show(TEST_NOTIFICATION)
        return Finding(TEST_SUBJECT, f"delivered to {name} {version}; if you saw none, Do Not Disturb is on")

    def _call(self, server: str, method: str, signature: str | None = None, body: tuple[Any, ...] = ()) -> _Answer:
        call = new_method_call(DBusAddress(_PATH, server, NOTIFICATIONS), method, signature, body)
        timeout = _NOTIFY_TIMEOUT_SECONDS if method == "Notify" else _TIMEOUT_SECONDS
        for _ in range(2):  # the first try may be on a connection that has since been lost
            try:
                reply = self._connected().send_and_get_reply(call, timeout=timeout)
                return _Answer(unwrap_msg(reply), reply.header.fields[HeaderFields.sender])
            except DBusErrorResponse as error:
                if error.name.startswith("org.freedesktop.DBus.Error."):
                    raise ChannelError("no notification service is running") from None
                short_name = error.name.split(".")[-1]
                raise ChannelError(f"the notification service refused ({short_name})") from None
            except TimeoutError:
                raise ChannelError("the notification service does not answer") from None
            except (*BUS_ERRORS, RouterClosed, KeyError):  # KeyError: jeepney 0.9, if the bus goes during a call
                self._disconnect()
        raise ChannelError("there is no session bus")

    def _connected(self) -> Any:
        if not self._router:
            self._router = DBusRouter(open_dbus_connection(session_bus_address() or ""))
            rule = MatchRule(type="signal", interface=NOTIFICATIONS, member="ActionInvoked")
            self._router.filter(rule, queue=self._clicks)
            self._router.send_and_get_reply(message_bus.AddMatch(rule), timeout=_TIMEOUT_SECONDS)
            if not self._listener.is_alive():
                self._listener.start()
        return self._router

    def _disconnect(self) -> None:
        router = self._router
        self._router = None
        if router:
            router.close()
            router.conn.close()

    def _listen(self) -> None:
        while True:
            signal = self._clicks.get()
            # Every program hears every click, and ids start again with each server.
            server = signal.header.fields.get(HeaderFields.sender)
            for shown in list(self._shown.values()):
                for name, action in shown.actions.items():
                    if (server, signal.body) == (shown.server, (shown.server_id, name)):
                        self._post(action)
