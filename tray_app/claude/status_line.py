"""Reads the saved payload of Claude Code's status line."""

import math
import os

import msgspec
from msgspec import Struct

from tray_app.claude.dating import CLOCK_SKEW_SECONDS
from tray_app.claude.layout import claude_dir_of
from tray_app.claude.records import Usage
from tray_app.claude.snapshot import Snapshot
from tray_app.claude.usage import last_context_tokens
from tray_app.core import events as e
from tray_app.core.ttl import TTLS
from tray_app.files.jsonfile import read_json

_LONGEST_WINDOW_SECONDS = 8 * 86400


class _ContextWindow(Struct):
    current_usage: Usage | None = None


class _PromptCache(Struct):
    ttl: str | None = None
    expires_at: float | None = None


class _Model(Struct):
    id: str | None = None


class _Workspace(Struct):
    project_dir: str | None = None


class _Window(Struct):
    used_percentage: float | None = None
    resets_at: float | None = None


class _RateLimits(Struct):
    five_hour: _Window | None = None
    seven_day: _Window | None = None


class _StatusLineFile(Struct):
    cwd: str | None = None
    workspace: _Workspace | None = None
    model: _Model | None = None
    context_window: _ContextWindow | None = None
    prompt_cache: _PromptCache | None = None
    fast_mode: bool | None = None
    rate_limits: object = None  # checked apart, so that a strange reading cannot cost the session its countdown
    warmtray_limits_read_at: float | None = None  # added by our status line


def read_status_line(path: str, now: float) -> Snapshot:
    line = msgspec.convert(read_json(path), _StatusLineFile, strict=False)
    workspace = line.workspace or _Workspace()
    cache = line.prompt_cache or _PromptCache()
    ttl_seconds = TTLS.get(cache.ttl or "")
    fact = e.StatusLine(
        cwd=workspace.project_dir or line.cwd,
        model=line.model.id if line.model else None,
        context_tokens=_context_tokens(line.context_window),
        ttl_seconds=ttl_seconds,
        expires_at=_plausible_expiry(cache.expires_at, ttl_seconds, now),
        fast=bool(line.fast_mode),
        limits=_readings(line, path, now),
    )
    return Snapshot(None, [fact])


def _readings(line: _StatusLineFile, path: str, now: float) -> tuple[e.LimitReading, ...]:
    if line.rate_limits is None:
        return ()
    try:
        limits = msgspec.convert(line.rate_limits, _RateLimits, strict=False)
    except msgspec.ValidationError:
        return ()
    read_at = min(line.warmtray_limits_read_at or os.stat(path).st_mtime, now)
    readings = []
    for name, window in msgspec.structs.asdict(limits).items():
        if window is None or window.used_percentage is None or window.resets_at is None:
            continue
        if 0 <= window.used_percentage < math.inf and 0 < window.resets_at < now + _LONGEST_WINDOW_SECONDS:
            reading = e.LimitReading(
                claude_dir=claude_dir_of(path),
                window=name,
                used_percentage=window.used_percentage,
                resets_at=window.resets_at,
                read_at=read_at,
            )
            readings.append(reading)
    return tuple(readings)


def _context_tokens(window: _ContextWindow | None) -> int | None:
    if window is None or window.current_usage is None:
        return None
    return last_context_tokens(window.current_usage) or None


def _plausible_expiry(expires_at: float | None, ttl_seconds: int | None, now: float) -> float | None:
    """The expiry, if the request that it implies lies in the past."""
    if expires_at is None or ttl_seconds is None:
        return None
    started_at = expires_at - ttl_seconds
    return expires_at if 0 < started_at <= now + CLOCK_SKEW_SECONDS else None
