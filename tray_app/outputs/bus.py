"""Finds the D-Bus session bus, and says what is missing on it."""

import os

TRAY_WATCHER = "org.kde.StatusNotifierWatcher"
# jeepney raises ValueError for a refused login and RuntimeError for an address that it cannot use.
BUS_ERRORS = (OSError, ValueError, RuntimeError)


def session_bus_address() -> str | None:
    if address := os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return address
    socket = os.path.join(os.environ.get("XDG_RUNTIME_DIR", os.devnull), "bus")
    return f"unix:path={socket}" if os.path.exists(socket) else None


def no_tray_host() -> str:
    if "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", ""):
        return (
            "No tray: GNOME needs the extension 'AppIndicator and KStatusNotifierItem Support' "
            "(package gnome-shell-extension-appindicator). Enable it and log in again."
        )
    return "No tray: no panel offers a StatusNotifierItem tray. Add the panel's tray applet, or run snixembed."
