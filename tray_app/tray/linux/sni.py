"""The Linux tray: a StatusNotifierItem, spoken directly over D-Bus so that a plain pip install has a full menu."""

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

from tray_app.host import dbus
from tray_app.present.actions import Action
from tray_app.tray.linux import dbusmenu, gnome_screen, item
from tray_app.tray.linux.interface import Properties
from tray_app.tray.menu import Change, change_between
from tray_app.tray.state import BLANK, TrayState

_INTERFACES = {interface.path: interface for interface in (item.INTERFACE, dbusmenu.INTERFACE)}
_WATCHER = DBusAddress(dbus.TRAY_WATCHER_PATH, dbus.TRAY_WATCHER, dbus.TRAY_WATCHER)
_HOST_SIGNALS = ("StatusNotifierHostRegistered", "StatusNotifierHostUnregistered")
_RECONNECT_SECONDS = 3


class StatusNotifierItem:
    """Stays on the session bus, registers with each panel that comes, and answers its calls."""

    def __init__(self, post: Callable[[Action], None], problem_changed: Callable[[], None]) -> None:
        self.problem: str | None = None
        self.had_host = False
        self._problem_changed = problem_changed
        self._wake_in, self._wake_out = socket.socketpair()
        self._wake_out.setblocking(False)
        self._latest = BLANK
        self._shown = BLANK
        self._stopping = False
        self._bus: Any = None
        self._on_reply: dict[int, Callable[[Any], None]] = {}  # by the serial of our call
        self._has_presented = False  # on this connection; until then a panel would get a blank icon
        self._registered = False
        self._screen_height: int | None = None  # asked only of GNOME
        self._menu = dbusmenu.DBusMenu(self._emit_menu, post, time.monotonic)

    def show(self, state: TrayState) -> None:
        self._latest = state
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
        self._has_presented = False
        self._registered = False
        self._on_reply.clear()
        watcher_changed = MatchRule(type="signal", interface="org.freedesktop.DBus", member="NameOwnerChanged")
        watcher_changed.add_arg_condition(0, dbus.TRAY_WATCHER)
        host_changed = [MatchRule(type="signal", interface=dbus.TRAY_WATCHER, member=name) for name in _HOST_SIGNALS]
        for rule in (watcher_changed, *host_changed, gnome_screen.CHANGED):
            self._bus.send(message_bus.AddMatch(rule))
        while not self._stopping:
            if self._latest is not self._shown or (not self._has_presented and self._latest is not BLANK):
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
        readable, _, _ = select.select([self._wake_in, *sockets], [], [], timeout)
        if self._wake_in in readable:
            self._wake_in.recv(4096)

    def _present(self, state: TrayState) -> None:
        before = self._shown
        self._shown = state
        if state.icon != before.icon:
            self._emit_item("NewIcon")
        if state.tooltip != before.tooltip:
            self._emit_item("NewToolTip")
        if state.label != before.label:
            self._emit_item("XAyatanaNewLabel", self._label(), item.LABEL_GUIDE)
        self._update_menu(change_between(before.view, state.view))
        if not self._has_presented:
            self._has_presented = True
            self._look_for_host()

    def _update_menu(self, change: Change) -> None:
        build = partial(self._shown.menu, compact=self._menu.is_gnome, screen_height=self._screen_height)
        self._menu.update(build, change)

    def _label(self) -> str:
        """GNOME leaves no gap after the icon."""
        return " " + self._shown.label if self._menu.is_gnome and self._shown.label else self._shown.label

    def _look_for_host(self) -> None:
        """The bus is asked about GNOME, because the environment does not say so under tmux, SSH or a service."""
        self._call(message_bus.NameHasOwner("org.gnome.Shell"), self._register)

    def _register(self, has_gnome: Any) -> None:
        self._menu.closed()
        is_gnome = has_gnome.body == (True,)
        if is_gnome != self._menu.is_gnome:
            self._menu.is_gnome = is_gnome
            self._update_menu(Change.HEIGHT)
        self._measure_screen()
        call = jeepney.new_method_call(_WATCHER, "RegisterStatusNotifierItem", "s", (self._bus.unique_name,))
        self._call(call, self._note_registration)

    def _measure_screen(self) -> None:
        if self._menu.is_gnome:
            self._call(gnome_screen.question(), self._note_screen)

    def _note_screen(self, reply: Any) -> None:
        self._screen_height = gnome_screen.height_in(reply)
        self._update_menu(Change.HEIGHT)

    def _note_registration(self, reply: Any) -> None:
        self._registered = reply.header.message_type is MessageType.method_return
        if self._registered:
            self._call(dbus.host_question(), self._note_host)
        else:
            self._set_problem(dbus.no_tray_host())

    def _note_host(self, reply: Any) -> None:
        self._set_problem(dbus.no_tray_host() if reply.body == dbus.NO_HOST else None)
        if not self.problem and not self.had_host:
            self.had_host = True
            self._problem_changed()

    def _call(self, call: Any, on_reply: Callable[[Any], None]) -> None:
        serial = next(self._bus.outgoing_serial)
        self._on_reply[serial] = on_reply
        self._bus.send(call, serial=serial)

    def _receive(self, message: Any) -> None:
        header = message.header
        member = header.fields.get(HeaderFields.member)
        if header.message_type is MessageType.method_call:
            reply = self._answer(message)
            if not header.flags & MessageFlag.no_reply_expected:
                self._bus.send(reply)
        elif member == "NameOwnerChanged":
            _, _, new_owner = message.body
            self._watcher_changed(new_owner)
        elif member in _HOST_SIGNALS:
            self._host_changed()
        elif gnome_screen.CHANGED.matches(message):
            self._measure_screen()
        elif on_reply := self._on_reply.pop(header.fields.get(HeaderFields.reply_serial), None):
            on_reply(message)

    def _watcher_changed(self, new_owner: str) -> None:
        self._registered = False
        self._on_reply.clear()
        if not new_owner:
            self._set_problem("No tray: the panel has gone." if self.had_host else dbus.no_tray_host())
        elif self._has_presented:  # the panel has started, or started again
            self._look_for_host()

    def _host_changed(self) -> None:
        if self._registered:
            self._call(dbus.host_question(), self._note_host)
        elif self._has_presented and not self._is_registering():  # the watcher was not ready for us
            self._look_for_host()

    def _is_registering(self) -> bool:
        return any(on_reply != self._note_screen for on_reply in self._on_reply.values())

    def _answer(self, call: Any) -> Any:
        path = call.header.fields[HeaderFields.path]
        method = call.header.fields[HeaderFields.member]
        try:
            if path == dbusmenu.INTERFACE.path and method in dbusmenu.INTERFACE.methods:
                results = getattr(self._menu, method)(*call.body)
                return dbusmenu.INTERFACE.reply(call, method, results)
            if method == "GetAll":
                return jeepney.new_method_return(call, "a{sv}", (self._properties(path, with_pictures=True),))
            if method == "Get":
                _, name = call.body
                value = self._properties(path, with_pictures=name == "IconPixmap")[name]
                return jeepney.new_method_return(call, "v", (value,))
            if method == "Introspect":
                return jeepney.new_method_return(call, "s", (self._introspection(path),))
            if method == "Ping" or method in item.INTERFACE.methods:
                return jeepney.new_method_return(call)
        except LookupError, TypeError, ValueError:
            return jeepney.new_error(call, "org.freedesktop.DBus.Error.InvalidArgs", "s", (method,))
        return jeepney.new_error(call, "org.freedesktop.DBus.Error.UnknownMethod", "s", (method,))

    def _properties(self, path: str, *, with_pictures: bool) -> Properties:
        if path == dbusmenu.INTERFACE.path:
            return dbusmenu.PROPERTIES
        return item.properties(self._shown, self._label(), with_pictures=with_pictures)

    def _introspection(self, path: str) -> str:
        if path in _INTERFACES:
            return _INTERFACES[path].introspection(self._properties(path, with_pictures=False))
        children = "".join(f'<node name="{child.removeprefix("/")}"/>' for child in _INTERFACES)
        return f"<node>{children}</node>"

    def _emit_item(self, name: str, *body: object) -> None:
        self._bus.send(item.INTERFACE.signal(name, *body))

    def _emit_menu(self, name: str, *body: object) -> None:
        self._bus.send(dbusmenu.INTERFACE.signal(name, *body))

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            if problem:
                logging.warning("%s", problem)
            self._problem_changed()
