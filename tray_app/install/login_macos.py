"""Starts the tray at login through a LaunchAgent."""

import os
import plistlib
from collections.abc import Sequence
from contextlib import suppress

from tray_app.files.atomic import write_atomic

_LABEL = "app.warmtray"


def location() -> str:
    return os.path.expanduser(f"~/Library/LaunchAgents/{_LABEL}.plist")


def is_enabled() -> bool:
    return os.path.exists(location())


def enable(command: Sequence[str]) -> None:
    write_atomic(location(), launch_agent(command), durable=True)


def disable() -> None:
    with suppress(FileNotFoundError):
        os.unlink(location())


def launch_agent(command: Sequence[str]) -> bytes:
    agent = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "ProcessType": "Interactive",
        "LimitLoadToSessionType": "Aqua",  # a graphical login, and not one over SSH
    }
    return plistlib.dumps(agent)
