"""Says why a request missed the cache: by the live clock's rules, and by what only the request itself shows."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from tray_app.core.cache_status import cache_status, expiry, is_hit, reason_to_doubt, renewals, restart_since
from tray_app.core.events import Event, ModelSwitched, Reason, Request
from tray_app.core.models import is_claude, same_model
from tray_app.core.session import Session, apply
from tray_app.core.ttl import FIVE_MINUTES


class Cause(StrEnum):
    """Why a request did not read back what the one before it left cached."""

    EXPIRED = "expired"
    COMPACTED = "compacted"
    MODEL_CHANGED = "model_changed"
    RESUMED = "resumed"
    SETTINGS_CHANGED = "settings_changed"
    TOOLS_LOADED = "tools_loaded"
    SKILL_LOADED = "skill_loaded"
    UNEXPLAINED = "unexplained"


class Miss(Struct, frozen=True, gc=False):
    """How a cache was lost."""

    cause: Cause
    ttl_seconds: int  # of the cache that was lost
    pause_seconds: float  # since that cache was last written or read
    is_avoidable: bool  # it expired, and would still have been of use if it had lasted


# For each reason that the clock has to doubt a cache, what a miss then turns out to be.
_CAUSE_OF_DOUBT: dict[Reason | None, Cause] = {
    Reason.MODEL_CHANGED: Cause.MODEL_CHANGED,
    Reason.SETTINGS_CHANGED: Cause.SETTINGS_CHANGED,
    Reason.RESUMED: Cause.RESUMED,
    # A session that ended, and then sent a request, was resumed.
    Reason.EXITED: Cause.RESUMED,
    Reason.CLEARED: Cause.RESUMED,
}


def cached_tokens(request: Request) -> int:
    """How much the request left cached. With several iterations the counts can be their sum, so they are capped."""
    tokens = request.read_tokens + request.write_tokens
    return tokens if tokens < request.context_tokens else request.context_tokens


def was_hit(previous: Request, request: Request) -> bool | None:
    """Whether `request` read back what `previous` left cached. None if either shows no use of a cache."""
    if not previous.ttl_seconds and not is_claude(previous.model):
        return None
    if not request.read_tokens and not request.write_tokens:
        return None
    cached = cached_tokens(previous)
    return is_hit(request.read_tokens, cached) if cached else None


def session_after(previous: Request, events: Iterable[Event]) -> Session:
    """What the live clock knew from a request and the events that followed it."""
    session = Session("", previous)
    for event in events:
        session = apply(session, event)
    return session


def explain_miss(previous: Request, between: Iterable[Event], request: Request) -> Miss:
    """Explains a request for which `was_hit` is False."""
    # The clock has to take a /model command at its word. Here the request shows which model was used.
    session = session_after(previous, (event for event in between if not isinstance(event, ModelSwitched)))
    clock_reason = cache_status(session, request.started_at, FIVE_MINUTES).reason
    change = _change_between(previous, session, request)

    if clock_reason is Reason.COMPACTED:
        cause = Cause.COMPACTED
    elif clock_reason is Reason.EXPIRED:
        cause = Cause.EXPIRED
    else:
        cause = change or _possible_cause(previous, session)

    ttl_seconds = previous.ttl_seconds or FIVE_MINUTES
    last_used_at = expiry(previous.started_at, renewals(session), ttl_seconds) - ttl_seconds
    was_closed = restart_since(session, previous.answered_at) is not None  # so nothing could have kept it warm
    return Miss(
        cause=cause,
        ttl_seconds=ttl_seconds,
        pause_seconds=request.started_at - last_used_at,
        is_avoidable=cause is Cause.EXPIRED and change is None and not was_closed,
    )


def _change_between(previous: Request, session: Session, request: Request) -> Cause | None:
    """A change that loses a cache however short the pause."""
    if not same_model(previous.model or "", request.model):
        return Cause.MODEL_CHANGED
    if cause := _CAUSE_OF_DOUBT.get(reason_to_doubt(session, previous.answered_at)):
        return cause
    if request.fast and not previous.fast:  # turning it off keeps the cache
        return Cause.SETTINGS_CHANGED
    return None


def _possible_cause(previous: Request, session: Session) -> Cause:
    """What usually keeps the cache, but can change the start of the prompt."""
    if restart_since(session, previous.answered_at):
        return Cause.RESUMED
    if "ToolSearch" in previous.tools:
        return Cause.TOOLS_LOADED
    if "Skill" in previous.tools:
        return Cause.SKILL_LOADED
    return Cause.UNEXPLAINED
