"""Folds events into what is known about a session.

Events come late and twice, from files that are read in no fixed order. So each field keeps the
latest fact of its kind, and what the facts mean together is worked out when someone asks.
"""

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core import events as e
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

_MOST_REFRESHES = 512


class Session(Struct, frozen=True, gc=False):
    """An instant of 0 means never."""

    session_id: str
    request: e.Request | None = None
    refreshes: tuple[float, ...] = ()
    pings: tuple[e.Request, ...] = ()
    sent_at: float = 0
    person_at: float = 0
    stopped_at: float = 0
    finished_at: float = 0
    compacted_at: float = 0
    ttl_dropped_at: float = 0
    switch: e.ModelSwitched | None = None
    doubt: e.Doubted | None = None
    resumed_at: float = 0
    exit: e.Exited | None = None
    title: e.Titled | None = None
    location: e.Located | None = None
    shared_prefix_tokens: int = 0
    timer: e.Timer | None = None
    mod: e.Mod | None = None
    process: e.Process | None = None
    status_line: e.StatusLine | None = None


def apply(session: Session, event: e.Event) -> Session:
    match event:
        case e.Request():
            return _answered(session, event)
        case e.Opened(origin=e.Origin.PERSON):
            return replace(session, sent_at=max(session.sent_at, event.at), person_at=max(session.person_at, event.at))
        case e.Sent() | e.Opened() if event.at > session.sent_at:
            return replace(session, sent_at=event.at)
        case e.Stopped():
            finished_at = max(session.finished_at, event.at if event.finished else 0)
            return replace(session, stopped_at=max(session.stopped_at, event.at), finished_at=finished_at)
        case e.Refreshed():
            return _refreshed(session, event.at)
        case e.Pinged():
            return _pinged(session, event.request)
        case e.Compacted() if event.at > session.compacted_at:
            return replace(session, compacted_at=event.at)
        case e.ModelSwitched() if not session.switch or event.at > session.switch.at:
            return replace(session, switch=event)
        case e.Doubted(reason=e.Reason.RESUMED):
            return replace(session, resumed_at=max(session.resumed_at, event.at))
        case e.Doubted() if not session.doubt or event.at > session.doubt.at:
            return replace(session, doubt=event)
        case e.Exited() if not session.exit or event.at > session.exit.at:
            return replace(session, exit=event)
        case e.Titled() if event.by_person or not (session.title and session.title.by_person):
            return replace(session, title=event)
        case e.Located():
            # The first folder is where it was launched; later ones follow each `cd`.
            return replace(session, location=replace(event, cwd=(session.location or event).cwd))
        case e.SharedPrefix():
            return replace(session, shared_prefix_tokens=event.tokens)
        case e.Timer():
            return replace(session, timer=event, person_at=max(session.person_at, event.person_at))
        case e.Mod():
            return replace(session, mod=event)
        case e.Process():
            if event.activity is e.Activity.IDLE:
                session = apply(session, e.Stopped(event.activity_at))
            return replace(session, process=event)
        case e.StatusLine():
            if event.expires_at and event.ttl_seconds:
                session = _refreshed(session, event.expires_at - event.ttl_seconds)
            return replace(session, status_line=event)
    return session


def _answered(session: Session, request: e.Request) -> Session:
    last = session.request
    if last and request.answered_at < last.answered_at:
        return session
    dropped = last and last.ttl_seconds == ONE_HOUR and request.ttl_seconds == FIVE_MINUTES
    return replace(
        session,
        request=request,
        refreshes=session.refreshes and tuple(at for at in session.refreshes if at > request.started_at),
        pings=session.pings and tuple(ping for ping in session.pings if ping.started_at > request.started_at),
        ttl_dropped_at=request.answered_at if dropped else session.ttl_dropped_at,
    )


def _pinged(session: Session, ping: e.Request) -> Session:
    if ping in session.pings or (session.request and ping.started_at <= session.request.started_at):
        return session
    return replace(session, pings=(*session.pings, ping)[-_MOST_REFRESHES:])


def _refreshed(session: Session, at: float) -> Session:
    if at in session.refreshes or (session.request and at <= session.request.started_at):
        return session
    return replace(session, refreshes=tuple(sorted((*session.refreshes, at)))[-_MOST_REFRESHES:])
