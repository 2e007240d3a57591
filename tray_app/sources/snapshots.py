"""Reads the small files that each hold one JSON object: timers, registry entries, status lines and mods' status."""

import os
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from tray_app.core import events as e
from tray_app.core.holding import idle_compaction_tokens
from tray_app.sources.records import Count
from tray_app.sources.tail import CLOCK_SKEW_SECONDS
from tray_app.sources.transcript import is_headless, seconds
from tray_app.system.jsonfile import read_json
from tray_app.system.processes import ProcessId, is_alive, is_local_path

_ACTIVITIES = {"busy": e.Activity.WORKING, "waiting": e.Activity.WAITING, "idle": e.Activity.IDLE}
_ACTIVITIES["shell"] = e.Activity.IDLE


class Snapshot(Struct):
    session_id: str | None
    events: list[e.Event]
    process: ProcessId | None = None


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


class ModFile(Struct):
    """What hooks/mod publishes."""

    loaded_at: float
    ask_at: float = 0
    failure: str | None = None
    clock_set_back_from: float = 0
    can_veto: bool = True
    # The few of the client's settings and variables that decide on idle compaction.
    settings: dict[str, Any] = {}
    environment: dict[str, Any] = {}

    def as_event(self) -> e.Mod:
        return e.Mod(
            loaded_at=self.loaded_at,
            ask_at=self.ask_at,
            failure=self.failure,
            clock_set_back_from=self.clock_set_back_from,
            can_veto=self.can_veto,
            compacts_from_tokens=idle_compaction_tokens(self.settings, self.environment),
        )


def read_mod_status(path: str, now: float) -> Snapshot:
    return Snapshot(None, [msgspec.convert(read_json(path), ModFile).as_event()])


class _RegistryFile(Struct, rename="camel"):
    pid: int
    session_id: str
    cwd: str | None = None
    started_at: float | None = None
    proc_start: str | int | None = None
    pid_domain: str | None = None
    entrypoint: str | None = None
    name: str | None = None
    name_source: str | None = None
    status: str | None = None
    status_updated_at: float | None = None


def read_registry(path: str, now: float) -> Snapshot:
    entry = msgspec.convert(read_json(path), _RegistryFile, strict=False)
    started_at = min((entry.started_at or 0) / 1000, now)
    fact = e.Process(
        pid=entry.pid,
        alive=None,
        started_at=started_at,
        activity=_ACTIVITIES.get(entry.status or "", e.Activity.UNKNOWN),
        activity_at=min((entry.status_updated_at or 0) / 1000 or os.stat(path).st_mtime, now),
        cwd=entry.cwd,
        name=entry.name,
        named_by_person=entry.name_source not in (None, "derived", "auto"),
        headless=is_headless(entry.entrypoint),
    )
    process = ProcessId(entry.pid, entry.pid_domain, str(entry.proc_start or ""), started_at)
    return Snapshot(entry.session_id, [fact], process if is_local_path(entry.cwd) else None)


class _CurrentUsage(Struct):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class _ContextWindow(Struct):
    current_usage: _CurrentUsage | None = None


class _PromptCache(Struct):
    ttl: str | None = None
    expires_at: float | None = None


class _Model(Struct):
    id: str | None = None


class _Workspace(Struct):
    project_dir: str | None = None


class _StatusLineFile(Struct):
    cwd: str | None = None
    workspace: _Workspace | None = None
    model: _Model | None = None
    context_window: _ContextWindow | None = None
    prompt_cache: _PromptCache | None = None
    fast_mode: bool | None = None


def read_status_line(path: str, now: float) -> Snapshot:
    line = msgspec.convert(read_json(path), _StatusLineFile, strict=False)
    usage = (line.context_window and line.context_window.current_usage) or _CurrentUsage()
    cache = line.prompt_cache or _PromptCache()
    ttl_seconds = e.TTLS.get(cache.ttl or "")
    plausible = (
        ttl_seconds and cache.expires_at and ttl_seconds < cache.expires_at <= now + ttl_seconds + CLOCK_SKEW_SECONDS
    )
    fact = e.StatusLine(
        cwd=(line.workspace and line.workspace.project_dir) or line.cwd,
        model=line.model.id if line.model else None,
        context_tokens=sum(count or 0 for count in msgspec.structs.astuple(usage)) or None,
        ttl_seconds=ttl_seconds,
        expires_at=cache.expires_at if plausible else None,
        fast=bool(line.fast_mode),
    )
    return Snapshot(None, [fact])
