"""Finds the D-Bus session bus, and says what is missing on it."""

import os

TRAY_WATCHER = "org.kde.StatusNotifierWatcher"
NOTIFICATIONS = "org.freedesktop.Notifications"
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
    from jeepney import message_bus
    from jeepney.io.blocking import open_dbus_connection

    try:
        with open_dbus_connection(session_bus_address() or "") as bus:
            calls = (message_bus.ListNames(), message_bus.ListActivatableNames())
            return {name for call in calls for name in bus.send_and_get_reply(call, timeout=5).body[0]}
    except BUS_ERRORS:
        return None
