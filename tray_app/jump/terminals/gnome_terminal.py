"""Selects a GNOME Terminal tab, as GNOME Shell's search does."""

import time

from tray_app.jump.adapters import Tab, Terminal
from tray_app.jump.calls import BusObject, open_bus
from tray_app.jump.seat import Seat

SEARCH_PATH = "/org/gnome/Terminal/SearchProvider"
TIMESTAMP_RANGE = 2**32


def select_tab(seat: Seat) -> Tab:
    screen_uuid = seat.variables["GNOME_TERMINAL_SCREEN"].rpartition("/")[-1].replace("_", "-")
    # The desktop ignores a request that is older than the last key press, by this clock.
    timestamp = int(time.monotonic() * 1000) % TIMESTAMP_RANGE
    with open_bus() as bus:
        search = BusObject(
            bus, seat.variables["GNOME_TERMINAL_SERVICE"], SEARCH_PATH, "org.gnome.Shell.SearchProvider2"
        )
        search.call("ActivateResult", "sasu", [screen_uuid, [], timestamp])
    return Tab.IN_FRONT


GNOME_TERMINAL = Terminal(
    processes="gnome-terminal-.*",
    name="GNOME Terminal",
    select_tab=select_tab,
    advice="To reach tabs, turn on shell-integration-enabled in org.gnome.Terminal.Legacy.Settings.",
)
