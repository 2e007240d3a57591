"""Reads daemon.lock, which names the service that runs Claude Code's background sessions."""

import os

from tray_app.files.lenient_json import load_object
from tray_app.host.processes import ProcessId


def service_started_since(claude_dir: str, since: float) -> ProcessId | None:
    """The service's process, unless there is none or it is older. It may have ended since."""
    lock = load_object(os.path.join(claude_dir, "daemon.lock"))
    pid = lock.get("pid")
    started_ms = lock.get("startedAt")
    if not isinstance(pid, int) or not isinstance(started_ms, int | float):
        return None
    started_at = started_ms / 1000
    if started_at < since:
        return None
    return ProcessId(pid, start_ticks=str(lock.get("procStart") or ""), running_at=started_at)
