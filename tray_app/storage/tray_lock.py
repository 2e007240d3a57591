"""The lock that makes a tray the only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from tray_app.storage.names import TRAY_LOCK, TRAY_PID
from tray_app.storage.paths import Paths

# `running_tray_pid` takes the lock for a moment, which must not pass for a running tray.
_PATIENCE_SECONDS = 0.3


class AlreadyRunning(Exception):
    """Another tray holds the lock."""


@contextmanager
def only_tray(paths: Paths) -> Iterator[None]:
    """Holds the lock for as long as the block runs, or raises AlreadyRunning."""
    lock = FileLock(paths.state(TRAY_LOCK))
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise AlreadyRunning from None
    except OSError:
        pass  # a read-only disk is no reason to go without a countdown
    with suppress(OSError), open(paths.state(TRAY_PID), "w", encoding="ascii") as file:
        file.write(str(os.getpid()))
    try:
        yield
    finally:
        lock.release()


def running_tray_pid(paths: Paths) -> int | None:
    """None if no tray runs. The file with the id outlives its tray, so it counts only while the lock is held."""
    if not os.path.exists(paths.state(TRAY_PID)) or not _is_locked(paths):
        return None
    try:
        with open(paths.state(TRAY_PID), encoding="ascii") as file:
            return int(file.read())
    except OSError, ValueError:
        return None


def _is_locked(paths: Paths) -> bool:
    try:
        with FileLock(paths.state(TRAY_LOCK), timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False
