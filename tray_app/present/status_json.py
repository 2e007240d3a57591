"""The view as the documented JSON of `status --json`."""

import json
from collections.abc import Iterable
from typing import Any

from tray_app.core.events import LimitReading
from tray_app.core.view import Row
from tray_app.files.timestamps import timestamp
from tray_app.present.cards import Card


def status_json(rows: Iterable[Row], limits: Iterable[LimitReading], now: float) -> str:
    sessions = [_session(row, now) for row in rows]
    return json.dumps({"now": timestamp(now), "sessions": sessions, "limits": [_limit(one) for one in limits]})


def _limit(reading: LimitReading) -> dict[str, Any]:
    return {
        "claude_dir": reading.claude_dir,
        "window": reading.window,
        "used_percentage": reading.used_percentage,
        "resets_at": timestamp(reading.resets_at),
        "read_at": timestamp(reading.read_at),
    }


def _session(row: Row, now: float) -> dict[str, Any]:
    cache = row.cache
    return {
        "session_id": row.session_id,
        "project": row.project.name,
        "cwd": row.cwd,
        "title": row.title,
        "branch": row.branch,
        "state": cache.state,
        "reason": cache.reason,
        "activity": row.activity,
        "waiting_for": row.need.waiting_for if row.need else None,
        "muted": row.muted,
        "dismissed": row.dismissed,
        "expires_at": _timestamp(cache.expires_at),
        "seconds_left": round(row.seconds_to_expiry(now), 3) if cache.expires_at else None,
        "summary_at": _timestamp(row.summary_at),
        "limit_resets_at": _timestamp(row.limit_wait.resets_at if row.limit_wait else None),
        "subscription": row.subscriber,
        "ttl_seconds": cache.ttl_seconds,
        "ttl_assumed": cache.ttl_assumed,
        "model": cache.model,
        "context_tokens": cache.context_tokens,
        "cost_at_risk_usd": None if row.cost_at_risk_usd is None else round(row.cost_at_risk_usd, 6),
        "in_flight": row.in_flight,
        "headless": row.headless,
        "held": row.held,
        "held_until": _timestamp(row.held_until),
        "look": row.look,
        "text": Card(row).line(now),
    }


def _timestamp(at: float | None) -> str | None:
    return None if at is None else timestamp(at)
