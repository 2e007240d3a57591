"""Knows the folders that Windows reaches inside WSL, and when it may look at them.

Any look at such a folder starts its distribution, so one that the user has left must be left alone.
"""

import math
import os
import re
import time
from collections.abc import Iterable
lazy import subprocess
lazy from contextlib import suppress

lazy import psutil

lazy from tray_app.host import children

_SHARE = r"(?i)[\\/]{2}wsl(?:\$|\.localhost)[\\/](?P<distribution>[^\\/]+)"
_LAUNCHERS = ("wsl.exe", "wslhost.exe")  # one of these runs for each terminal, editor or background job in WSL
_ASK_EVERY_SECONDS = 15


def distribution_of(folder: str) -> str | None:
    """The distribution that a Windows path leads into, if any. It goes by the spelling alone."""
    if "wsl" not in folder.lower():  # spares the status line the regular expression
        return None
    found = re.match(_SHARE, folder)
    return found["distribution"] if found else None


def own_distribution() -> str | None:
    """The distribution that this process runs inside, if any."""
    return os.environ.get("WSL_DISTRO_NAME")


def as_seen_from_windows(folder: str, distribution: str) -> str:
    return rf"\\wsl.localhost\{distribution}" + folder.replace("/", "\\")


class Distributions:
    """Remembers which are in use, because asking takes a process."""

    def __init__(self) -> None:
        self._asked_at = -math.inf
        self._launchers: list[psutil.Process] = []
        self._running: set[str] = set()

    def awake(self, folders: Iterable[str]) -> list[str]:
        """The folders that can be looked at without starting a distribution."""
        return [folder for folder in folders if self._is_awake(folder)]

    def _is_awake(self, folder: str) -> bool:
        distribution = distribution_of(folder)
        if distribution is None:
            return True
        # `wsl --shutdown` ends the launchers. It must be noticed at once, or our next look would undo it.
        has_lost_one = not all(launcher.is_running() for launcher in self._launchers)
        if has_lost_one or time.monotonic() >= self._asked_at + _ASK_EVERY_SECONDS:
            self._launchers = _launchers()
            self._running = _running_distributions() if self._launchers else set()
            self._asked_at = time.monotonic()
        return distribution.lower() in self._running


def _launchers() -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # it has gone, or is one of the system's that has no name
            if process.name() in _LAUNCHERS:
                found.append(process)
    return found


def _running_distributions() -> set[str]:
    """Their names, in lower case."""
    program = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "wsl.exe")
    try:
        done = children.run([program, "--list", "--running", "--quiet"], timeout=5)
    except OSError, subprocess.TimeoutExpired:
        return set()
    # It writes UTF-16, or UTF-8 if WSL_UTF8 is set. Names are ASCII, so without the zeros both read the same.
    return set(done.stdout.replace(b"\0", b"").decode("ascii", errors="ignore").lower().split())
