"""Writes made-up sessions as Claude Code would, for the demo."""

import json
import os
import uuid
from typing import Any, NamedTuple

from tray_app.claude import layout
from tray_app.core.ttl import is_long
from tray_app.files.atomic import write_atomic
from tray_app.files.timestamps import timestamp


class Sample(NamedTuple):
    """One made-up session."""

    project: str
    title: str
    seconds_left: float
    tokens: int
    ttl_seconds: int = 3600
    branch: str = "main"
    model: str = "claude-opus-5-6"
    pending_tool: str | None = None
    waiting_for: str | None = None  # in the registry's words
    is_closed: bool = False


DEMO = (
    # The warning is about this one. From 200,000 tokens it would be about a summary, and come at once.
    Sample("shop", "Search ranking", seconds_left=612, tokens=192_000, branch="feat/search"),
    Sample(
        "shop",
        "Checkout tests",
        seconds_left=3500,
        tokens=148_000,
        branch="fix/checkout",
        pending_tool="Bash",
        waiting_for="permission prompt",
    ),
    Sample("billing", "Migrate invoices", seconds_left=200, tokens=96_000, ttl_seconds=300, branch="fix/rounding"),
    Sample("billing", "Profile the export", seconds_left=3480, tokens=221_000, pending_tool="Bash"),
    Sample("docs", "Rewrite the quick start", seconds_left=1700, tokens=54_000, model="claude-sonnet-5-6"),
    Sample("docs", "Fix broken links", seconds_left=2400, tokens=61_000, branch="links", is_closed=True),
    Sample("pipeline", "Backfill events", seconds_left=-3 * 3600, tokens=405_000, branch="backfill"),
)
_FIRST_REQUEST_TOKENS = 18_000


def write_sample(claude_dir: str, sample: Sample, now: float) -> None:
    session_id = str(uuid.uuid4())
    cwd = f"/projects/{sample.project}"
    started_at = now + sample.seconds_left - sample.ttl_seconds
    first = sample._replace(tokens=_FIRST_REQUEST_TOKENS, pending_tool=None)
    records = [*_turn(first, started_at - 60, read_tokens=0), *_turn(sample, started_at, read_tokens=first.tokens)]
    records = [{"cwd": cwd, "gitBranch": sample.branch, **record} for record in records]
    records.append({"type": "ai-title", "aiTitle": sample.title})
    if sample.is_closed:
        records.append({"type": "cost-state"})
    transcript = os.path.join(layout.projects_folder(claude_dir), sample.project, session_id + layout.TRANSCRIPT_SUFFIX)
    _write(transcript, records)
    if not sample.is_closed:
        entry = _registry_entry(sample, session_id, started_at)
        _write(os.path.join(layout.registry_folder(claude_dir), f"{session_id}.json"), [entry])
        # No mod runs here, so it promises to ask only after the demo is over.
        mod_status = {"loaded_at": now, "ask_at": now + 86400}
        _write(layout.state_path(claude_dir, layout.MOD_PREFIX, session_id), [mod_status])


def _turn(sample: Sample, at: float, *, read_tokens: int) -> list[dict[str, Any]]:
    written = sample.tokens - read_tokens
    bucket = "ephemeral_1h_input_tokens" if is_long(sample.ttl_seconds) else "ephemeral_5m_input_tokens"
    reply = {
        "id": f"msg_{uuid.uuid4().hex}",
        "model": sample.model,
        "content": [{"type": "tool_use", "name": sample.pending_tool} if sample.pending_tool else {"type": "text"}],
        "stop_reason": "tool_use" if sample.pending_tool else "end_turn",
        "usage": {
            "cache_read_input_tokens": read_tokens,
            "cache_creation_input_tokens": written,
            "cache_creation": {bucket: written},
        },
    }
    return [
        {"type": "user", "timestamp": timestamp(at), "message": {"content": "Go on"}},
        {"type": "assistant", "timestamp": timestamp(at + 4), "message": reply},
    ]


def _registry_entry(sample: Sample, session_id: str, at: float) -> dict[str, Any]:
    """The demo's own process stands in for the client, so "Go to session" brings up the terminal that it runs in."""
    status = "busy" if sample.pending_tool else "idle"
    return {
        "pid": os.getpid(),
        "sessionId": session_id,
        "status": "waiting" if sample.waiting_for else status,
        "waitingFor": sample.waiting_for,
        "statusUpdatedAt": (at + 4) * 1000,
    }


def _write(path: str, records: list[dict[str, Any]]) -> None:
    write_atomic(path, "".join(json.dumps(record) + "\n" for record in records).encode())
