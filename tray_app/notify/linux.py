"""Notifications through org.freedesktop.Notifications, with buttons and closing."""

import html
import os
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.threading import DBusRouter, RouterClosed, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tray_app.files.bundled import bundled
from tray_app.host.dbus import BUS_ERRORS, NOTIFICATIONS, session_bus_address
from tray_app.notify.notifier import ChannelError, NoService, Notifier
from tray_app.present.actions import Command
from tray_app.present.messages import Button, Message

_PATH = "/org/freedesktop/Notifications"
_TIMEOUT_SECONDS = 5


class FreedesktopNotifier:
    def __init__(self, post: Callable[[Command], None], last_resort: Notifier) -> None:
        self._post, self._last_resort = post, last_resort
        self._router: Any = None
        self._signals: queue.Queue[Any] = queue.Queue()
        self._shown: dict[int, tuple[str, int, dict[str, Command]]] = {}  # our key to server, its id and buttons
        self._listener = threading.Thread(target=self._listen, name="buttons", daemon=True)

    @property
    def available(self) -> bool:
        return session_bus_address() is not None

    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None:
        if not self.available and os.environ.get("DISPLAY"):
            return self._last_resort.show(key, message, seconds, buttons)
        (abilities,), server = self._call(NOTIFICATIONS, "GetCapabilities")
        body = html.escape(message.body, quote=False) if "body-markup" in abilities else message.body
        # Every program hears every click, and ids start again with the server, so the names are ours alone.
        commands = {f"warmtray-{os.getpid()}-{key}-{i}": command for i, (_, command) in enumerate(buttons)}
        actions = [part for name, (label, _) in zip(commands, buttons, strict=True) for part in (name, label)]
        hints = {"urgency": ("y", 1), "suppress-sound": ("b", True)}
        icon = Path(bundled("assets", "warmtray.png")).as_uri()
        arguments = ("warmtray", 0, icon, message.title, body, actions if "actions" in abilities else [], hints)
        (shown,), _ = self._call(NOTIFICATIONS, "Notify", "susssasa{sv}i", (*arguments, max(1, int(seconds * 1000))))
        if key:
            self._shown[key] = server, shown, commands
        return None

    def close(self, key: int) -> None:
        if key in self._shown:
            server, shown, _ = self._shown.pop(key)
            with suppress(ChannelError):  # it is an error to close one that has gone already
                self._call(server, "CloseNotification", "u", (shown,))

    def _call(self, server: str, method: str, signature: str | None = None, body: tuple[Any, ...] = ()) -> Any:
        """The results, and the bus name of the process that gave them."""
        call = new_method_call(DBusAddress(_PATH, server, NOTIFICATIONS), method, signature, body)
        for _ in range(2):  # the first try may be on a connection that has since been lost
            try:
                reply = self._connected().send_and_get_reply(call, timeout=_TIMEOUT_SECONDS)
                return unwrap_msg(reply), reply.header.fields[HeaderFields.sender]
            except DBusErrorResponse as error:
                if error.name.startswith("org.freedesktop.DBus.Error."):
                    raise NoService("no notification service is running") from None
                raise ChannelError(f"the notification service refused ({error.name.rpartition('.')[2]})") from None
            except TimeoutError:
                raise ChannelError("the notification service does not answer") from None
            except (*BUS_ERRORS, RouterClosed, KeyError):  # KeyError: jeepney 0.9, if the bus goes during a call
                if router := self._router:
                    self._router = None
                    router.close()
                    router.conn.close()
        raise NoService("there is no session bus")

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
            body = self._signals.get().body
            for _, _, commands in list(self._shown.values()):
                if command := commands.get(str(body[-1]) if body else ""):
                    self._post(command)
