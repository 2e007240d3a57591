"""Changes a session's timer file, which several hooks can want to do at the same moment."""

import json
import os
import sys
import time

from tray_app.files.atomic import SCRATCH_PREFIX, try_to_remove, write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp

TYPE_CHECKING = False  # importing typing would cost every hook a third of its time
if TYPE_CHECKING:
    from typing import Any

_LOCK_PATIENCE_SECONDS = 3  # Claude Code gives a hook 5
_MOST_REFRESHES = 200


class EditTimer:
    """`with EditTimer(path) as timer:` gives the content and saves what the block leaves in it."""

    def __init__(self, path: str) -> None:
        self._path = path
        folder, name = os.path.split(path)
        self._lock = os.path.join(folder, f"{SCRATCH_PREFIX}{name}.lock")

    def __enter__(self) -> "dict[str, Any]":
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        # A holder needs a millisecond. One that takes this long has been suspended, so we go ahead.
        deadline, pause = time.monotonic() + _LOCK_PATIENCE_SECONDS, 0.002
        while (held := _take(self._lock)) is None and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.1)  # a crowd that kept asking would leave the holder no CPU
        self._held = held
        self._timer = load_object(self._path)
        self._before = dict(self._timer)
        return self._timer

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None and self._timer != self._before:
                # With no turn on record the session is at rest, but no turn has just finished.
                first = {"timestamp": timestamp(time.time()), "stopped": True, "finished": False}
                timer = self._timer if "timestamp" in self._timer else first | self._timer
                write_atomic(self._path, json.dumps(timer).encode())
        finally:
            if self._held is not None:
                _release(self._lock, self._held)


# The system lets go of a killed holder's lock. filelock, which does the same, is too slow for a hook to import.
if sys.platform == "win32":

    def _take(lock: str) -> int | None:
        try_to_remove(lock)  # refused for as long as a holder has it open
        try:
            return os.open(lock, os.O_CREAT | os.O_EXCL | os.O_WRONLY)
        except (FileExistsError, PermissionError):  # the second while it is being deleted
            return None

    def _release(lock: str, held: int) -> None:
        os.close(held)
        try_to_remove(lock)

else:

    def _take(lock: str) -> int | None:
        held = os.open(lock, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            os.lockf(held, os.F_TLOCK, 0)
            if os.path.samestat(os.fstat(held), os.stat(lock)):  # the last holder may just have deleted this one
                os.utime(held)  # a killed holder's file would look abandoned, and be cleared away
                return held
        except (BlockingIOError, PermissionError, FileNotFoundError):
            pass
        except OSError:
            return held  # a file system with no locks
        os.close(held)
        return None

    def _release(lock: str, held: int) -> None:
        try_to_remove(lock)
        os.close(held)


def add_refresh(timer: "dict[str, Any]", at: float) -> None:
    earlier = timer.get("refreshes")
    earlier = earlier if isinstance(earlier, list) else []
    if round(at, 3) not in earlier:
        timer["refreshes"] = [*earlier, round(at, 3)][-_MOST_REFRESHES:]
