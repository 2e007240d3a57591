"""Reads the saved payload of Claude Code's status line."""

import msgspec
from msgspec import Struct

from tray_app.claude.records import Count
from tray_app.claude.snapshot import Snapshot
from tray_app.claude.transcript import CLOCK_SKEW_SECONDS
from tray_app.core import events as e
from tray_app.core.ttl import TTLS
from tray_app.files.jsonfile import read_json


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
    ttl_seconds = TTLS.get(cache.ttl or "")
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
