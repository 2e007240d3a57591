"""Keeps the last good content of the registry entries and state files, and whether their processes live."""

from collections.abc import Callable, Collection

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude import layout
from tray_app.claude.mod_status import read_mod_status
from tray_app.claude.registry import read_registry
from tray_app.claude.snapshot import Snapshot
from tray_app.claude.status_line import read_status_line
from tray_app.claude.timer_reader import read_timer
from tray_app.core import events as e
from tray_app.host.processes import ProcessId, is_alive

Reader = Callable[[str, float], Snapshot]  # takes the path and the time

_STATE_READERS: dict[str | None, Reader] = {
    layout.TIMER_PREFIX: read_timer,
    layout.STATUS_LINE_PREFIX: read_status_line,
    layout.MOD_PREFIX: read_mod_status,
}


def reader_for(path: str) -> Reader | None:
    """What reads this file, or None if it is no registry entry and no state file that says anything of a session."""
    if prefix := layout.state_prefix(path):
        return _STATE_READERS.get(prefix)
    return read_registry if layout.is_registry_file(path) else None


class _File(Struct):
    snapshot: Snapshot
    alive: bool | None  # None: it names no process that can be checked


class Snapshots:
    """The files' contents, by the session that each is about."""

    def __init__(self) -> None:
        self._files: dict[str, dict[str, _File]] = {}  # session id, then path
        self._owners: dict[str, str] = {}  # path to session id

    @property
    def paths(self) -> Collection[str]:
        return self._owners.keys()

    def owner(self, path: str) -> str | None:
        """The session that the file was about when it was last read."""
        return self._owners.get(path)

    def knows(self, session_id: str) -> bool:
        return session_id in self._files

    def put(self, path: str, session_id: str, snapshot: Snapshot) -> None:
        alive = is_alive(snapshot.process) if snapshot.process else None
        self._owners[path] = session_id
        self._files.setdefault(session_id, {})[path] = _File(snapshot, alive)

    def drop(self, path: str) -> None:
        session_id = self._owners.pop(path)
        del self._files[session_id][path]

    def retire(self, path: str) -> None:
        """Keeps a file's last content as a sign that its process has left the session."""
        session_id = self._owners.pop(path)
        self._files[session_id][path].alive = False

    def forget(self, session_id: str) -> None:
        for path in self._files.pop(session_id, ()):
            if self._owners.get(path) == session_id:
                del self._owners[path]

    def events(self, session_id: str) -> list[e.Event]:
        files = self._files.get(session_id, {}).values()
        events = []
        # A crash leaves a dead registry entry beside the live one. The dead go first, since the last event wins.
        for file in sorted(files, key=lambda file: file.alive is not False):
            for event in file.snapshot.events:
                is_about_the_process = isinstance(event, e.Timer | e.Process)
                events.append(replace(event, alive=file.alive) if is_about_the_process else event)
        return events

    def paths_with_live_process(self, session_id: str) -> list[str]:
        return [path for path, file in self._files.get(session_id, {}).items() if file.alive]

    def has_live_process(self) -> bool:
        return any(file.alive for files in self._files.values() for file in files.values())

    def notice_deaths(self) -> set[str]:
        """Checks the processes that were alive. Returns the sessions that have lost theirs."""
        verdicts: dict[ProcessId, bool | None] = {}  # several files can name one process
        bereft = set()
        for session_id, files in self._files.items():
            for file in files.values():
                process = file.snapshot.process
                if not file.alive or process is None:
                    continue
                if process not in verdicts:
                    verdicts[process] = is_alive(process)
                if not verdicts[process]:
                    file.alive = False
                    bereft.add(session_id)
        return bereft
