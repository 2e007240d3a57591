"""Holds back the file events of sessions at work, which write several times a second.

The registry and the timer files never wait, since they tell of a dialog and of the end of a turn.
"""

import threading
from collections.abc import Collection, Iterable

from tray_app.claude.layout import TIMER_PREFIX, session_id_in_name, state_prefix


class Pacer:
    """The watcher's thread offers it each changed path. The engine's thread says which sessions can wait."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, set[str]] = {}  # the changed paths of each session that can wait

    @property
    def session_ids(self) -> list[str]:
        with self._lock:
            return list(self._held)

    def holds_back(self, path: str) -> bool:
        """If so, it keeps the path for `take` or `release`."""
        if state_prefix(path) == TIMER_PREFIX:
            return False
        session_id = session_id_in_name(path)  # a registry entry's name has none
        with self._lock:
            if session_id not in self._held:
                return False
            self._held[session_id].add(path)
            return True

    def pace(self, session_ids: Iterable[str]) -> None:
        with self._lock:
            for session_id in session_ids:
                self._held.setdefault(session_id, set())

    def take(self) -> list[str]:
        """All that has been held back. A session with nothing has fallen quiet, so its next change does not wait."""
        with self._lock:
            held = self._held
            self._held = {session_id: set() for session_id, paths in held.items() if paths}
        return [path for paths in held.values() for path in paths]

    def release(self, session_ids: Collection[str]) -> list[str]:
        """What has been held back of these sessions, which wait no longer."""
        with self._lock:
            return [path for session_id in session_ids for path in self._held.pop(session_id)]
