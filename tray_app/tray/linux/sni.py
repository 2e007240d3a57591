"""The Linux tray: a StatusNotifierItem, spoken directly over D-Bus so that a plain pip install has a full menu."""

import html
import logging
import select
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import jeepney
from jeepney import DBusAddress, HeaderFields, MatchRule, MessageFlag, MessageType, message_bus
from jeepney.io.blocking import open_dbus_connection
from PIL import Image

from tray_app.host import dbus
from tray_app.present.actions import Command
from tray_app.tray.icon import draw
from tray_app.tray.linux import dbusmenu
from tray_app.tray.state import BLANK, TrayState

_ITEM, _ITEM_PATH, _MENU_PATH = "org.kde.StatusNotifierItem", "/StatusNotifierItem", "/MenuBar"
# Activate is left out: a host that finds it missing opens the menu on a left click.
_ITEM_METHODS = {"ContextMenu": (("i", "i"), ()), "SecondaryActivate": (("i", "i"), ()), "Scroll": (("i", "s"), ())}
_ITEM_SIGNALS = {"NewIcon": (), "NewToolTip": (), "NewStatus": ("s",), "XAyatanaNewLabel": ("s", "s")}
_WATCHER = DBusAddress(dbus.TRAY_WATCHER_PATH, dbus.TRAY_WATCHER, dbus.TRAY_WATCHER)
_HOST_SIGNALS = ("StatusNotifierHostRegistered", "StatusNotifierHostUnregistered")
_SIZES = (16, 22, 32, 48)
_RECONNECT_SECONDS = 3
_LABEL_GUIDE = "00:00"


