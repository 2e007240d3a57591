"""The hook that Claude Code runs. It records in the timer file what no other file shows.

Claude Code waits for it, shows its errors and blocks the prompt if it exits with 2, so it stays
small, says nothing unless it means to, and exits with 0 whatever happens.
What only some events need is imported lazily.
"""

import json
import os
import sys
import time
lazy from typing import Any

from tray_app.claude.layout import default_claude_dir, registry_files, state_session_id
from tray_app.claude.timer_file import COMPACTION_VARIABLES, Timer, TimerEdit, load_timer, note_refresh, timer_path
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp
from tray_app.hook import client
lazy from tray_app.claude.housekeeping import remove_old_state_files
lazy from tray_app.hook import prompts
lazy from tray_app.hook.prompts import fingerprint
lazy from tray_app.storage.config_location import config_path

_TURN_EVENTS = ("UserPromptSubmit", "Stop", "StopFailure", "Interrupt")
# Tasks whose work is done by agents with conversations of their own.
_AGENT_TASKS = ("subagent", "workflow", "teammate", "in_process_teammate")
_LONGEST_REASON = 40
_KEPT_SECONDS = 86400


def main() -> None:
    try:
        client.tune_for_a_short_life()
        payload = client.parse_payload(sys.stdin.buffer.read())
        answer = handle(payload, default_claude_dir(), time.time())
        if answer:
            client.say(client.STDOUT, json.dumps(answer))
    finally:
        os._exit(0)


def handle(payload: dict[str, Any], claude_dir: str, now: float) -> dict[str, str] | None:
    """Records one event. Returns what to tell Claude Code, if anything."""
    call = _Call(payload, claude_dir, now)
    if _is_a_subagents(call) or not _has_had_a_prompt(call):
        return None
    match call.event:
        case "UserPromptSubmit":
            return _on_prompt(call)
        case "Stop":
            _on_turn_finished(call)
        case "StopFailure" | "Interrupt":
            _on_turn_cut_short(call)
        case "SubagentStop":
            _on_hidden_request(call)
        case "SessionStart":
            _on_session_start(call)
        case "SessionEnd":
            _on_session_end(call)
        case "PostModelSwitch":
            _on_model_switch(call)
    return None


class _Call:
    """One run of the hook."""

    def __init__(self, payload: dict[str, Any], claude_dir: str, now: float) -> None:
        self.payload = payload
        self.claude_dir = claude_dir
        self.now = now
        self.event = payload.get("hook_event_name")
        self.timer_path = timer_path(claude_dir, payload.get("session_id"))

    def config_value(self, key: str) -> object:
        """A value as it stands in the config file. Loading and checking the whole config would take too long."""
        return load_object(config_path(self.claude_dir)).get(key)


class _Edit(TimerEdit):
    """An edit of the timer file that also notes which client the session is in now."""

    def __init__(self, call: _Call) -> None:
        super().__init__(call.timer_path)
        self._call = call

    def __enter__(self) -> Timer:
        call = self._call
        cwd = os.environ.get("CLAUDE_PROJECT_DIR") or str(call.payload.get("cwd") or "")
        pid = client.client_pid()
        timer = super().__enter__()
        timer.session_id = call.payload["session_id"]
        timer.project = _folder_name(cwd) or "unknown"
        timer.cwd = cwd
        timer.host_pid = pid
        timer.host_start = client.start_ticks(pid)
        timer.host_seen_at = call.now
        timer.pid_domain = client.pid_domain()
        timer.entrypoint = client.entrypoint()
        timer.compaction_variables = {name: os.environ[name] for name in COMPACTION_VARIABLES if name in os.environ}
        return timer


def _is_a_subagents(call: _Call) -> bool:
    """A sub-agent's events carry its parent's session id, but it has a cache of its own."""
    if call.event == "SubagentStop":
        # With an empty agent type it is no agent, but a hidden request on the main prefix: a recap, /btw, a suggestion.
        return call.payload.get("agent_type") != ""
    return bool(call.payload.get("agent_id"))


def _has_had_a_prompt(call: _Call) -> bool:
    """Until then a session has no cache, and a timer file would start a countdown for it."""
    transcript = call.payload.get("transcript_path") or ""
    return call.event in _TURN_EVENTS or os.path.exists(call.timer_path) or os.path.exists(transcript)


def _on_prompt(call: _Call) -> dict[str, str] | None:
    before = load_timer(call.timer_path)
    wake_prefixes = _texts_in(call.config_value("wake_prefixes"))
    # After a usage limit the client goes on by itself, with a prompt that looks typed.
    by_person = not before.hit_limit and prompts.is_from_person(call.payload, before, wake_prefixes, call.now)
    answer = prompts.answer_prompt(call.payload, before, call.claude_dir, call.now, by_person=by_person)
    is_blocked = answer is not None and "decision" in answer
    # If this cannot be saved, the error lets the prompt through. Otherwise it would be blocked at every try.
    with _Edit(call) as timer:
        timer.ended_at = None
        if is_blocked:
            timer.blocked_at = call.now
        else:
            _begin_turn(timer, call.now)
            if by_person:
                timer.person_at = call.now
    return answer


