"""How a session's hold stands, by the warming policy."""

import math

from msgspec import Struct

from tray_app.core import warming
from tray_app.core.events import Activity
from tray_app.core.expiry import State
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.warming import Cache, Halt, Holds, Ledger, Limits

# A ping this late is not coming.
_OVERDUE_SECONDS = 10
# A missing waiter is a fault this long after a turn. In mid-turn it is one only this close to the time for a ping.
_PATIENCE_SECONDS = 30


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
    state: State,
    busy: bool,
    doing: Activity,
    ledger: Ledger,
    obstacle: Halt | None,
    now: float,
) -> Holding:
    """`busy`: a request is in flight."""
    episode, timer = ledger.episode(session.session_id), session.timer
    instants = [limits.until]
    halt: Halt | None = Halt.COLD
    if busy:
        halt = None
    elif cache and state is State.WARM:
        halt = obstacle or warming.halt(cache, ledger, session.session_id, limits, now)
        sender_due_at = cache.warm_at - _PATIENCE_SECONDS
        if doing is Activity.IDLE and session.request and not (timer and timer.stopped is False):
            rested_at = max(session.request.answered_at, session.sent_at, session.stopped_at, timer.at if timer else 0)
            sender_due_at = min(sender_due_at, rested_at + _PATIENCE_SECONDS)
        overdue_at = max(cache.warm_at, limits.since) + _OVERDUE_SECONDS
        instants += [sender_due_at, overdue_at]
        if halt is Halt.DEADLINE:
            halt = None
        elif halt is None and now >= sender_due_at:
            unable = Halt.NO_WAITER if doing is Activity.IDLE else Halt.MID_TURN
            # The waiter leaves as it sends its ping.
            has_sender = timer and (timer.has_waiter or timer.has_proxy or episode.pinged_at >= cache.warm_at)
            if not has_sender:
                halt = unable
            elif now >= overdue_at:
                halt = Halt.ERROR if doing is Activity.IDLE else unable
    changes_at = min((at for at in instants if at > now), default=math.inf)
    return Holding(limits, halt, episode.warms, episode.spent_usd, changes_at)
