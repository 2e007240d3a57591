"""Selects a Konsole tab, over D-Bus."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tray_app.jump.adapters import Tab, Terminal
from tray_app.jump.calls import BusObject, HostError, open_bus
from tray_app.jump.marks import marked_title
from tray_app.jump.seat import Seat

DISPLAYED_TITLE = 1
TITLE_CONTEXTS = (0, 1)  # a tab has one title format for local programs and one for ssh


def select_tab(seat: Seat) -> Tab:
    with open_bus() as bus:
        _window_of(seat, bus).call("setCurrentSession", "i", [_tab_number(seat)])
    return Tab.IN_FRONT


@contextmanager
def marked_window(seat: Seat, mark: str, title: str) -> Iterator[None]:
    """A setting decides whether a window shows its tab's title or the program's, so both are marked."""
    with open_bus() as bus, marked_title(seat, mark, title):
        window = _window_of(seat, bus)
        # Until the window has the keyboard again, it keeps the title of the tab that had it last.
        tab = BusObject(bus, window.service, f"/Sessions/{window.call('currentSession')}", "org.kde.konsole.Session")
        original = tab.call("title", "i", [DISPLAYED_TITLE])
        formats = {context: tab.call("tabTitleFormat", "i", [context]) for context in TITLE_CONTEXTS}
        tab.call("setTitle", "is", [DISPLAYED_TITLE, mark])
        try:
            yield
        finally:
            tab.call("setTitle", "is", [DISPLAYED_TITLE, original])
            for context, title_format in formats.items():  # setTitle replaces these
                tab.call("setTabTitleFormat", "is", [context, title_format])


def _tab_number(seat: Seat) -> int:
    return int(seat.variables["KONSOLE_DBUS_SESSION"].removeprefix("/Sessions/"))


def _window_of(seat: Seat, bus: Any) -> BusObject:
    """A tab can be dragged to another window, so every window is asked."""
    service = seat.variables["KONSOLE_DBUS_SERVICE"]
    listing = BusObject(bus, service, "/Windows", "org.freedesktop.DBus.Introspectable").call("Introspect")
    for number in re.findall(r'<node name="(\d+)"', listing):
        window = BusObject(bus, service, f"/Windows/{number}", "org.kde.konsole.Window")
        if str(_tab_number(seat)) in window.call("sessionList"):
            return window
    raise HostError("no Konsole window has the tab")


KONSOLE = Terminal(processes="konsole", name="Konsole", select_tab=select_tab, mark=marked_window)
