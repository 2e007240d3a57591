"""The view as the documented JSON of `status --json`."""

import json
from collections.abc import Iterable
from typing import Any

from tray_app.core.view import Row
from tray_app.files.timestamps import timestamp
from tray_app.present import cards


def status_json(rows: Iterable[Row], now: float) -> str:
    return json.dumps({"now": timestamp(now), "sessions": [_session(row, now) for row in rows]})


def _session(row: Row, now: float) -> dict[str, Any]:
    clock = row.cache
    return {
        "session_id": row.session_id,
        "project": row.project.name,
        "cwd": row.cwd,
        "title": row.title,
        "state": clock.state,
        "reason": clock.reason,
        "activity": row.activity,
        "muted": row.muted,
        "expires_at": clock.expires_at and timestamp(clock.expires_at),
        "seconds_left": clock.expires_at and round(row.seconds_left(now), 3),
        "ttl_seconds": clock.ttl_seconds,
        "ttl_assumed": clock.ttl_assumed,
        "model": clock.model,
        "context_tokens": clock.context_tokens,
        "cost_at_risk_usd": row.cost_at_risk_usd and round(row.cost_at_risk_usd, 6),
        "in_flight": row.in_flight,
        "headless": row.headless,
        "held": row.held,
        "held_until": row.held_until and timestamp(row.held_until),
        "look": row.look,
        "text": cards.line(row, now),
    }