def _on_turn_finished(call: _Call) -> None:
    agents = _running_agents(call.payload)
    # This tells the mod to start asking. Whatever it asks then checks the config in full.
    held_for_agents = bool(agents and call.config_value("hold_for_subagents"))
    crons = call.payload.get("session_crons")
    with _Edit(call) as timer:
        is_first_turn = timer.finished is None
        _end_turn(timer, call.now)
        timer.finished = True
        timer.agents = agents
        timer.held_for_agents = held_for_agents
        if crons is not None:
            timer.crons = [_cron_note(cron) for cron in crons]
    if is_first_turn:
        _remove_old_files(call)


def _remove_old_files(call: _Call) -> None:
    """A tray does this too, but there may be none."""
    open_ids = [load_object(path).get("sessionId") for path in registry_files(call.claude_dir)]
    remove_old_state_files(
        call.claude_dir,
        before=call.now - _KEPT_SECONDS,
        is_in_use=lambda path: state_session_id(path) in open_ids,
    )


def _on_turn_cut_short(call: _Call) -> None:
    with _Edit(call) as timer:
        _end_turn(timer, call.now)
        timer.finished = False
        timer.hit_limit = call.payload.get("error") == "rate_limit"


def _on_hidden_request(call: _Call) -> None:
    """We hear of it as it ends, but a cache's life runs from its start.

    All that we know is that /btw began with its dialog, and any other no sooner than the end of the turn.
    """
    dialog_opened_at = _dialog_opened_at(call)
    with _Edit(call) as timer:
        started_at = dialog_opened_at or timer.stopped_at
        if started_at:
            note_refresh(timer, min(started_at, call.now))


def _on_session_start(call: _Call) -> None:
    source = call.payload.get("source")
    if source == "resume":
        with _Edit(call) as timer:
            timer.resumed_at = call.now
            _forget_agents(timer)
    elif source == "compact":
        with _Edit(call) as timer:
            timer.compacted_at = call.now


def _on_session_end(call: _Call) -> None:
    with _Edit(call) as timer:
        if not timer.stopped:
            timer.finished = False
        timer.stopped = True
        timer.ended_at = call.now
        timer.end_reason = str(call.payload.get("reason"))[:_LONGEST_REASON]
        _forget_agents(timer)


def _on_model_switch(call: _Call) -> None:
    with _Edit(call) as timer:
        timer.switched_at = call.now
        timer.switched_to = str(call.payload.get("to_model") or "unknown")


def _begin_turn(timer: Timer, now: float) -> None:
    timer.timestamp = timestamp(now)
    timer.had_turn = True
    timer.stopped = False
    timer.stopped_at = None
    timer.hit_limit = False
    _forget_agents(timer)


def _end_turn(timer: Timer, now: float) -> None:
    timer.timestamp = timestamp(now)
    timer.had_turn = True
    timer.stopped = True
    timer.stopped_at = now
    timer.ended_at = None


def _forget_agents(timer: Timer) -> None:
    timer.agents = 0
    timer.held_for_agents = False


def _running_agents(payload: dict[str, Any]) -> int | None:
    """How many agents the turn has left running, or None if this client does not say."""
    if "background_tasks" not in payload:
        return None
    tasks = [task for task in payload["background_tasks"] or () if isinstance(task, dict)]
    running = [task for task in tasks if task.get("type") in _AGENT_TASKS and task.get("status") == "running"]
    return len(running)


def _cron_note(cron: dict[str, Any]) -> list[Any]:
    return [fingerprint(str(cron.get("prompt"))), cron.get("next_fire_at")]


def _dialog_opened_at(call: _Call) -> float | None:
    for path in registry_files(call.claude_dir):
        entry = load_object(path)
        is_this_session = entry.get("sessionId") == call.payload["session_id"]
        is_open = entry.get("status") == "waiting" and entry.get("waitingFor") in (None, "dialog open")
        since_ms = entry.get("statusUpdatedAt")
        if is_this_session and is_open and isinstance(since_ms, int | float):
            return since_ms / 1000
    return None


def _texts_in(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        return ()
    return tuple(item for item in value if isinstance(item, str) and item)


def _folder_name(path: str) -> str:
    """The last part of a path, whichever system it is from."""
    _, _, name = path.replace("\\", "/").rstrip("/").rpartition("/")
    return name
