"""The hook's look at a prompt: whether a person typed it, and whether it may be a cold send.

This runs before every prompt, so it only rules out the clear cases, and loads cold_send.py for the rest.
"""

import json
import os
import re
lazy from collections.abc import Iterator
lazy from typing import Any
lazy from zlib import crc32

from tray_app.claude.granted_ttl import SHORT_TTL_SECONDS, granted_ttl_seconds
from tray_app.claude.prompt_text import may_be_from_a_machine
from tray_app.claude.timer_file import Timer
from tray_app.files.timestamps import timestamp
from tray_app.hook import client
lazy from tray_app.hook.cold_send import cold_send_answer

_FINGERPRINT_CHARACTERS = 500  # the client reports a long cron prompt cut short
_CRON_EARLY_SECONDS = 5
_CRON_LATE_SECONDS = 120
_SCHEDULING = rb'(CronCreate|ScheduleWakeup)", ?"input|scheduled_task_f'

_LARGE_TOKENS = 100_000  # as in core/settings.py, which is too slow to import
_TAIL_BYTES = 2**18
_LONGEST_REPLY_SECONDS = 120
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TIMESTAMP_BYTES = len("2027-01-02T12:00:00.000Z")


def fingerprint(prompt: str) -> int:
    """A number that is enough to know a cron prompt again, and too short to give it away."""
    return crc32(prompt.strip()[:_FINGERPRINT_CHARACTERS].encode("utf-8", "replace"))


def is_from_person(payload: dict[str, Any], timer: Timer, wake_prefixes: tuple[str, ...], now: float) -> bool:
    """Whether a person typed the prompt. False on any doubt."""
    prompt = payload.get("prompt")
    if not isinstance(prompt, str) or payload.get("source") not in (None, "user") or not client.is_attended():
        return False
    return not may_be_from_a_machine(prompt, wake_prefixes) and not _may_be_from_cron(prompt, timer, now)


def _may_be_from_cron(prompt: str, timer: Timer, now: float) -> bool:
    """A cron prompt is bare text, so it is known only by its fingerprint or its time."""
    try:
        for cron_fingerprint, due_ms in timer.crons or ():
            is_due = due_ms is not None and -_CRON_EARLY_SECONDS < now - due_ms / 1000 < _CRON_LATE_SECONDS
            if is_due or cron_fingerprint == fingerprint(prompt):
                return True
    except TypeError, ValueError:
        return True
    return False


def answer_prompt(
    payload: dict[str, Any], timer: Timer, claude_dir: str, now: float, *, by_person: bool
) -> dict[str, str] | None:
    """The note or the block for a cold send, or None for any other prompt."""
    try:
        tail = _read_tail(payload["transcript_path"])
        if not client.may_be_attended() or _is_clearly_no_cold_send(tail, now):
            return None
        may_block = by_person and client.puts_blocked_prompt_back() and not _may_have_unlisted_cron(timer, tail)
        return cold_send_answer(payload, claude_dir, now, may_block=may_block, blocked_at=timer.blocked_at)
    except Exception:  # the prompt is still to be recorded
        return None


def _may_have_unlisted_cron(timer: Timer, tail: bytes) -> bool:
    """Only a turn that finishes lists the session's schedules, and the last one may have been cut short."""
    is_listed = timer.crons is not None and timer.finished is not False
    return not is_listed and re.search(_SCHEDULING, tail) is not None


def _read_tail(transcript: str) -> bytes:
    with open(transcript, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        return file.read(_TAIL_BYTES)


def _is_clearly_no_cold_send(tail: bytes, now: float) -> bool:
    """Whether the last reply is small, or too recent to have expired. False on any doubt."""
    for line in _lines_with_usage(tail):
        try:
            record = json.loads(line)
        except ValueError:
            return False
        if record.get("type") != "assistant" or record.get("isSidechain"):
            continue
        usage = record["message"]["usage"]
        tokens = sum(usage.get(name) or 0 for name in _INPUT_COUNTS)
        if tokens:  # the client's own replies have none
            return tokens < _LARGE_TOKENS or _started_after(now - _ttl_seconds(usage), record, tail)
    return False


def _lines_with_usage(tail: bytes) -> Iterator[bytes]:
    """The lines that hold token counts, last first."""
    line_start = len(tail)
    while (found := tail.rfind(b'"cache_read_input_tokens"', 0, line_start)) >= 0:
        line_start = tail.rfind(b"\n", 0, found) + 1
        line, _, _ = tail[line_start:].partition(b"\n")
        yield line


def _ttl_seconds(usage: dict[str, Any]) -> int:
    """The TTL that was granted, or the shorter one if the usage does not say."""
    written = usage.get("cache_creation") or {}
    granted = granted_ttl_seconds(written.get("ephemeral_5m_input_tokens"), written.get("ephemeral_1h_input_tokens"))
    return granted or SHORT_TTL_SECONDS


def _started_after(instant: float, reply: dict[str, Any], tail: bytes) -> bool:
    """Whether the reply's request was sent after that instant. False on any doubt."""
    if reference := reply.get("requestRef"):
        _, _, from_timestamp = tail.partition(f'"id":"{reference}","timestamp":"'.encode())
        sent = from_timestamp[:_TIMESTAMP_BYTES].decode("latin-1")
        return _is_later(sent, instant)
    # Older clients do not record the sending, so we allow for a slow reply.
    return _is_later(reply.get("timestamp") or "", instant + _LONGEST_REPLY_SECONDS)


def _is_later(stamp: str, instant: float) -> bool:
    """Timestamps in UTC sort as text, which spares us loading datetime."""
    return stamp.endswith("Z") and stamp > timestamp(instant)
