"""Lets one process at a time change a timer file. filelock does the same, but is too slow for a hook to import."""

import os
import sys
import time

from tray_app.files.atomic import SCRATCH_PREFIX, try_to_remove

_PATIENCE_SECONDS = 3  # Claude Code gives a hook 5
_FIRST_PAUSE_SECONDS = 0.002
_LONGEST_PAUSE_SECONDS = 0.1
_PAUSE_GROWTH = 1.5  # a crowd that kept asking at the first pace would leave the holder no CPU


class TimerLock:
    """A lock file beside the timer file. The system lets go of it if its holder is killed."""

    def __init__(self, timer_path: str) -> None:
        folder, name = os.path.split(timer_path)
        self._path = os.path.join(folder, f"{SCRATCH_PREFIX}{name}.lock")
        self._descriptor: int | None = None

    def acquire(self) -> None:
        """Waits for the lock, but not for ever: a holder needs a millisecond, so a slow one has been suspended."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        pause = _FIRST_PAUSE_SECONDS
        self._descriptor = _take(self._path)
        while self._descriptor is None and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE_SECONDS)
            self._descriptor = _take(self._path)

    def release(self) -> None:
        if self._descriptor is not None:
            _release(self._path, self._descriptor)


if sys.platform == "win32":

    def _take(path: str) -> int | None:
        try_to_remove(path)  # refused for as long as a holder has it open
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY)
        except (FileExistsError, PermissionError):  # the second while it is being deleted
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
        except (BlockingIOError, PermissionError, FileNotFoundError):
            pass
        except OSError:
            return descriptor  # a file system with no locks
        os.close(descriptor)
        return None

    def _release(path: str, descriptor: int) -> None:
        try_to_remove(path)
        os.close(descriptor)
