"""Puts text on the clipboard."""

import os
import subprocess
import sys
from contextlib import suppress

lazy import pyperclip

from tray_app.host.children import NO_WINDOW
from tray_app.host.dbus import is_gnome
from tray_app.jump import x11_clipboard
from tray_app.jump.calls import BusObject, HostError, open_bus

COPY_SECONDS = 3


def copy(text: str) -> bool:
    """False if there is no clipboard to be had. The text outlives the calling process."""
    text = text.encode(errors="replace").decode()  # a path can hold bytes that are not text
    if sys.platform == "win32":
        return _copy_on_windows(text)
    if sys.platform == "darwin":
        return _pipe(text, ["pbcopy"])
    if os.environ.get("WAYLAND_DISPLAY"):
        return _copy_on_wayland(text)
    return _copy_on_x11(text)


def _copy_on_windows(text: str) -> bool:
    with suppress(pyperclip.PyperclipException):
        pyperclip.copy(text)
        return True
    return False


def _copy_on_wayland(text: str) -> bool:
    if _pipe(text, ["wl-copy", "--type", "text/plain;charset=utf-8"]) or _copy_with_klipper(text):
        return True
    # Other desktops pass the X11 clipboard on only while an X11 window has the keyboard.
    return is_gnome() and _copy_on_x11(text)


def _copy_with_klipper(text: str) -> bool:
    with suppress(HostError), open_bus() as bus:
        BusObject(bus, "org.kde.klipper", "/klipper", "org.kde.klipper.klipper").call(
            "setClipboardContents", "s", [text]
        )
        return True
    return False


def _copy_on_x11(text: str) -> bool:
    return bool(os.environ.get("DISPLAY")) and _pipe(text, [sys.executable, "-P", "-m", x11_clipboard.__name__])


def _pipe(text: str, command: list[str]) -> bool:
    """Nothing is read back, since the program may leave a child running to serve the text."""
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            command,
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "LC_ALL": "en_US.UTF-8"},  # pbcopy goes by the locale, and a login item has none
            cwd="/",
            timeout=COPY_SECONDS,
            start_new_session=True,
            creationflags=NO_WINDOW,
            check=True,
        )
        return True
    return False