class StatusNotifierItem:
    def __init__(self, post: Callable[[Command | None], None]) -> None:
        self.problem: str | None = None
        self.had_host = False
        self._post = post
        self._wake_in, self._wake_out = socket.socketpair()
        self._wake_out.setblocking(False)
        self._shown = self._latest = BLANK
        self._has_frame = self._stopping = False
        self._bus: Any = None
        self._on_reply: dict[int, Callable[[Any], None]] = {}  # by the serial of our call
        self._registered = self._is_gnome = False
        self._menu = dbusmenu.DBusMenu(self._emit_menu, post, time.monotonic)

    def show(self, frame: TrayState) -> None:
        self._latest = frame
        self._wake()

    def stop(self) -> None:
        self._stopping = True
        self._wake()

    def run(self) -> None:
        if threading.current_thread() is threading.main_thread():  # after Ctrl+Z, any thread may be given a signal
            signal.set_wakeup_fd(self._wake_out.fileno(), warn_on_full_buffer=False)
        while not self._stopping:
            try:
                with open_dbus_connection(dbus.session_bus_address() or "") as self._bus:
                    self._serve()
            except dbus.BUS_ERRORS:
                self._set_problem("No tray: there is no D-Bus session bus, as over SSH or before a desktop login.")
                retry_at = time.monotonic() + _RECONNECT_SECONDS
                while not self._stopping and (left := retry_at - time.monotonic()) > 0:
                    self._wait([], left)

    def _serve(self) -> None:
        self._has_frame = self._registered = False
        self._on_reply.clear()
        owner = MatchRule(type="signal", interface="org.freedesktop.DBus", member="NameOwnerChanged")
        owner.add_arg_condition(0, dbus.TRAY_WATCHER)
        for rule in (
            owner,
            *(MatchRule(type="signal", interface=dbus.TRAY_WATCHER, member=name) for name in _HOST_SIGNALS),
        ):
            self._bus.send(message_bus.AddMatch(rule))
        while not self._stopping:
            if self._latest is not self._shown or (not self._has_frame and self._latest is not BLANK):
                self._guarded(self._present, self._latest)
            with suppress(TimeoutError):
                while True:
                    self._guarded(self._receive, self._bus.receive(timeout=0))
            self._wait([self._bus.sock], None)

    def _guarded(self, step: Callable[[Any], None], argument: object) -> None:
        """A fault of ours must not be taken for a lost bus, or end the tray."""
        try:
            step(argument)
        except OSError:
            raise
        except Exception:
            logging.exception("the tray could not be updated")

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._wake_out.send(b".")

    def _wait(self, sockets: list[socket.socket], timeout: float | None) -> None:
        if self._wake_in in select.select([self._wake_in, *sockets], [], [], timeout)[0]:
            self._wake_in.recv(4096)

    def _present(self, frame: TrayState) -> None:
        before, self._shown = self._shown, frame
        if frame.face != before.face:
            self._emit_item("NewIcon")
        if frame.tooltip != before.tooltip:
            self._emit_item("NewToolTip")
        if frame.label != before.label:
            self._emit_item("XAyatanaNewLabel", self._label(), _LABEL_GUIDE)
        self._update_menu(only_time_changed=frame.view is before.view)
        if not self._has_frame:
            self._has_frame = True
            self._look_for_host()

    def _update_menu(self, *, only_time_changed: bool) -> None:
        self._menu.update(partial(self._shown.menu, compact=self._is_gnome), only_time_changed=only_time_changed)

    def _label(self) -> str:
        """GNOME leaves no gap after the icon."""
        return " " + self._shown.label if self._is_gnome and self._shown.label else self._shown.label

    def _look_for_host(self) -> None:
        """The bus is asked about GNOME, because the environment does not say so under tmux, SSH or a service."""
        self._call(message_bus.NameHasOwner("org.gnome.Shell"), self._register)

    def _register(self, has_gnome: Any) -> None:
        self._menu.closed()
        if self._is_gnome != (is_gnome := has_gnome.body == (True,)):
            self._menu.only_first_underscore = self._is_gnome = is_gnome
            self._update_menu(only_time_changed=False)
        call = jeepney.new_method_call(_WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.unique_name,))
        self._call(call, self._note_registration)

    def _note_registration(self, reply: Any) -> None:
        self._registered = reply.header.message_type is MessageType.method_return
        if self._registered:
            self._call(dbus.host_question(), self._note_host)
        else:
            self._set_problem(dbus.no_tray_host())

    def _note_host(self, reply: Any) -> None:
        self._set_problem(dbus.no_tray_host() if reply.body == dbus.NO_HOST else None)
        self.had_host |= not self.problem

    def _call(self, call: Any, on_reply: Callable[[Any], None]) -> None:
        self._on_reply[serial := next(self._bus.outgoing_serial)] = on_reply
        self._bus.send(call, serial=serial)

    def _receive(self, message: Any) -> None:
        fields, kind = message.header.fields, message.header.message_type
        if kind is MessageType.method_call:
            reply = self._answer(message)
            if not message.header.flags & MessageFlag.no_reply_expected:
                self._bus.send(reply)
        elif kind is MessageType.signal and fields[HeaderFields.member] == "NameOwnerChanged":
            self._registered = False
            self._on_reply.clear()
            if not message.body[2]:
                self._set_problem("No tray: the panel has gone." if self.had_host else dbus.no_tray_host())
            elif self._has_frame:  # the panel has started, or started again
                self._look_for_host()
        elif kind is MessageType.signal and fields[HeaderFields.member] in _HOST_SIGNALS:
            if self._registered:
                self._call(dbus.host_question(), self._note_host)
            elif self._has_frame and not self._on_reply:  # the watcher was not ready for us
                self._look_for_host()
        elif on_reply := self._on_reply.pop(fields.get(HeaderFields.reply_serial), None):
            on_reply(message)

    def _answer(self, call: Any) -> Any:
        path, name = call.header.fields[HeaderFields.path], call.header.fields[HeaderFields.member]
        try:
            if path == _MENU_PATH and name in dbusmenu.METHODS:
                results = getattr(self._menu, name)(*call.body)
                return jeepney.new_method_return(call, "".join(dbusmenu.METHODS[name][1]) or None, results)
            if name == "GetAll":
                return jeepney.new_method_return(call, "a{sv}", (self._properties(path),))
            if name == "Get":
                return jeepney.new_method_return(call, "v", (self._properties(path, call.body[1])[call.body[1]],))
            if name == "Introspect":
                return jeepney.new_method_return(call, "s", (self._introspect(path),))
            if name == "Ping" or name in _ITEM_METHODS:
                return jeepney.new_method_return(call)
        except (LookupError, TypeError):
            return jeepney.new_error(call, "org.freedesktop.DBus.Error.InvalidArgs", "s", (name,))
        return jeepney.new_error(call, "org.freedesktop.DBus.Error.UnknownMethod", "s", (name,))

    def _properties(self, path: str, wanted: str = "IconPixmap") -> dbusmenu.Properties:
        if path == _MENU_PATH:
            return dict(dbusmenu.PROPERTIES)
        frame = self._shown
        heading, _, detail = frame.tooltip.partition("\n")
        texts = {"Category": "ApplicationStatus", "Id": "warmtray", "Title": "warmtray", "Status": "Active"}
        texts |= {"IconAccessibleDesc": heading, "XAyatanaLabel": self._label(), "XAyatanaLabelGuide": _LABEL_GUIDE}
        texts |= dict.fromkeys(("IconName", "IconThemePath", "OverlayIconName", "AttentionIconName"), "")
        return {
            **{name: ("s", text) for name, text in texts.items()},
            **dict.fromkeys(("OverlayIconPixmap", "AttentionIconPixmap"), ("a(iiay)", [])),
            "IconPixmap": ("a(iiay)", [_pixmap(draw(frame.face, size)) for size in _SIZES if wanted == "IconPixmap"]),
            "ToolTip": ("(sa(iiay)ss)", ("", [], heading, html.escape(detail, quote=False))),
            "ItemIsMenu": ("b", True),
            "Menu": ("o", _MENU_PATH),
            "WindowId": ("i", 0),
        }

    def _introspect(self, path: str) -> str:
        if path not in (_ITEM_PATH, _MENU_PATH):
            return f'<node><node name="{_ITEM_PATH[1:]}"/><node name="{_MENU_PATH[1:]}"/></node>'
        menu = path == _MENU_PATH
        parts = [f'<property name="{n}" type="{v[0]}" access="read"/>' for n, v in self._properties(path, "").items()]
        for name, (takes, gives) in (dbusmenu.METHODS if menu else _ITEM_METHODS).items():
            arguments = [f'<arg type="{t}" direction="in"/>' for t in takes]
            arguments += [f'<arg type="{t}" direction="out"/>' for t in gives]
            parts.append(f'<method name="{name}">{"".join(arguments)}</method>')
        for name, types in (dbusmenu.SIGNALS if menu else _ITEM_SIGNALS).items():
            parts.append(f'<signal name="{name}">' + "".join(f'<arg type="{t}"/>' for t in types) + "</signal>")
        return f'<node><interface name="{dbusmenu.INTERFACE if menu else _ITEM}">{"".join(parts)}</interface></node>'

    def _emit_item(self, name: str, *body: object) -> None:
        source = DBusAddress(_ITEM_PATH, interface=_ITEM)
        self._bus.send(jeepney.new_signal(source, name, "".join(_ITEM_SIGNALS[name]) or None, body))

    def _emit_menu(self, name: str, *body: object) -> None:
        source = DBusAddress(_MENU_PATH, interface=dbusmenu.INTERFACE)
        self._bus.send(jeepney.new_signal(source, name, "".join(dbusmenu.SIGNALS[name]), body))

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            if problem:
                logging.warning("%s", problem)
            self._post(None)


def _pixmap(image: Image.Image) -> tuple[int, int, bytes]:
    red, green, blue, alpha = image.split()
    return image.width, image.height, Image.merge("RGBA", (alpha, red, green, blue)).tobytes()
