"""The hook that Claude Code runs. It records in the timer file what no other file shows.

Claude Code waits for it, shows its errors and blocks the prompt if it exits with 2, so it stays
small, says nothing unless it means to, and exits with 0 whatever happens.
"""

import json
import os
import sys
import time

from tray_app.claude.layout import TIMER_PREFIX, default_claude_dir, registry_files, state_path
from tray_app.claude.timer_file import EditTimer, add_refresh
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp
from tray_app.hook import client
from tray_app.storage.config_location import config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Tasks whose work is done by agents with conversations of their own.
_AGENT_TASKS = ("subagent", "workflow", "teammate", "in_process_teammate")
_NO_AGENTS = {"agents": 0, "held_for_agents": False}


def main() -> None:
    try:
        answer = handle(client.parse_payload(sys.stdin.buffer.read()), default_claude_dir(), time.time())
        if answer:
            client.say(1, json.dumps(answer))
    finally:
        os._exit(0)


def handle(payload: "dict[str, Any]", claude_dir: str, now: float) -> "dict[str, str] | None":
    event, source = payload.get("hook_event_name"), payload.get("source")
    path = state_path(claude_dir, TIMER_PREFIX, payload.get("session_id"))
    if event == "SubagentStop":
        # With no agent type it is no agent, but a hidden request on the main prefix: a recap, /btw, a suggestion.
        if payload.get("agent_type") != "":
            return None
    elif payload.get("agent_id"):
        return None  # a sub-agent's events carry its parent's session id
    # A session that has not had a prompt has no cache, and a timer file would start a countdown for it.
    is_turn = event in ("UserPromptSubmit", "Stop", "StopFailure", "Interrupt")
    if not (is_turn or os.path.exists(path) or os.path.exists(payload.get("transcript_path") or "")):
        return None

    answer, by_person = None, False
    changes: dict[str, Any] = {}
    if event == "UserPromptSubmit":
        from tray_app.hook.prompts import answer_prompt, is_from_person

        before = load_object(path)
        by_person = is_from_person(payload, before, now)
        answer = answer_prompt(payload, before, claude_dir, by_person, now)
        if answer and "decision" in answer:
            changes = {"blocked_at": now}  # if this cannot be saved, the error lets the prompt through
        else:
            changes = {"timestamp": timestamp(now), "stopped": False, "stopped_at": None, **_NO_AGENTS}
            changes |= {"person_at": now} if by_person else {}
    elif is_turn:
        changes = {"timestamp": timestamp(now), "stopped": True, "stopped_at": now, "finished": event == "Stop"}
        changes |= _background_work(payload, claude_dir) if event == "Stop" else {}
    elif event == "SessionStart" and source in ("resume", "compact"):
        changes = {"resumed_at" if source == "resume" else "compacted_at": now}
    elif event == "SessionEnd":
        changes = {"ended_at": now, "end_reason": str(payload.get("reason"))[:40], "stopped": True}
    elif event == "PostModelSwitch":
        changes = {"switched_at": now, "switched_to": str(payload.get("to_model") or "unknown")}
    elif event != "SubagentStop":
        return None

    cwd = os.environ.get("CLAUDE_PROJECT_DIR") or str(payload.get("cwd") or "")
    pid = client.client_pid()
    with EditTimer(path) as timer:
        if event == "SessionEnd" and not timer.get("stopped"):
            timer["finished"] = False
        timer.update(
            changes,
            session_id=payload["session_id"],
            project=cwd.replace("\\", "/").rstrip("/").rpartition("/")[2] or "unknown",
            cwd=cwd,
            host_pid=pid,
            host_start=client.start_ticks(pid),
            host_seen_at=now,
            pid_domain=client.pid_domain(),
            entrypoint=os.environ.get("CLAUDE_CODE_ENTRYPOINT"),
        )
        if event == "SessionEnd" or source == "resume":
            timer.update(_NO_AGENTS)
        if is_turn:
            timer.pop("ended_at", None)
        elif event == "SubagentStop":
            # We hear of a hidden request as it ends, but a cache's life runs from its start. All that we know
            # is that /btw began with its dialog, and any other no sooner than the end of the turn.
            started_at = _dialog_opened_at(claude_dir, payload["session_id"]) or timer.get("stopped_at")
            if started_at:
                add_refresh(timer, min(started_at, now))
    return answer


def _dialog_opened_at(claude_dir: str, session_id: str) -> float | None:
    for entry in map(load_object, registry_files(claude_dir)):
        since = entry.get("statusUpdatedAt")
        is_open = entry.get("status") == "waiting" and entry.get("waitingFor") in (None, "dialog open")
        if is_open and entry.get("sessionId") == session_id and isinstance(since, int | float):
            return since / 1000
    return None


def _background_work(payload: "dict[str, Any]", claude_dir: str) -> "dict[str, Any]":
    tasks = [task for task in payload.get("background_tasks") or () if isinstance(task, dict)]
    running = sum(task.get("type") in _AGENT_TASKS and task.get("status") == "running" for task in tasks)
    found: dict[str, Any] = {"agents": running if "background_tasks" in payload else None}
    # This tells the mod to start asking. Whatever it asks then checks the config in full.
    found["held_for_agents"] = bool(running and load_object(config_path(claude_dir)).get("hold_for_subagents"))
    if (crons := payload.get("session_crons")) is not None:
        from tray_app.hook.prompts import fingerprint

        found["crons"] = [[fingerprint(str(cron.get("prompt"))), cron.get("next_fire_at")] for cron in crons]
    return found
