"""Follows a conversation that goes on under another session id, as after /background.

The client copies the history to the new transcript only at its next turn. Until then the old one is all that shows
what is cached.
"""

from functools import reduce

from msgspec.structs import replace

from tray_app.core import events as e
from tray_app.core.instants import is_after, latest
from tray_app.core.session import Session, apply


def successor_of(session: Session) -> str | None:
    """The id under which it goes on. None if it has not moved, or has been resumed under its own id since."""
    continued = session.continued
    if continued is None:
        return None
    started_at = session.process.started_at if session.process else None
    is_back = is_after(latest(session.sent_at, session.resumed_at, started_at), continued.at)
    return None if is_back else continued.session_id


def carried_on(earlier: Session, later: Session) -> Session:
    """The later session, with what is known of the conversation from before it moved."""
    session = reduce(apply, _cache_events(earlier), later)
    if later.request is None:
        session = replace(
            session, shared_prefix_tokens=earlier.shared_prefix_tokens, first_write_tokens=earlier.first_write_tokens
        )
    # An exit is dated by the record before it, and the new transcript may have none.
    if later.exit and earlier.continued and later.exit.at < earlier.continued.at:
        session = replace(session, exit=replace(later.exit, at=earlier.continued.at))
    return replace(
        session,
        person_at=latest(earlier.person_at, later.person_at),
        stopped_at=latest(earlier.stopped_at, later.stopped_at),
        finished_at=latest(earlier.finished_at, later.finished_at),
        compacted_at=latest(earlier.compacted_at, later.compacted_at),
        title=later.title or earlier.title,
        location=later.location or earlier.location,
        by_subscription=earlier.by_subscription if later.by_subscription is None else later.by_subscription,
    )


def _cache_events(session: Session) -> list[e.Event]:
    """Each carries its time, so any later fact wins over it."""
    events: list[e.Event | None] = [session.request, session.switch, session.fast_mode, session.doubt, session.limit]
    events += [e.Refreshed(at) for at in session.refreshes]
    events += [e.Pinged(ping) for ping in session.pings]
    return [event for event in events if event is not None]
