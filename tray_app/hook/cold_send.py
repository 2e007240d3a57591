"""What the hook tells the user, and never the model, about a prompt to a large session that has gone cold."""

from typing import Any

from tray_app.core.events import Reason
from tray_app.core.limits import is_at_limit
from tray_app.core.session import Session
from tray_app.core.settings import LARGE_TOKENS
from tray_app.core.view import Row
from tray_app.hook.client import client_pid
from tray_app.present import wording
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths

_JUST_TOLD_SECONDS = 600
_ADVICE = "For a short question a fresh session is cheaper. Compacting now does not avoid the cost."


def cold_send_answer(
    payload: dict[str, Any], claude_dir: str, now: float, *, may_block: bool, blocked_at: float | None
) -> dict[str, str] | None:
    """A note, a block, or None. `blocked_at` is when a prompt to this session was last blocked."""
    paths = Paths.of(claude_dir)
    config = Config(paths.config)
    if config.settings.cold_send == "off":
        return None
    session_id = payload["session_id"]
    engine = Engine(paths, config, user_state=None)
    engine.read_session(session_id, payload["transcript_path"], now, pid=client_pid())
    row = engine.row(session_id, now)
    session = engine.session(session_id)
    if row is None or session is None or row.headless:
        return None
    if is_at_limit(session):  # this may be the client going on by itself, with nobody there to confirm or to read
        return None
    expired_at = _expired_at(row, session)
    if expired_at is None or (row.cache.context_tokens or 0) < LARGE_TOKENS:
        return None

    idle_seconds = now - expired_at + (row.cache.ttl_seconds or 0)
    if blocked_at is not None and blocked_at > expired_at:  # this expiry has had its one block
        was_just_told = now < blocked_at + _JUST_TOLD_SECONDS
        return None if was_just_told else _note(row, idle_seconds)
    # Text typed in the middle of a turn is only queued, and that turn pays either way.
    if config.settings.cold_send == "confirm" and may_block and not row.mid_turn:
        return _block(row, idle_seconds)
    return _note(row, idle_seconds)


def _expired_at(row: Row, session: Session) -> float | None:
    """When the cache ran out, or None if it has not, or was lost in another way first."""
    expires_at = row.cache.expires_at
    if row.cache.reason is Reason.EXPIRED:
        return expires_at
    if row.cache.reason is Reason.MODEL_CHANGED and expires_at and session.switch and expires_at < session.switch.at:
        return expires_at
    return None


def _note(row: Row, idle_seconds: float) -> dict[str, str]:
    return {"systemMessage": f"{_lead(idle_seconds)} This prompt is sending {Card(row).stake} again. {_ADVICE}"}


def _block(row: Row, idle_seconds: float) -> dict[str, str]:
    warning = f"{_lead(idle_seconds)} This prompt would send {Card(row).stake} again. {_ADVICE}"
    return {"decision": "block", "reason": f"{warning} Press Enter to send it anyway."}


def _lead(idle_seconds: float) -> str:
    idle = wording.duration(idle_seconds)
    return f"warmtray: this session's last request was {idle} ago, so its cache has probably expired."
