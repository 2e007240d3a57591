"""Starts the tray at login: an XDG autostart entry, a LaunchAgent, or the Windows Run key."""

import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from string import Template

from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled

_LABEL = "app.warmtray"
_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def launch_agent(command: Sequence[str]) -> bytes:
    agent = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "ProcessType": "Interactive",
        "LimitLoadToSessionType": "Aqua",  # a graphical login, and not one over SSH
    }
    return plistlib.dumps(agent)


def desktop_entry(command: Sequence[str]) -> bytes:
    with open(bundled("installers", "warmtray.desktop"), encoding="utf-8") as file:
        template = Template(file.read())
    command_line = " ".join(map(_desktop_argument, command))
    return os.fsencode(template.substitute(command=command_line, icon=bundled("assets", "warmtray.png")))


def _desktop_argument(argument: str) -> str:
    """Escapes twice, as the Desktop Entry specification asks: once inside quotes, and once as a string value."""
    if not re.fullmatch(r"[\w/.=+-]+", argument):
        escaped = re.sub(r'(["`$\\])', r"\\\1", argument)
        argument = f'"{escaped}"'
    return argument.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")


if sys.platform == "win32":
    import winreg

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

else:

    def location() -> str:
        if sys.platform == "darwin":
            return os.path.expanduser(f"~/Library/LaunchAgents/{_LABEL}.plist")
        folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return os.path.join(folder, "autostart", "warmtray.desktop")

    def is_enabled() -> bool:
        return os.path.exists(location())

    def enable(command: Sequence[str]) -> None:
        content = launch_agent(command) if sys.platform == "darwin" else desktop_entry(command)
        write_atomic(location(), content, durable=True)

    def disable() -> None:
        with suppress(FileNotFoundError):
            os.unlink(location())
