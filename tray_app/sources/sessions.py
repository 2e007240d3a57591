"""Holds one session for each conversation, under the id that it has now."""

from collections.abc import Iterable
from functools import reduce

from tray_app.core.events import Event
from tray_app.core.handover import carried_on, successor_of
from tray_app.core.session import Session, apply


class Sessions:
    """Folds events by session id, and hands a session that has moved over to its new id."""

    def __init__(self) -> None:
        self.current: dict[str, Session] = {}
        self._by_own_files: dict[str, Session] = {}  # also those that have moved
        self._predecessors: dict[str, Session] = {}  # by the id that each has moved to
        self._changed: set[str] = set()

    def take_changed(self) -> set[str]:
        """The ids of the sessions that have changed, come or gone since the last call."""
        changed = self._changed
        self._changed = set()
        return changed

    def apply(self, session_id: str, events: Iterable[Event]) -> None:
        self._by_own_files[session_id] = reduce(apply, events, self._own(session_id))
        session = self._whole(session_id)
        passed = {session_id}  # two transcripts could name each other
        while (successor := successor_of(session)) and successor not in passed:
            passed.add(successor)
            self._remove(session.session_id)
            self._predecessors[successor] = session
            session = self._whole(successor)
        if session != self.current.get(session.session_id):
            self.current[session.session_id] = session
            self._changed.add(session.session_id)

    def reset(self, session_id: str) -> None:
        """Drops what the session's own files have said, before they are read again."""
        self._by_own_files.pop(session_id, None)

    def forget(self, session_id: str) -> list[str]:
        """Drops the session. Returns its id and those that it had before."""
        self._remove(session_id)
        self.reset(session_id)
        earlier = self._predecessors.pop(session_id, None)
        if earlier is None or earlier.session_id in self.current:
            return [session_id]
        return [session_id, *self.forget(earlier.session_id)]

    def _own(self, session_id: str) -> Session:
        return self._by_own_files.get(session_id) or Session(session_id)

    def _whole(self, session_id: str) -> Session:
        own = self._own(session_id)
        earlier = self._predecessors.get(session_id)
        return carried_on(earlier, own) if earlier else own

    def _remove(self, session_id: str) -> None:
        if self.current.pop(session_id, None):
            self._changed.add(session_id)
