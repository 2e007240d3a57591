"""Reads a timer file, ours or another tool's."""

import os
from datetime import datetime
from typing import cast

import msgspec

from tray_app.claude.clients import is_headless
from tray_app.claude.dating import CLOCK_SKEW_SECONDS, seconds
from tray_app.claude.snapshot import Snapshot
from tray_app.claude.timer_file import TimerFields
from tray_app.core import events as e
from tray_app.files.jsonfile import read_json
from tray_app.host.processes import ProcessId, is_alive, is_local_path

_LEAST_MILLISECONDS = 1e11  # JavaScript writes milliseconds, and in seconds this would be the year 5138
_WORDS_FOR_NO = ("false", "0", "no", "")

# The attributes of `TimerFields` as a Struct, so that msgspec checks their types.
_CheckedTimer = msgspec.defstruct(
    "TimerFile",
    [(name, kind, getattr(TimerFields, name, msgspec.NODEFAULT)) for name, kind in TimerFields.__annotations__.items()],
)


def read_timer(path: str, now: float) -> Snapshot:
    timer = cast("TimerFields", msgspec.convert(read_json(path), _CheckedTimer, strict=False))
    at = _instant(timer.timestamp)
    if at > now + CLOCK_SKEW_SECONDS:
        at = min(os.stat(path).st_mtime, now)
    fact = e.Timer(
        at=at,
        stopped=_is_stopped(timer),
        project=timer.project or None,
        cwd=timer.cwd or None,
        pid=_client_pid(timer),
        headless=is_headless(timer.entrypoint),
        person_at=timer.person_at or None,
        background_agents=timer.agents,
        held_for_agents=bool(timer.held_for_agents),
        proxy=_running_proxy(timer),
        compaction_variables=timer.compaction_variables or {},
        had_turn=timer.had_turn,
    )
    events: list[e.Event] = [fact]
    if fact.stopped:
        events.append(e.Stopped(at, finished=timer.finished is not False))
    events += _happenings(timer, now)
    return Snapshot(timer.session_id, events, _client_process(timer))


def _instant(timestamp: str | float) -> float:
    if isinstance(timestamp, str):
        at = seconds(datetime.fromisoformat(timestamp.strip()))
    elif timestamp > _LEAST_MILLISECONDS:
        at = timestamp / 1000
    else:
        at = timestamp
    if not at > 0:  # also true of NaN
        raise ValueError("timestamp is not a time")
    return at


def _is_stopped(timer: TimerFields) -> bool | None:
    if timer.stopped is None:
        return None
    return str(timer.stopped).lower() not in _WORDS_FOR_NO


def _client_pid(timer: TimerFields) -> int | None:
    text = str(timer.host_pid)
    if not text.isdecimal():
        return None
    return int(text) or None


def _client_process(timer: TimerFields) -> ProcessId | None:
    pid = _client_pid(timer)
    if pid is None or not is_local_path(timer.cwd):
        return None
    return ProcessId(pid, timer.pid_domain, timer.host_start or "", timer.host_seen_at or 0)


def _running_proxy(timer: TimerFields) -> e.Proxy | None:
    # A proxy that cannot be checked from here is in a container or in WSL. It cannot see our holds, so it is ignored.
    if timer.proxy_pid and is_alive(ProcessId(timer.proxy_pid, timer.pid_domain)):
        return msgspec.convert(timer.proxy or {}, e.Proxy, strict=False)
    return None


def _happenings(timer: TimerFields, now: float) -> list[e.Event]:
    events: list[e.Event] = [e.Refreshed(at) for at in timer.refreshes or () if at <= now + CLOCK_SKEW_SECONDS]
    if timer.compacted_at:
        events.append(e.Compacted(timer.compacted_at))
    if timer.resumed_at:
        events.append(e.Doubted(timer.resumed_at, e.Reason.RESUMED))
    if timer.ended_at:
        events.append(e.Exited(timer.ended_at, cleared=timer.end_reason == "clear"))
    if timer.switched_at and timer.switched_to:
        events.append(e.ModelSwitched(timer.switched_at, timer.switched_to))
    return events
