"""Finds the processes that would be cut off if the proxy ended. Claude Code never falls back from a dead base URL."""

import time
from collections.abc import Container

from msgspec import MsgspecError

from tray_app.claude.background_service import service_started_since
from tray_app.claude.layout import registry_files
from tray_app.claude.registry import read_registry
from tray_app.host.processes import ProcessId, is_alive


class Dependants:
    """The client, any session that has sent requests through us, and a background service that may have our URL."""

    def __init__(self, claude_dir: str, client_pid: int | None, started_at: float, session_ids: Container[str]) -> None:
        self._claude_dir = claude_dir
        self._started_at = started_at
        self._session_ids = session_ids
        # Remembered, because a process keeps our URL when /clear gives it a session that we have not seen.
        self._processes: set[ProcessId] = set()
        if client_pid is not None:
            self._processes.add(ProcessId(client_pid, running_at=time.time()))

    def remain(self) -> bool:
        known = {*self._processes, *self.open_sessions().values()}
        # /background starts the service with the client's environment, which it passes to every session that it runs.
        if service := service_started_since(self._claude_dir, self._started_at):
            known.add(service)
        self._processes = {process for process in known if is_alive(process)}
        return bool(self._processes)

    def open_sessions(self) -> dict[str, ProcessId]:
        """The running process of each session that has come through us."""
        found = {}
        for path in registry_files(self._claude_dir):
            try:
                entry = read_registry(path, time.time())
            except OSError, ValueError, MsgspecError:
                continue
            if not entry.session_id or entry.session_id not in self._session_ids:
                continue
            if entry.process and is_alive(entry.process):
                found[entry.session_id] = entry.process
        return found
