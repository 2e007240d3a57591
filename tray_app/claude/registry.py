"""Reads an entry of the session registry, which each running client keeps about itself."""

import os

import msgspec
from msgspec import Struct

from tray_app.claude.clients import is_headless
from tray_app.claude.layout import claude_dir_of
from tray_app.claude.snapshot import Snapshot
from tray_app.core import events as e
from tray_app.files.jsonfile import read_json
from tray_app.host.processes import ProcessId, is_local_path

_ACTIVITIES = {
    "busy": e.Activity.WORKING,
    "waiting": e.Activity.WAITING,
    "idle": e.Activity.IDLE,
    "shell": e.Activity.IDLE,
}
_CLIENTS_OWN_NAMES = (None, "derived", "auto")


class _RegistryFile(Struct, rename="camel"):
    pid: int
    session_id: str
    cwd: str | None = None
    started_at: float | None = None  # milliseconds
    proc_start: str | int | None = None
    pid_domain: str | None = None
    entrypoint: str | None = None
    name: str | None = None
    name_source: str | None = None
    status: str | None = None
    status_updated_at: float | None = None  # milliseconds
    waiting_for: str | None = None
    version: str | None = None
    kind: str | None = None
    job_id: str | None = None


def read_registry(path: str, now: float) -> Snapshot:
    entry = msgspec.convert(read_json(path), _RegistryFile, strict=False)
    started_at = min((entry.started_at or 0) / 1000, now)
    activity_at = entry.status_updated_at / 1000 if entry.status_updated_at else os.stat(path).st_mtime
    fact = e.Process(
        pid=entry.pid,
        alive=None,  # the tracker finds out
        started_at=started_at,
        activity=_ACTIVITIES.get(entry.status or "", e.Activity.UNKNOWN),
        activity_at=min(activity_at, now),
        cwd=entry.cwd,
        name=entry.name,
        named_by_person=entry.name_source not in _CLIENTS_OWN_NAMES,
        headless=is_headless(entry.entrypoint),
        version=entry.version,
        claude_dir=claude_dir_of(path),
        waiting_for=_waiting_for(entry),
        job_id=entry.job_id if entry.kind == "bg" else None,
    )
    process = ProcessId(entry.pid, entry.pid_domain, str(entry.proc_start or ""), started_at)
    return Snapshot(entry.session_id, [fact], process if is_local_path(entry.cwd) else None)


def _waiting_for(entry: _RegistryFile) -> e.WaitingFor | None:
    if entry.status != "waiting" or entry.waiting_for == "dialog open":  # the person has opened that themselves
        return None
    return e.WaitingFor.ANSWER if entry.waiting_for == "input needed" else e.WaitingFor.APPROVAL
