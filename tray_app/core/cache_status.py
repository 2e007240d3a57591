"""Decides whether a session's prompt cache is warm, and until when.

The server never says, so it is worked out from these rules. The live clock and the audit share them.

1. A cache lasts from the *start* of the last answered main-thread request, for the TTL that the request
   recorded. A long reply uses up part of the TTL, and an unanswered request proves nothing.
2. With no such request on record, the status line's expiry stands in, and failing that a timer file
   with an assumed TTL.
3. Another request that reads the cache (a recap, a ping) restarts the clock, but only while the cache
   is still warm: after that there was nothing left to read.
4. A compaction or another model makes it cold at once, since the next prompt starts differently.
5. A change of settings or of the client's version makes it doubtful: the cache is still there, but the
   next prompt will probably not match it. On older clients so does any exit or resume.
6. The next reply clears rules 4 and 5, because it shows what is cached now.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.activity import has_ended, has_transcript, restarted_at
from tray_app.core.client_versions import resume_keeps_cache
from tray_app.core.events import Reason, Request
from tray_app.core.instants import is_after, latest
from tray_app.core.models import is_claude, same_model
from tray_app.core.session import Session
from tray_app.core.ttl import FIVE_MINUTES

# Several sources report one request, each with its own rounding and delay.
SAME_REQUEST_SECONDS = 1.5
# A miss can still read back a prefix that other sessions share, so a small read proves nothing.
_HIT_SHARE = 0.9


class State(StrEnum):
    """Whether the next prompt will find the cache."""

    WARM = "warm"
    DOUBTFUL = "doubtful"
    COLD = "cold"


class CacheStatus(Struct, frozen=True, gc=False):
    """A session's cache at one moment."""

    state: State
    reason: Reason | None  # None if it is warm
    expires_at: float | None = None  # None if there is nothing to count down
    ttl_seconds: int | None = None
    ttl_assumed: bool = False
    model: str | None = None
    context_tokens: int | None = None


class _Evidence(Struct, frozen=True, gc=False):
    """The last that is known to have been cached."""

    started_at: float
    known_at: float  # whatever happened before this did the cache no harm
    ttl_seconds: int
    ttl_assumed: bool
    model: str | None
    context_tokens: int | None


def cache_status(session: Session, now: float, assumed_ttl_seconds: int) -> CacheStatus:
    if session.request:
        return _by_request(session, session.request, now, assumed_ttl_seconds)
    return _by_other_sources(session, now, assumed_ttl_seconds)


def _by_request(session: Session, request: Request, now: float, assumed_ttl_seconds: int) -> CacheStatus:
    tokens = request.context_tokens or None
    if request.ttl_seconds is None and not is_claude(request.model):
        return CacheStatus(State.DOUBTFUL, Reason.NO_TTL, model=request.model, context_tokens=tokens)
    if not request.read_tokens and not request.write_tokens:
        return CacheStatus(State.COLD, Reason.NOT_CACHED, model=request.model, context_tokens=tokens)
    evidence = _Evidence(
        started_at=request.started_at,
        known_at=request.answered_at,
        # With no TTL on record, at least the API's default applies.
        ttl_seconds=request.ttl_seconds or max(assumed_ttl_seconds, FIVE_MINUTES),
        ttl_assumed=request.ttl_seconds is None,
        model=request.model,
        context_tokens=tokens,
    )
    return _judge(session, evidence, now)


def _by_other_sources(session: Session, now: float, assumed_ttl_seconds: int) -> CacheStatus:
    line = session.status_line
    model = line.model if line else None
    tokens = line.context_tokens if line else None
    if line and line.expires_at and line.ttl_seconds:
        started_at = line.expires_at - line.ttl_seconds
        recorded_ttl_seconds = line.ttl_seconds
    elif session.timer is None or not session.timer.had_turn or has_transcript(session):
        return CacheStatus(State.COLD, Reason.NOT_CACHED, model=model)
    elif model and not is_claude(model):
        return CacheStatus(State.DOUBTFUL, Reason.NO_TTL, model=model, context_tokens=tokens)
    else:
        started_at = session.timer.at
        recorded_ttl_seconds = None
    evidence = _Evidence(
        started_at=started_at,
        known_at=started_at,
        ttl_seconds=recorded_ttl_seconds or assumed_ttl_seconds,
        ttl_assumed=recorded_ttl_seconds is None,
        model=model,
        context_tokens=tokens,
    )
    return _judge(session, evidence, now)


