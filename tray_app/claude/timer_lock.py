"""Lets one process at a time change a timer file. filelock does the same, but is too slow for a hook to import."""

import os
import sys
import time

from tray_app.files.atomic import SCRATCH_PREFIX, try_to_remove

_PATIENCE_SECONDS = 3  # Claude Code gives a hook 5
_FIRST_PAUSE_SECONDS = 0.002
_LONGEST_PAUSE_SECONDS = 0.1
_PAUSE_GROWTH = 1.5  # a crowd that kept asking at the first pace would leave the holder no CPU


def lock(timer_path: str) -> int | None:
    """Waits for the lock, and returns what `unlock` needs. The system lets go of it if its holder is killed.

    It gives up in the end, and returns None: a holder needs a millisecond, so one this slow has been suspended.
    """
    path = _lock_path(timer_path)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pause = _FIRST_PAUSE_SECONDS
    descriptor = _take(path)
    while descriptor is None and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE_SECONDS)
        descriptor = _take(path)
    return descriptor


def unlock(timer_path: str, descriptor: int | None) -> None:
    if descriptor is not None:
        _release(_lock_path(timer_path), descriptor)


def _lock_path(timer_path: str) -> str:
    folder, name = os.path.split(timer_path)
    return os.path.join(folder, f"{SCRATCH_PREFIX}{name}.lock")


if sys.platform == "win32":

    def _take(path: str) -> int | None:
        try_to_remove(path)  # refused for as long as a holder has it open
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY)
        except FileExistsError, PermissionError:  # the second while it is being deleted
            return None

    def _release(path: str, descriptor: int) -> None:
        os.close(descriptor)
        try_to_remove(path)

else:

    def _take(path: str) -> int | None:
        descriptor = os.open(path, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            os.lockf(descriptor, os.F_TLOCK, 0)
            # The last holder may have deleted the file since we opened it, and a lock on that keeps nobody out.
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                os.utime(descriptor)  # one left by a killed holder would look abandoned, and be cleared away
                return descriptor
        except BlockingIOError, PermissionError, FileNotFoundError:
            pass
        except OSError:
            return descriptor  # a file system with no locks
        os.close(descriptor)
        return None

    def _release(path: str, descriptor: int) -> None:
        try_to_remove(path)
        os.close(descriptor)
