"""Tells whether a process still runs, where that can be told from here."""

import os
import re
import sys
from functools import lru_cache

from msgspec import Struct
lazy import psutil

# Among the fields of /proc/PID/stat that follow the program's name.
_STATE_FIELD = 0
_START_TICKS_FIELD = 19
_ZOMBIE = b"Z"
_MOST_STAT_BYTES = 1024
_START_SLACK_SECONDS = 5  # the system's start times are not exact


class ProcessId(Struct, frozen=True):
    """A process id, with what tells that process from a later one that is given the same id."""

    pid: int
    domain: str | None = None  # as in the registry: "linux:<machine>:pid:[<namespace>]"
    start_ticks: str | None = None  # when it started, as Linux gives it
    running_at: float | None = None  # an instant at which it is known to have run, for other systems


def is_local_path(path: str | None) -> bool:
    """False for a Windows path seen on Linux and the reverse, as with WSL."""
    if not path:
        return True
    is_windows_path = path.startswith("\\\\") or path[1:3] in (":\\", ":/")
    return is_windows_path == (sys.platform == "win32")


def is_alive(process: ProcessId) -> bool | None:
    """Whether it runs. None for a process in a container or on another system, whose id means nothing here."""
    if process.pid <= 0 or _is_foreign(process.domain):
        return None
    if sys.platform == "linux":
        return _is_alive_on_linux(process)
    return _is_alive_elsewhere(process)


def _is_alive_on_linux(process: ProcessId) -> bool | None:
    # Not through psutil, which hides the start in clock ticks. Unlike a start time, setting the clock cannot shift it.
    try:
        with open(f"/proc/{process.pid}/stat", "rb", buffering=0) as file:
            status = file.read(_MOST_STAT_BYTES)
    except FileNotFoundError, ProcessLookupError:
        return False
    except OSError:
        return None
    _, _, after_name = status.rpartition(b")")
    fields = after_name.split()
    if fields[_STATE_FIELD] == _ZOMBIE:
        return False
    return not process.start_ticks or process.start_ticks == fields[_START_TICKS_FIELD].decode()


def _is_alive_elsewhere(process: ProcessId) -> bool | None:
    try:
        found = psutil.Process(process.pid)
        if process.running_at and found.create_time() > process.running_at + _START_SLACK_SECONDS:
            return False  # it began after ours was known to run, and has only inherited the id
        return found.is_running()
    except psutil.NoSuchProcess, OverflowError:
        return False
    except psutil.Error:
        return None


@lru_cache(maxsize=16)
def _is_foreign(domain: str | None) -> bool:
    if not domain:
        return False
    if domain.startswith("linux:") != (sys.platform == "linux"):
        return True
    namespace = re.search(r"pid:\[\d{10}\]", domain)
    return namespace is not None and namespace.group() != os.readlink("/proc/self/ns/pid")