def _judge(session: Session, evidence: _Evidence, now: float) -> CacheStatus:
    """What has become of the cache since."""
    expires_at = expiry(evidence.started_at, renewals(session), evidence.ttl_seconds)
    status = CacheStatus(
        state=State.WARM,
        reason=None,
        expires_at=expires_at,
        ttl_seconds=evidence.ttl_seconds,
        ttl_assumed=evidence.ttl_assumed,
        model=evidence.model,
        context_tokens=evidence.context_tokens,
    )
    if session.compacted_at and session.compacted_at > evidence.known_at:
        lost_at = min(expires_at, session.compacted_at)
        return replace(status, state=State.COLD, reason=Reason.COMPACTED, expires_at=lost_at, context_tokens=None)
    switch = session.switch
    if switch and switch.at > evidence.known_at and not same_model(switch.model, evidence.model):
        lost_at = min(expires_at, switch.at)
        return replace(status, state=State.COLD, reason=Reason.MODEL_CHANGED, expires_at=lost_at, model=switch.model)
    if now >= expires_at:
        return replace(status, state=State.COLD, reason=Reason.EXPIRED)
    doubt = reason_to_doubt(session, evidence.known_at)
    if doubt:
        return replace(status, state=State.DOUBTFUL, reason=doubt)
    return status


def reason_to_doubt(session: Session, known_at: float) -> Reason | None:
    """Why the next prompt will probably miss a cache that was good at `known_at`."""
    restart = restart_since(session, known_at)
    if restart and not _survives_restart(session, known_at):
        return restart
    if _starts_fast_mode(session, known_at):
        return Reason.SETTINGS_CHANGED
    doubt = session.doubt
    if doubt is None or doubt.at <= known_at:
        return None
    is_model_known_again = session.switch is not None and session.switch.at > doubt.at
    if doubt.reason is Reason.MODEL_CHANGED and is_model_known_again:
        return None
    return doubt.reason


def restart_since(session: Session, known_at: float) -> Reason | None:
    """How the client has left the session since then, or taken it up again; None if it has not."""
    if has_ended(session):
        return Reason.CLEARED if session.exit and session.exit.cleared else Reason.EXITED
    has_exited_since = session.exit is not None and session.exit.at >= known_at
    if has_exited_since or is_after(restarted_at(session), known_at):
        return Reason.RESUMED
    return None


def _survives_restart(session: Session, known_at: float) -> bool:
    """Another version of the client usually has other tools, and they come first in the prompt."""
    cached_by = session.request.version if session.request else None
    wrote_last = session.location.version if session.location else None
    process = session.process
    resumed_by = process.version if process and process.started_at > known_at else None
    return resume_keeps_cache(cached_by) and {wrote_last, resumed_by} <= {None, cached_by}


def _starts_fast_mode(session: Session, known_at: float) -> bool:
    """The first fast request adds a header to the cache's key. The client then sends it at any speed."""
    setting = session.fast_mode
    if setting is None or not setting.on or setting.at <= known_at:
        return False
    if session.request and session.request.fast:
        return False
    header_dropped_at = latest(session.compacted_at, restarted_at(session), session.exit.at if session.exit else None)
    return not is_after(session.fast_at, header_dropped_at)


def expiry(started_at: float, refreshes: Iterable[float], ttl_seconds: float) -> float:
    """When the cache of a request ends, given the refreshes after it, in order."""
    renewed_at = started_at
    for at in refreshes:
        is_another_request = at > renewed_at + SAME_REQUEST_SECONDS
        was_still_warm = at <= renewed_at + ttl_seconds
        if is_another_request and was_still_warm:
            renewed_at = at
    return renewed_at + ttl_seconds


def renewals(session: Session) -> Sequence[float]:
    """When requests that left no reply in the transcript read the cache, in order."""
    request = session.request
    if request is None or not session.pings:
        return session.refreshes
    times = list(session.refreshes)
    for ping in session.pings:
        if same_model(ping.model or "", request.model) and read_it_back(ping, request.context_tokens):
            times.append(ping.started_at)
        else:
            # The client's status line reports a ping that missed as a renewal too.
            times = [at for at in times if abs(at - ping.started_at) > SAME_REQUEST_SECONDS]
    return tuple(sorted(times))


def is_hit(read_tokens: int, cached_tokens: int) -> bool:
    """Whether a request read back nearly all that was cached."""
    return read_tokens > 0 and read_tokens >= _HIT_SHARE * cached_tokens


def read_it_back(ping: Request, context_tokens: int) -> bool:
    """Whether a ping found the cache warm.

    A fork's usage is the sum of its passes, so one that missed and was asked again also shows a full read.
    What gives it away is that it wrote as much.
    """
    return is_hit(ping.read_tokens, context_tokens) and not is_hit(ping.write_tokens, context_tokens)
