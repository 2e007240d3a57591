"""Finds the D-Bus session bus, and says what is missing on it."""

import os
from typing import Any

lazy from jeepney import DBusAddress, Properties, message_bus
lazy from jeepney.io.blocking import open_dbus_connection

TRAY_WATCHER = "org.kde.StatusNotifierWatcher"
TRAY_WATCHER_PATH = "/StatusNotifierWatcher"
NO_HOST = (("b", False),)  # as an answer to `host_question`
NOTIFICATIONS = "org.freedesktop.Notifications"
NO_BUS = "there is no D-Bus session bus"
NO_BUS_ADVICE = "Run warmtray inside a desktop session, or use `warmtray watch` and push."
# jeepney raises ValueError for a refused login and RuntimeError for an address that it cannot use.
BUS_ERRORS = (OSError, ValueError, RuntimeError)


def session_bus_address() -> str | None:
    if address := os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return address
    socket = os.path.join(os.environ.get("XDG_RUNTIME_DIR", os.devnull), "bus")
    return f"unix:path={socket}" if os.path.exists(socket) else None


def is_gnome() -> bool:
    return "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", "")


def no_tray_host() -> str:
    if is_gnome():
        return (
            "No tray: GNOME needs the extension 'AppIndicator and KStatusNotifierItem Support' "
            "(package gnome-shell-extension-appindicator). Enable it and log in again."
        )
    return "No tray: no panel offers a StatusNotifierItem tray. Add the panel's tray applet, or run snixembed."


def service_names() -> set[str] | None:
    """Those that run or would be started on demand; None with no bus."""
    answers = _ask(message_bus.ListNames(), message_bus.ListActivatableNames())
    return {name for (names,) in answers for name in names} if answers else None


def watcher_has_no_host() -> bool:
    """A watcher can be a program of its own, which takes icons while no panel shows them."""
    return bool(_ask(host_question()) == [NO_HOST])


def host_question() -> Any:
    return Properties(DBusAddress(TRAY_WATCHER_PATH, TRAY_WATCHER, TRAY_WATCHER)).get("IsStatusNotifierHostRegistered")


def _ask(*calls: Any) -> Any:
    try:
        with open_dbus_connection(session_bus_address() or "") as bus:
            return [bus.send_and_get_reply(call, timeout=5).body for call in calls]
    except BUS_ERRORS:
        return None
