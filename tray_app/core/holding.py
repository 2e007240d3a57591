"""How a session's hold stands, by the warming policy."""

import math

from msgspec import Struct

from tray_app.core import warming
from tray_app.core.events import Activity
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.warming import Cache, Halt, Holds, Ledger, Limits

# A ping this late is not coming.
_OVERDUE_SECONDS = 10
_PATIENCE_SECONDS = 30
# A hold can end just before its cache does, so the alerts come back in time for the last one.
_LAST_WARNING_SECONDS = 60


class Holding(Struct, frozen=True, gc=False):
    limits: Limits
    halt: Halt | None  # why it cannot go on
    warms: int
    spent_usd: float
    changes_at: float


def hold_limits(settings: Settings, since: float = 0, until: float = math.inf) -> Limits:
    return Limits(settings.warm_budget_usd, settings.hold_max_pings, since, until)


def limits_for(session_id: str, session: Session | None, holds: Holds, settings: Settings, now: float) -> Limits | None:
    """None if nobody has asked for this session to be kept warm."""
    hold, timer = holds.sessions.get(session_id), session.timer if session else None
    # The person's next prompt ends it.
    if hold and now < hold.until and not (session and session.person_at > hold.since):
        return hold_limits(settings, hold.since, hold.until)
    if settings.hold_for_subagents and timer and timer.background_agents:
        return hold_limits(settings)
    return None


def holding(
    session: Session,
    limits: Limits,
    cache: Cache | None,
    busy: bool,
    doing: Activity,
    ledger: Ledger,
    obstacle: Halt | None,
    awake_at: float,
    now: float,
) -> Holding | None:
    """`cache` is None unless it is warm. `busy`: a request is in flight. None: the hold has done all that it will."""
    episode, timer = ledger.episode(session.session_id), session.timer
    instants = [limits.until]
    halt: Halt | None = None if busy else Halt.COLD
    if cache and not busy:
        halt = obstacle or warming.halt(cache, ledger, session.session_id, limits, now)
        sender_due_at, has_pinged = _sender_due_at(session, cache, doing), episode.pinged_at >= cache.warm_at
        overdue_at = max(cache.warm_at, limits.since, awake_at, episode.pinged_at) + _OVERDUE_SECONDS
        instants += [sender_due_at, overdue_at, cache.expires_at - _LAST_WARNING_SECONDS]
        if halt is Halt.DEADLINE:
            if now >= cache.expires_at - _LAST_WARNING_SECONDS:
                return None
            halt = None
        elif has_pinged and episode.reserved_usd is not None and now < overdue_at:
            halt = None  # a ping is on its way, whatever may stop the next
        elif halt is None and now >= sender_due_at:
            unable = Halt.NO_WAITER if doing is Activity.IDLE else Halt.MID_TURN
            # The waiter leaves as it sends its ping.
            if not (timer and (timer.has_waiter or timer.has_proxy or has_pinged)):
                halt = unable
            elif now >= overdue_at:
                halt = Halt.ERROR if doing is Activity.IDLE else unable
    changes_at = min((at for at in instants if at > now), default=math.inf)
    return Holding(limits, halt, episode.warms, episode.spent_usd, changes_at)


def _sender_due_at(session: Session, cache: Cache, doing: Activity) -> float:
    """A waiter starts as a turn ends. A turn that is still running has until shortly before the ping."""
    latest, timer = cache.warm_at - _PATIENCE_SECONDS, session.timer
    if doing is not Activity.IDLE or not session.request or (timer and timer.stopped is False):
        return latest
    rested_at = max(session.request.answered_at, session.sent_at, session.stopped_at, timer.at if timer else 0)
    return min(latest, rested_at + _PATIENCE_SECONDS)
