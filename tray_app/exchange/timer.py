"""Changes a session's timer file, which several hooks can want to do at the same moment."""

import json
import os
import time

from tray_app.exchange.atomic import write_atomic

TYPE_CHECKING = False  # importing typing would cost every hook a third of its time
if TYPE_CHECKING:
    from typing import Any

_LOCK_TRIES = 50
_MOST_REFRESHES = 200


def timestamp(at: float) -> str:
    """UTC, to the millisecond."""
    whole, milliseconds = divmod(round(at * 1000), 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + f".{milliseconds:03}Z"


def load_object(path: str) -> "dict[str, Any]":
    """Empty if the file is missing or is anything but a small JSON object."""
    try:
        with open(path, "rb") as file:
            found = json.loads(file.read(2**20))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


class EditTimer:
    """`with EditTimer(path) as timer:` gives the content and saves what the block leaves in it."""

    def __init__(self, path: str) -> None:
        self._path = path
        folder, name = os.path.split(path)
        self._lock = os.path.join(folder, f".{name}.lock")

    def __enter__(self) -> "dict[str, Any]":
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        # A holder needs a millisecond. One that takes longer than all the tries was killed, so we go ahead.
        for _ in range(_LOCK_TRIES):
            try:
                os.close(os.open(self._lock, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
                break
            except (FileExistsError, PermissionError):
                time.sleep(0.004)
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
            try:  # noqa: SIM105  (contextlib is slow to import)
                os.unlink(self._lock)
            except OSError:
                pass


def add_refresh(timer: "dict[str, Any]", at: float) -> None:
    earlier = timer.get("refreshes")
    timer["refreshes"] = [*(earlier if isinstance(earlier, list) else ()), round(at, 3)][-_MOST_REFRESHES:]
