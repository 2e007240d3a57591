"""The hook's look at a prompt: whether a person typed it, and whether it may be a cold send.

This runs before every prompt, so it only rules out the clear cases, and loads the real rule for the rest.
"""

import json
import os
import re

from tray_app.files.timestamps import timestamp
from tray_app.hook import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGE_TOKENS = 100_000  # as in the core, which is too slow to import
_TAIL_BYTES = 2**18
_LONGEST_REPLY_SECONDS = 120
_MACHINE_STARTS = ("<", "another claude session", "stop hook feedback", "goal check")


def fingerprint(prompt: str) -> int:
    """Enough to know a cron prompt again, and too short to give it away. Long ones are reported cut short."""
    from zlib import crc32

    return crc32(prompt.strip()[:500].encode("utf-8", "replace"))


def is_from_person(payload: "dict[str, Any]", timer: "dict[str, Any]", now: float) -> bool:
    """False on any doubt. A cron prompt is bare text, so it is known by its fingerprint or its time."""
    prompt = payload.get("prompt")
    if not isinstance(prompt, str) or payload.get("source") not in (None, "user") or not client.is_attended():
        return False
    if prompt.lstrip()[:30].lower().startswith(_MACHINE_STARTS):
        return False
    try:
        crons = timer.get("crons") or ()
        return not any(mark == fingerprint(prompt) or -5 < now - (due or 0) / 1000 < 120 for mark, due in crons)
    except (TypeError, ValueError):
        return False


def answer_prompt(
    payload: "dict[str, Any]", timer: "dict[str, Any]", claude_dir: str, by_person: bool, now: float
) -> "dict[str, str] | None":
    try:
        with open(payload["transcript_path"], "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            tail = file.read(_TAIL_BYTES)
        if not client.is_attended() or _is_clearly_fine(tail, now):
            return None
        # Only a Stop lists its schedules, and the last turn may have had none.
        is_listed = "crons" in timer and timer.get("finished") is not False
        unlisted = not is_listed and re.search(rb'(CronCreate|ScheduleWakeup)", ?"input|scheduled_task_f', tail)
        # Only the terminal client is known to put a held prompt back in the box.
        may_block = by_person and not unlisted and os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") == "cli"
        client.prepare_to_load_core()
        from tray_app.hook.cold_send import cold_send_answer

        return cold_send_answer(payload, claude_dir, may_block, timer.get("blocked_at") or 0, now)
    except Exception:
        return None


def _is_clearly_fine(tail: bytes, now: float) -> bool:
    """True if the last reply is small, or too recent to have expired."""
    end = len(tail)
    while (found := tail.rfind(b'"cache_read_input_tokens"', 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        try:
            record = json.loads(tail[end:].partition(b"\n")[0])
        except ValueError:
            return False
        if record.get("type") != "assistant" or record.get("isSidechain"):
            continue
        usage = record["message"]["usage"]
        tokens = sum(usage.get(kind + "input_tokens") or 0 for kind in ("", "cache_read_", "cache_creation_"))
        if tokens:
            split = usage.get("cache_creation") or {}
            ttl = 3600 if split.get("ephemeral_1h_input_tokens") and not split.get("ephemeral_5m_input_tokens") else 300
            return tokens < _LARGE_TOKENS or _started_after(now - ttl, record, tail)
    return False


def _started_after(instant: float, reply: "dict[str, Any]", tail: bytes) -> bool:
    """False on any doubt. Older clients do not record when a request was sent."""
    stamp = reply.get("timestamp") or ""
    if reference := reply.get("requestRef"):
        stamp = tail.partition(f'"id":"{reference}","timestamp":"'.encode())[2][:24].decode("latin-1")
    else:
        instant += _LONGEST_REPLY_SECONDS
    return stamp.endswith("Z") and stamp > timestamp(instant)
