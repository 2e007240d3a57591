"""Tells whether a process still runs, where that can be told from here."""

import os
import re
import sys
from functools import lru_cache
from typing import NamedTuple


class ProcessId(NamedTuple):
    pid: int
    domain: str | None = None  # as in the registry: "linux:<machine>:pid:[<namespace>]"
    start_ticks: str = ""  # Linux
    running_at: float = 0


def is_local_path(path: str | None) -> bool:
    """False for a Windows path seen on Linux and the reverse, as with WSL."""
    return not path or (re.match(r"[A-Za-z]:[\\/]|\\\\", path) is not None) == (sys.platform == "win32")


def is_alive(process: ProcessId) -> bool | None:
    """None for a process in a container or on another system, whose id means nothing here."""
    if process.pid <= 0 or _is_foreign(process.domain):
        return None
    if sys.platform == "linux":
        # Direct, because the registry gives the start in clock ticks, which a change of the time cannot shift.
        try:
            with open(f"/proc/{process.pid}/stat", "rb", buffering=0) as file:
                fields = file.read(1024).rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return False
        except OSError:
            return None
        return fields[0] != b"Z" and process.start_ticks in ("", fields[19].decode())
    import psutil

    try:
        found = psutil.Process(process.pid)
        # One that began after ours was known to run has only inherited the id.
        return found.is_running() and not 0 < process.running_at < found.create_time() - 5
    except (psutil.NoSuchProcess, OverflowError):
        return False
    except psutil.Error:
        return None


@lru_cache(16)
def _is_foreign(domain: str | None) -> bool:
    if not domain:
        return False
    if domain.startswith("linux:") != (sys.platform == "linux"):
        return True
    namespace = re.search(r"pid:\[\d{10}\]", domain)
    return namespace is not None and namespace[0] != os.readlink("/proc/self/ns/pid")
