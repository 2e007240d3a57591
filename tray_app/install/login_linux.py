"""Starts the tray at login through an XDG autostart entry."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from string import Template

from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled


def location() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "autostart", "warmtray.desktop")


def is_enabled() -> bool:
    return os.path.exists(location())


def enable(command: Sequence[str]) -> None:
    write_atomic(location(), desktop_entry(command), durable=True)


def disable() -> None:
    with suppress(FileNotFoundError):
        os.unlink(location())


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
