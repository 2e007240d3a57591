"""Says what a session's timer file holds, and changes it for its writers: the hook, the hold and the proxy.

The hook imports this, so the schema is a plain class. timer_reader.py derives its checked decoding from that class.
"""

import json
import os
import time
lazy from typing import Any

from tray_app.claude.layout import TIMER_PREFIX, state_path
from tray_app.claude.timer_lock import lock, unlock
from tray_app.files.atomic import write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp

# Keys that no other tool writes. A timer file with one of them is ours.
OUR_MARKS = frozenset({"pid_domain", "proxy_pid"})
# The variables that govern the client's idle compaction.
COMPACTION_VARIABLES = ("DISABLE_AUTO_COMPACT", "CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS")
_MOST_REFRESHES = 200


class TimerFields:
    """The keys that the clock reads, one attribute for each. Instants other than `timestamp` are Unix seconds."""

    # The open format, which other tools write too
    timestamp: str | float  # when the last turn began or ended
    session_id: str | None = None
    project: str | None = None
    cwd: str | None = None
    host_pid: int | str | None = None
    stopped: bool | int | str | None = None  # scripts write all of these
    # From our hook: the client's process
    pid_domain: str | None = None
    host_start: str | None = None
    host_seen_at: float | None = None
    entrypoint: str | None = None
    compaction_variables: dict[str, str] | None = None
    # From our hook: what has happened
    had_turn: bool = True  # false in a file that was made for another event, such as an exit
    finished: bool | None = None  # the turn ended by itself
    person_at: float | None = None  # of the last prompt that a person typed
    compacted_at: float | None = None
    resumed_at: float | None = None
    ended_at: float | None = None
    end_reason: str | None = None
    switched_at: float | None = None
    switched_to: str | None = None
    agents: int | None = None  # running in the background
    held_for_agents: bool | None = None
    # From any of our writers: the starts of requests that renewed the cache, and that no transcript holds
    refreshes: list[float] | None = None
    # From the proxy
    proxy_pid: int | None = None  # set while it sends this session's pings
    proxy: dict[str, object] | None = None  # the fields of `events.Proxy`


class Timer(TimerFields):
    """A whole timer file, as its writers see it. Values are not checked, and unknown keys are kept."""

    # The hook's notes for its own next run
    stopped_at: float | None = None
    hit_limit: bool = False  # the last turn was refused for a usage limit
    blocked_at: float | None = None  # when it last held back a cold send
    crons: list[list[Any]] | None = None  # each schedule's prompt fingerprint, and when it is due in milliseconds


def timer_path(claude_dir: str, session_id: object) -> str:
    return state_path(claude_dir, TIMER_PREFIX, session_id)


def load_timer(path: str) -> Timer:
    """What the file says now. A missing or broken one says nothing."""
    timer = Timer()
    vars(timer).update(load_object(path))
    return timer


class TimerEdit:
    """`with TimerEdit(path) as timer:` locks the file, gives its content, and saves what the block has changed."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> Timer:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._held = lock(self._path)
        self._timer = load_timer(self._path)
        self._before = dict(vars(self._timer))
        return self._timer

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None and vars(self._timer) != self._before:
                self._save()
        finally:
            unlock(self._path, self._held)

    def _save(self) -> None:
        content = vars(self._timer)
        if "timestamp" not in content:
            content = vars(_new_timer()) | content
        write_atomic(self._path, json.dumps(content).encode())


def _new_timer() -> Timer:
    """With no turn on record the session is at rest, but no turn has just finished."""
    timer = Timer()
    timer.timestamp = timestamp(time.time())
    timer.stopped = True
    timer.finished = False
    timer.had_turn = False
    timer.pid_domain = None  # the key alone marks the file as ours
    return timer


def record_refresh(claude_dir: str, session_id: str, at: float) -> None:
    """Tells the clock that a request which started at `at` renewed the cache. Raises OSError if it cannot."""
    with TimerEdit(timer_path(claude_dir, session_id)) as timer:
        note_refresh(timer, at)


def announce_proxy(claude_dir: str, session_id: str, pid: int | None, announcement: dict[str, Any]) -> None:
    """Says which proxy sends the session's pings, or with no pid that none does. Raises OSError if it cannot."""
    with TimerEdit(timer_path(claude_dir, session_id)) as timer:
        timer.session_id = session_id
        timer.proxy_pid = pid
        timer.proxy = announcement


def note_refresh(timer: Timer, at: float) -> None:
    earlier = timer.refreshes if isinstance(timer.refreshes, list) else []
    at = round(at, 3)
    if at not in earlier:
        timer.refreshes = [*earlier, at][-_MOST_REFRESHES:]
