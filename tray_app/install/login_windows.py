"""Starts the tray at login through the registry's Run key."""

import subprocess
import sys
import winreg
from collections.abc import Sequence
from contextlib import suppress

assert sys.platform == "win32"  # so that mypy skips this file for other systems

_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def location() -> str:
    return rf"HKEY_CURRENT_USER\{_RUN_KEY}"


def is_enabled() -> bool:
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        return bool(winreg.QueryValueEx(key, "warmtray"))
    return False


def enable(command: Sequence[str]) -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        winreg.SetValueEx(key, "warmtray", 0, winreg.REG_SZ, subprocess.list2cmdline(command))


def disable() -> None:
    with suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        winreg.DeleteValue(key, "warmtray")
