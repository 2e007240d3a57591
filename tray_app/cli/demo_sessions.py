"""Writes made-up sessions as Claude Code would, for the demo."""

import json
import os
import re
import uuid
from typing import Any, NamedTuple

from tray_app.claude.layout import projects_folder
from tray_app.files.timestamps import timestamp


class Sample(NamedTuple):
    """One made-up session."""

    project: str
    title: str
    ttl_seconds: int
    seconds_left: float
    tokens: int
    model: str = "claude-opus-5-6"
    pending_tool: str | None = None


DEMO = (
    Sample("storefront", "Fix the login redirect", 3600, 612, 312_000),
    Sample("storefront", "Checkout tests", 3600, 2850, 148_000, pending_tool="AskUserQuestion"),
    Sample("billing-api", "Migrate invoices", 300, 140, 96_000),
    Sample("billing-api", "Profile the export", 3600, 3480, 221_000, "claude-fable-5-2", "Bash"),
    Sample("docs", "Rewrite the quick start", 3600, 1700, 54_000, "claude-sonnet-5-6"),
    Sample("data-pipeline", "Backfill events", 3600, -5400, 405_000),
)


def write_sample(claude_dir: str, sample: Sample, now: float) -> str:
    """Returns the transcript's path."""
    session_id = str(uuid.uuid4())
    cwd = f"/projects/{sample.project}"
    started_at = now + sample.seconds_left - sample.ttl_seconds
    bucket = "ephemeral_1h_input_tokens" if sample.ttl_seconds > 300 else "ephemeral_5m_input_tokens"
    reply = {
        "id": f"msg_{session_id}",
        "model": sample.model,
        "content": [{"type": "tool_use", "name": sample.pending_tool} if sample.pending_tool else {"type": "text"}],
        "stop_reason": "tool_use" if sample.pending_tool else "end_turn",
        "usage": {"cache_creation_input_tokens": sample.tokens, "cache_creation": {bucket: sample.tokens}},
    }
    records: list[dict[str, Any]] = [
        {"type": "user", "cwd": cwd, "timestamp": timestamp(started_at), "message": {"content": "Go on"}},
        {"type": "assistant", "cwd": cwd, "timestamp": timestamp(min(started_at + 4, now)), "message": reply},
        {"type": "ai-title", "aiTitle": sample.title},
    ]
    path = os.path.join(projects_folder(claude_dir), re.sub(r"[^A-Za-z0-9]", "-", cwd), f"{session_id}.jsonl")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path
