"""Lists and raises X11 windows, by the requests that a pager sends to the window manager (EWMH)."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

lazy from Xlib import X, error
lazy from Xlib.display import Display
lazy from Xlib.protocol.event import ClientMessage
lazy from Xlib.X import AnyPropertyType

from tray_app.jump.adapters import Window
from tray_app.jump.calls import HostError, wait_for
from tray_app.jump.seat import Seat

FROM_PAGER = 2  # window managers trust a pager to act for the user
ALL_WORKSPACES = 0xFFFFFFFF
MESSAGE_LENGTH = 5
BITS_PER_NUMBER = 32


def windows_of(seat: Seat) -> list[Window]:
    if "DISPLAY" not in os.environ:
        return []
    pids = seat.host_pids()
    windows = []
    with _as_host_error():
        for window in _property(_root(), "_NET_CLIENT_LIST"):
            with suppress(HostError), _as_host_error():  # it has just closed
                if pids.intersection(_property(window, "_NET_WM_PID")) and not _is_dialog(window):
                    windows.append(Window(id=str(window), title=_title(window)))
    return windows


def raise_window(window: Window) -> bool:
    number = int(window.id)
    with _as_host_error():
        # Otherwise some window managers would fetch the window to the current workspace.
        for workspace in _property(number, "_NET_WM_DESKTOP"):
            if workspace != ALL_WORKSPACES:
                _request(_root(), "_NET_CURRENT_DESKTOP", workspace)
        _request(number, "_NET_ACTIVE_WINDOW", FROM_PAGER)
        return wait_for(lambda: number in _property(_root(), "_NET_ACTIVE_WINDOW"))


@contextmanager
def _as_host_error() -> Iterator[None]:
    try:
        yield
    except (error.DisplayError, error.ConnectionClosedError, error.XError) as failure:
        raise HostError("X11") from failure


@cache
def _display() -> Any:
    return Display()


def _root() -> int:
    return int(_display().screen().root.id)


def _property(window: int, name: str) -> Any:
    """Numbers or bytes; empty if it is not set."""
    resource = _display().create_resource_object("window", window)
    found = resource.get_full_property(_display().get_atom(name), AnyPropertyType)
    return found.value if found else b""


def _is_dialog(window: int) -> bool:
    return bool(_property(window, "WM_TRANSIENT_FOR"))


def _title(window: int) -> str:
    return bytes(_property(window, "_NET_WM_NAME") or _property(window, "WM_NAME")).decode(errors="replace")


def _request(window: int, name: str, argument: int) -> None:
    numbers = [argument] + [0] * (MESSAGE_LENGTH - 1)
    message = ClientMessage(window=window, client_type=_display().get_atom(name), data=(BITS_PER_NUMBER, numbers))
    _display().screen().root.send_event(message, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)
    _display().flush()
