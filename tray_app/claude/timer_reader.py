"""Reads a timer file, ours or another tool's."""

import os
from datetime import datetime

import msgspec
from msgspec import Struct

from tray_app.claude.snapshot import Snapshot
from tray_app.claude.transcript import CLOCK_SKEW_SECONDS, is_headless, seconds
from tray_app.core import events as e
from tray_app.files.jsonfile import read_json
from tray_app.host.processes import ProcessId, is_alive, is_local_path


class _TimerFile(Struct):
    timestamp: str | float
    session_id: str | None = None
    project: str | None = None
    cwd: str | None = None
    host_pid: int | str | None = None
    stopped: bool | int | str | None = None  # scripts write all of these
    # Added by our hook
    pid_domain: str | None = None
    host_start: str | None = None
    host_seen_at: float | None = None
    entrypoint: str | None = None
    finished: bool | None = None
    refreshes: list[float] | None = None
    compacted_at: float | None = None
    resumed_at: float | None = None
    ended_at: float | None = None
    end_reason: str | None = None
    switched_at: float | None = None
    switched_to: str | None = None
    person_at: float | None = None
    agents: int | None = None
    held_for_agents: bool | None = None
    # Added by the proxy
    proxy_pid: int | None = None
    proxy: e.Proxy = e.Proxy()


def read_timer(path: str, now: float) -> Snapshot:
    timer = msgspec.convert(read_json(path), _TimerFile, strict=False)
    if isinstance(timer.timestamp, str):
        at = seconds(datetime.fromisoformat(timer.timestamp.strip()))
    else:
        at = timer.timestamp / (1000 if timer.timestamp > 1e11 else 1)  # JavaScript's are milliseconds
    if not at > 0:
        raise ValueError("timestamp is not a time")
    if at > now + CLOCK_SKEW_SECONDS:
        at = min(os.stat(path).st_mtime, now)
    pid = (int(timer.host_pid) or None) if timer.host_pid and str(timer.host_pid).isdecimal() else None
    stopped = None if timer.stopped is None else str(timer.stopped).lower() not in ("false", "0", "no", "")

    # One in a container or in WSL has holds of its own, and cannot see ours.
    proxy_runs = timer.proxy_pid and is_alive(ProcessId(timer.proxy_pid, timer.pid_domain))
    fact = e.Timer(
        at=at,
        stopped=stopped,
        project=timer.project or None,
        cwd=timer.cwd or None,
        pid=pid,
        headless=is_headless(timer.entrypoint),
        person_at=timer.person_at or 0,
        background_agents=timer.agents,
        held_for_agents=bool(timer.held_for_agents),
        proxy=timer.proxy if proxy_runs else None,
    )
    events: list[e.Event] = [fact]
    if stopped:
        events.append(e.Stopped(at, finished=timer.finished is not False))
    events += [e.Refreshed(at) for at in timer.refreshes or () if at <= now + CLOCK_SKEW_SECONDS]
    if timer.compacted_at:
        events.append(e.Compacted(timer.compacted_at))
    if timer.resumed_at:
        events.append(e.Doubted(timer.resumed_at, e.Reason.RESUMED))
    if timer.ended_at:
        events.append(e.Exited(timer.ended_at, cleared=timer.end_reason == "clear"))
    if timer.switched_at and timer.switched_to:
        events.append(e.ModelSwitched(timer.switched_at, timer.switched_to))
    process = ProcessId(pid or 0, timer.pid_domain, timer.host_start or "", timer.host_seen_at or 0)
    return Snapshot(timer.session_id, events, process if pid and is_local_path(timer.cwd) else None)
