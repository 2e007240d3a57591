"""Starts the tray through a LaunchAgent: now, at each login, and again after a crash."""

import os
import plistlib
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from tray_app.files.atomic import try_to_remove, write_atomic
from tray_app.host import children
from tray_app.host.mac_app import IDENTIFIER
from tray_app.install import app_bundle
from tray_app.storage.names import STDERR_LOG
from tray_app.storage.paths import Paths

SWITCH_ON = "Switch it on in System Settings, General, Login Items."
_PATIENCE_SECONDS = 15
_PAUSE_SECONDS = 0.2
_SECONDS_BETWEEN_STARTS = 300  # a tray that cannot start must not fill its log


def location() -> str:
    return os.path.expanduser(f"~/Library/LaunchAgents/{IDENTIFIER}.plist")


def is_enabled() -> bool:
    return os.path.exists(location())


def is_loaded() -> bool:
    """Whether launchd knows it. It unloads an item that the user switches off."""
    return _launchctl("print", _service())


def enable(command: Sequence[str]) -> None:
    error_log = _error_log()
    os.makedirs(os.path.dirname(error_log), exist_ok=True)  # launchd does not make it
    try_to_remove(error_log)
    write_atomic(location(), launch_agent(command), durable=True)


def start(command: Sequence[str]) -> list[str]:
    """Has launchd start the tray, so that it has the same variables and rights as after a login. Returns warnings."""
    _unload()
    if _launchctl("bootstrap", _domain(), location()):
        return []
    children.start_detached(command, os.environ | app_bundle.variables())
    return [f"launchd did not take the login item, so the tray may not start at login. {SWITCH_ON}"]


def disable() -> None:
    if is_enabled():
        _unload()
        os.unlink(location())


def launch_agent(command: Sequence[str]) -> bytes:
    agent = {
        "Label": IDENTIFIER,
        "ProgramArguments": list(command),
        "EnvironmentVariables": app_bundle.variables(),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},  # after a crash, and not after Quit
        "ThrottleInterval": _SECONDS_BETWEEN_STARTS,
        "StandardErrorPath": _error_log(),
        "ProcessType": "Interactive",
        "LimitLoadToSessionType": "Aqua",  # a graphical login, and not one over SSH
    }
    return plistlib.dumps(agent)


def _error_log() -> str:
    return os.path.abspath(Paths.find().log(STDERR_LOG))


def _unload() -> None:
    # bootout returns before the item is gone, and until then bootstrap fails.
    _launchctl("bootout", _service())
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_loaded() and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)


def _launchctl(*arguments: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        return children.run(["launchctl", *arguments], _PATIENCE_SECONDS).returncode == 0
    return False


def _domain() -> str:
    if sys.platform == "win32":  # for mypy
        raise NotImplementedError
    return f"gui/{os.getuid()}"


def _service() -> str:
    return f"{_domain()}/{IDENTIFIER}"
