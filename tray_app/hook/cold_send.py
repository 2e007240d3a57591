"""What the hook tells the user, and never the model, about a prompt to a large session that has gone cold."""

from typing import Any

from tray_app.core.events import Reason
from tray_app.core.settings import LARGE_TOKENS
from tray_app.hook.client import client_pid
from tray_app.present import cards, wording
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths

_JUST_TOLD_SECONDS = 600
_ADVICE = "For a short question a fresh session is cheaper. Compacting now does not avoid the cost."


def cold_send_answer(
    payload: dict[str, Any], claude_dir: str, may_block: bool, blocked_at: float, now: float
) -> dict[str, str] | None:
    session_id = payload["session_id"]
    engine = Engine.for_session(Paths.of(claude_dir), session_id, payload["transcript_path"], client_pid(), now)
    row, settings = engine.row(session_id, now), engine.config.settings
    if not row or row.headless or settings.cold_send == "off":
        return None
    expired_at, switch = row.cache.expires_at or now, engine.tracker.sessions[session_id].switch
    switched_later = row.cache.reason is Reason.MODEL_CHANGED and switch and expired_at < switch.at
    if row.cache.reason is not Reason.EXPIRED and not switched_later:
        return None
    was_blocked = blocked_at > expired_at
    if (row.cache.context_tokens or 0) < LARGE_TOKENS or (was_blocked and now < blocked_at + _JUST_TOLD_SECONDS):
        return None
    idle = wording.duration(now - expired_at + (row.cache.ttl_seconds or 0))
    lead = f"warmtray: this session's last request was {idle} ago, so its cache has probably expired."
    scripted = str(payload.get("prompt")).lstrip().startswith(settings.wake_prefixes)
    # Text typed in the middle of a turn is only queued, and that turn pays either way.
    if settings.cold_send == "confirm" and may_block and not (was_blocked or scripted or row.mid_turn):
        reason = f"{lead} This prompt would send {cards.stake(row)} again. {_ADVICE} Press Enter to send it anyway."
        return {"decision": "block", "reason": reason}
    return {"systemMessage": f"{lead} This prompt is sending {cards.stake(row)} again. {_ADVICE}"}
