"""The lock that makes a tray the only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from tray_app.storage.names import TRAY_LOCK, TRAY_PID
from tray_app.storage.paths import Paths


class AlreadyRunning(Exception):
    pass


@contextmanager
def only_tray(paths: Paths) -> Iterator[None]:
    lock = FileLock(paths.state(TRAY_LOCK))
    try:
        lock.acquire(timeout=0.3)  # long enough to outlast someone who is only asking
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
    if not os.path.exists(paths.state(TRAY_PID)):
        return None
    try:
        with FileLock(paths.state(TRAY_LOCK), timeout=0):
            return None
    except Timeout:
        with suppress(OSError, ValueError), open(paths.state(TRAY_PID), encoding="ascii") as file:
            return int(file.read())
    except OSError:
        pass
    return None
