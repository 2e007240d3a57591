"""Notifications through org.freedesktop.Notifications, with buttons and closing."""

import html
import os
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.threading import DBusRouter, RouterClosed, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tray_app.core.commands import Command
from tray_app.core.messages import Button, Message
from tray_app.outputs.bus import BUS_ERRORS, NOTIFICATIONS, session_bus_address
from tray_app.outputs.channels import ChannelError, Notifier
from tray_app.system.places import bundled

_ADDRESS = DBusAddress("/org/freedesktop/Notifications", NOTIFICATIONS, NOTIFICATIONS)
_TIMEOUT_SECONDS = 5


class FreedesktopNotifier:
    def __init__(self, post: Callable[[Command], None], last_resort: Notifier) -> None:
        self._post, self._last_resort = post, last_resort
        self._router: Any = None
        self._signals: queue.Queue[Any] = queue.Queue()
        self._ids: dict[int, int] = {}  # our key to the server's id
        self._buttons: dict[int, Sequence[Button]] = {}
        self._listener = threading.Thread(target=self._listen, name="buttons", daemon=True)

    @property
    def available(self) -> bool:
        return session_bus_address() is not None

    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None:
        if not self.available and os.environ.get("DISPLAY"):
            return self._last_resort.show(key, message, seconds, buttons)
        (abilities,) = self._call("GetCapabilities")
        body = html.escape(message.body, quote=False) if "body-markup" in abilities else message.body
        actions = [part for index, (label, _) in enumerate(buttons) for part in (str(index), label)]
        hints = {"urgency": ("y", 1), "suppress-sound": ("b", True)}
        icon = bundled("assets", "warmtray.png")
        arguments = ("warmtray", 0, icon, message.title, body, actions if "actions" in abilities else [], hints)
        (shown,) = self._call("Notify", "susssasa{sv}i", (*arguments, max(1, int(seconds * 1000))))
        if key:
            self._ids[key], self._buttons[shown] = shown, buttons
        return None

    def close(self, key: int) -> None:
        if shown := self._ids.pop(key, None):
            self._buttons.pop(shown, None)
            with suppress(ChannelError):  # it is an error to close one that has gone already
                self._call("CloseNotification", "u", (shown,))

    def _call(self, method: str, signature: str | None = None, body: tuple[Any, ...] = ()) -> Any:
        call = new_method_call(_ADDRESS, method, signature, body)
        for _ in range(2):  # the first try may be on a connection that has since been lost
            try:
                return unwrap_msg(self._connected().send_and_get_reply(call, timeout=_TIMEOUT_SECONDS))
            except DBusErrorResponse:
                raise ChannelError("no notification service is running") from None
            except TimeoutError:
                raise ChannelError("the notification service does not answer") from None
            except (*BUS_ERRORS, RouterClosed):
                if router := self._router:
                    self._router = None
                    router.close()
                    router.conn.close()
        raise ChannelError("there is no session bus")

    def _connected(self) -> Any:
        if not self._router:
            self._router = DBusRouter(open_dbus_connection(session_bus_address() or ""))
            rule = MatchRule(type="signal", interface=NOTIFICATIONS, member="ActionInvoked")
            self._router.filter(rule, queue=self._signals)
            self._router.send_and_get_reply(message_bus.AddMatch(rule), timeout=_TIMEOUT_SECONDS)
            if not self._listener.is_alive():
                self._listener.start()
        return self._router

    def _listen(self) -> None:
        while True:
            signal = self._signals.get()
            if signal.header.fields.get(HeaderFields.signature) == "us":
                shown, action = signal.body
                for index, (_, command) in enumerate(self._buttons.get(shown, ())):
                    if action == str(index):
                        self._post(command)
