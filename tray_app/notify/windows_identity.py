"""The registry entry that gives our toasts a name and an icon. It needs no shortcut and no administrator."""

import sys
import winreg
from contextlib import suppress

from tray_app.files.bundled import bundled

assert sys.platform == "win32"  # so that mypy skips this file for other systems

_APP_ID = "app.warmtray"
_KEY = rf"Software\Classes\AppUserModelId\{_APP_ID}"


def register() -> str:
    """Returns the id to show toasts under."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _KEY) as key:
        winreg.SetValueEx(key, "DisplayName", 0, winreg.REG_SZ, "warmtray")
        winreg.SetValueEx(key, "IconUri", 0, winreg.REG_SZ, bundled("assets", "warmtray.png"))
    return _APP_ID


def unregister() -> None:
    with suppress(FileNotFoundError):
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _KEY)
