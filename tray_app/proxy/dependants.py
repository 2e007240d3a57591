"""Finds the processes that would be cut off if the proxy ended. Claude Code never falls back from a dead base URL."""

import os
import time
from collections.abc import Container
from contextlib import suppress

from msgspec import MsgspecError

from tray_app.claude.layout import registry_files
from tray_app.claude.registry import read_registry
from tray_app.files.lenient_json import load_object
from tray_app.host.processes import ProcessId, is_alive


class Dependants:
    """The client, any session that has sent requests through us, and a background service that may have our URL."""

    def __init__(self, claude_dir: str, client_pid: int, started_at: float, session_ids: Container[str]) -> None:
        self._claude_dir = claude_dir
        self._started_at = started_at
        self._session_ids = session_ids
        # Remembered, because a process keeps our URL when /clear gives it a session that we have not seen.
        self._processes = {ProcessId(client_pid, running_at=time.time())}

    def remain(self) -> bool:
        known = {*self._processes, *self.open_sessions().values(), *self._background_service()}
        self._processes = set(filter(is_alive, known))
        return bool(self._processes)

    def open_sessions(self) -> dict[str, ProcessId]:
        found = {}
        for path in registry_files(self._claude_dir):
            with suppress(OSError, ValueError, MsgspecError):
                entry = read_registry(path, time.time())
                session_id, process = entry.session_id, entry.process
                if session_id and session_id in self._session_ids and process and is_alive(process):
                    found[session_id] = process
        return found

    def _background_service(self) -> list[ProcessId]:
        """/background starts it with the client's environment, which it passes to every session that it runs."""
        lock = load_object(os.path.join(self._claude_dir, "daemon.lock"))
        pid, started_ms = lock.get("pid"), lock.get("startedAt")
        if not isinstance(pid, int) or not isinstance(started_ms, int | float) or started_ms / 1000 < self._started_at:
            return []
        return [ProcessId(pid, start_ticks=str(lock.get("procStart") or ""), running_at=started_ms / 1000)]
