"""The expiry rule: the start of the last answered main-thread request, plus the TTL that it recorded."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from tray_app.core.activity import has_ended, has_transcript
from tray_app.core.events import Reason, Request
from tray_app.core.models import is_claude, same_model
from tray_app.core.session import Session
from tray_app.core.ttl import FIVE_MINUTES

# Several sources report one request, each with its own rounding and delay.
SAME_REQUEST_SECONDS = 1.5


class State(StrEnum):
    WARM = "warm"
    DOUBTFUL = "doubtful"
    COLD = "cold"


class CacheStatus(Struct, frozen=True, gc=False):
    state: State
    reason: Reason | None
    expires_at: float | None = None
    ttl_seconds: int | None = None
    ttl_assumed: bool = False
    model: str | None = None
    context_tokens: int | None = None


def is_hit(read_tokens: int, cached_tokens: int) -> bool:
    """A miss can still read a shared prefix back, so any read at all proves nothing."""
    return read_tokens > 0 and read_tokens >= 0.9 * cached_tokens


def read_it_back(ping: Request, context_tokens: int) -> bool:
    """A fork's usage is the sum of its passes, so one that missed and was asked again also shows a full read."""
    return is_hit(ping.read_tokens, context_tokens) and not is_hit(ping.write_tokens, context_tokens)


def renewals(session: Session) -> Sequence[float]:
    """When requests that left no reply in the transcript read the cache, in order."""
    request, times = session.request, session.refreshes
    if request is None:
        return times
    for ping in session.pings:
        if same_model(ping.model or "", request.model) and read_it_back(ping, request.context_tokens):
            times = tuple(sorted((*times, ping.started_at)))
        else:
            # The client's status line reports a ping that missed as a renewal too.
            times = tuple(at for at in times if abs(at - ping.started_at) > SAME_REQUEST_SECONDS)
    return times


def expiry(started_at: float, refreshes: Iterable[float], ttl_seconds: float) -> float:
    """A refresh helps only while the cache is still warm."""
    for at in refreshes:
        if started_at + SAME_REQUEST_SECONDS < at <= started_at + ttl_seconds:
            started_at = at
    return started_at + ttl_seconds


def cache_status(session: Session, now: float, assumed_ttl_seconds: int) -> CacheStatus:
    request, line, timer = session.request, session.status_line, session.timer
    model, tokens = (line.model, line.context_tokens) if line else (None, None)
    if request:
        started_at, known_at, ttl = request.started_at, request.answered_at, request.ttl_seconds
        model, tokens = request.model, request.context_tokens or None
        if ttl is None and not is_claude(model):
            return CacheStatus(State.DOUBTFUL, Reason.NO_TTL, model=model, context_tokens=tokens)
        if not request.read_tokens + request.write_tokens:
            return CacheStatus(State.COLD, Reason.NOT_CACHED, model=model, context_tokens=tokens)
        # With no TTL on record, the API's default applies.
        assumed_ttl_seconds = max(assumed_ttl_seconds, FIVE_MINUTES)
    elif line and line.expires_at and line.ttl_seconds:
        started_at = known_at = line.expires_at - line.ttl_seconds
        ttl = line.ttl_seconds
    elif timer and not has_transcript(session):
        if model and not is_claude(model):
            return CacheStatus(State.DOUBTFUL, Reason.NO_TTL, model=model, context_tokens=tokens)
        started_at = known_at = timer.at
        ttl = None
    else:
        return CacheStatus(State.COLD, Reason.NOT_CACHED, model=model)

    ttl_seconds = ttl or assumed_ttl_seconds
    expires_at = expiry(started_at, renewals(session), ttl_seconds)
    state, switch = State.COLD, session.switch
    reason: Reason | None
    if session.compacted_at > known_at:
        reason, expires_at, tokens = Reason.COMPACTED, min(expires_at, session.compacted_at), None
    elif switch and switch.at > known_at and not same_model(switch.model, model):
        reason, expires_at, model = Reason.MODEL_CHANGED, min(expires_at, switch.at), switch.model
    elif now >= expires_at:
        reason = Reason.EXPIRED
    else:
        reason = reason_to_doubt(session, known_at)
        state = State.DOUBTFUL if reason else State.WARM
    return CacheStatus(state, reason, expires_at, ttl_seconds, ttl is None, model, tokens)


def reason_to_doubt(session: Session, known_at: float) -> Reason | None:
    if has_ended(session):
        return Reason.CLEARED if session.exit and session.exit.cleared else Reason.EXITED
    started_at = session.process.started_at if session.process else 0
    if max(session.resumed_at, started_at) > known_at or (session.exit and session.exit.at >= known_at):
        return Reason.RESUMED
    return session.doubt.reason if session.doubt and session.doubt.at > known_at else None
