"""Folds events into what is known about a session.

A session is described by several files, each written by another program at another pace. They are
read in no fixed order, and some are read again from the start. The rules follow from that:

1. No event is an error. Any of them can come late, twice or never, so there is no state machine
   with forbidden moves, and applying an event again changes nothing.
2. Of facts that carry their time, a field keeps the latest by that time, not by arrival. Otherwise
   an old line that is read late would undo a new one.
3. A snapshot (a timer file, a registry entry, a status line, the mod's status) replaces the one
   before it, because its file holds only the present. What it says of the past is kept apart, so
   that the next snapshot cannot take it back.
4. Nothing is concluded here. Whether a compaction came after the last request depends on events
   that may not have been read yet, so `cache_status` and `activity` work that out when asked.

To add a kind of event, write its function below and list it in `_RULES`.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core import events as e
from tray_app.core.instants import is_after, latest
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

_MOST_RENEWALS = 512  # of each kind, so that a session that is kept warm for weeks stays small


class Session(Struct, frozen=True, gc=False):
    """The latest fact of each kind about one session. None means that there has been none."""

    session_id: str
    request: e.Request | None = None  # the last one that was answered
    refreshes: tuple[float, ...] = ()  # since that request, in order
    pings: tuple[e.Request, ...] = ()  # since that request
    sent_at: float | None = None  # a request left, answered or not
    person_at: float | None = None  # a person typed a prompt
    stopped_at: float | None = None  # a turn ended, in any way
    finished_at: float | None = None  # a turn ended by itself
    compacted_at: float | None = None
    ttl_dropped_at: float | None = None  # from 1 h to 5 min
    switch: e.ModelSwitched | None = None
    fast_mode: e.FastModeSet | None = None
    fast_at: float | None = None  # a request was answered in fast mode
    doubt: e.Doubted | None = None
    resumed_at: float | None = None
    exit: e.Exited | None = None
    continued: e.Continued | None = None
    by_subscription: bool | None = None
    limit: e.LimitReached | None = None
    continuation_cancelled_at: float | None = None
    client_settings: e.ClientSettings | None = None
    title: e.Titled | None = None
    location: e.Located | None = None
    shared_prefix_tokens: int = 0
    first_write_tokens: int | None = None
    timer: e.Timer | None = None
    mod: e.Mod | None = None
    process: e.Process | None = None
    status_line: e.StatusLine | None = None


def apply(session: Session, event: e.Event) -> Session:
    """The session with one more fact known."""
    rule = _RULES[type(event)]
    return rule(session, event)


def _answered(session: Session, request: e.Request) -> Session:
    if request.fast:
        session = replace(session, fast_at=latest(session.fast_at, request.answered_at))
    last = session.request
    if last and request.answered_at < last.answered_at:
        return session
    if last and last.ttl_seconds == ONE_HOUR and request.ttl_seconds == FIVE_MINUTES:
        session = replace(session, ttl_dropped_at=request.answered_at)
    if session.refreshes or session.pings:
        session = _without_renewals_up_to(session, request.started_at)
    return replace(session, request=request)


def _without_renewals_up_to(session: Session, started_at: float) -> Session:
    refreshes = tuple(at for at in session.refreshes if at > started_at)
    pings = tuple(ping for ping in session.pings if ping.started_at > started_at)
    return replace(session, refreshes=refreshes, pings=pings)


def _sent(session: Session, event: e.Sent | e.Opened) -> Session:
    if is_after(event.at, session.sent_at):
        return replace(session, sent_at=event.at)
    return session


def _opened(session: Session, event: e.Opened) -> Session:
    if event.origin is e.Origin.PERSON and is_after(event.at, session.person_at):
        session = replace(session, person_at=event.at)
    return _sent(session, event)


def _stopped(session: Session, event: e.Stopped) -> Session:
    if event.finished and is_after(event.at, session.finished_at):
        session = replace(session, finished_at=event.at)
    if is_after(event.at, session.stopped_at):
        session = replace(session, stopped_at=event.at)
    return session


def _refreshed(session: Session, event: e.Refreshed) -> Session:
    if event.at in session.refreshes or _is_superseded(session, event.at):
        return session
    refreshes = sorted((*session.refreshes, event.at))
    return replace(session, refreshes=tuple(refreshes[-_MOST_RENEWALS:]))


def _pinged(session: Session, event: e.Pinged) -> Session:
    ping = event.request
    if ping in session.pings or _is_superseded(session, ping.started_at):
        return session
    pings = (*session.pings, ping)
    return replace(session, pings=pings[-_MOST_RENEWALS:])


def _is_superseded(session: Session, renewed_at: float) -> bool:
    """Whether a real request has renewed the cache since."""
    return session.request is not None and renewed_at <= session.request.started_at


def _compacted(session: Session, event: e.Compacted) -> Session:
    return replace(session, compacted_at=latest(session.compacted_at, event.at))


def _model_switched(session: Session, event: e.ModelSwitched) -> Session:
    if session.switch and session.switch.at >= event.at:
        return session
    return replace(session, switch=event)


def _fast_mode_set(session: Session, event: e.FastModeSet) -> Session:
    if session.fast_mode and session.fast_mode.at >= event.at:
        return session
    return replace(session, fast_mode=event)


def _doubted(session: Session, event: e.Doubted) -> Session:
    # A resume has a field of its own, because it also ends a turn and undoes an exit.
    if event.reason is e.Reason.RESUMED:
        return replace(session, resumed_at=latest(session.resumed_at, event.at))
    if session.doubt and session.doubt.at >= event.at:
        return session
    return replace(session, doubt=event)


def _exited(session: Session, event: e.Exited) -> Session:
    if session.exit and session.exit.at >= event.at:
        return session
    return replace(session, exit=event)


def _continued(session: Session, event: e.Continued) -> Session:
    if session.continued and session.continued.at >= event.at:
        return session
    return replace(session, continued=event)


def _relocated(session: Session, event: e.Relocated) -> Session:
    location = session.location or e.Located(event.cwd, headless=False)
    return replace(session, location=replace(location, cwd=event.cwd))


def _billed(session: Session, event: e.Billed) -> Session:
    return replace(session, by_subscription=event.by_subscription)


def _limit_reached(session: Session, event: e.LimitReached) -> Session:
    if session.limit and session.limit.at >= event.at:
        return session
    return replace(session, limit=event)


def _continuation_cancelled(session: Session, event: e.ContinuationCancelled) -> Session:
    return replace(session, continuation_cancelled_at=latest(session.continuation_cancelled_at, event.at))


def _client_settings(session: Session, settings: e.ClientSettings) -> Session:
    return replace(session, client_settings=settings)


def _titled(session: Session, event: e.Titled) -> Session:
    if session.title and session.title.by_person and not event.by_person:
        return session
    return replace(session, title=event)


def _located(session: Session, event: e.Located) -> Session:
    # The folder stays the one where it was launched or moved to. Records follow each `cd` in its shell.
    if session.location:
        event = replace(event, cwd=session.location.cwd)
    return replace(session, location=event)


def _shared_prefix(session: Session, event: e.SharedPrefix) -> Session:
    return replace(session, shared_prefix_tokens=event.tokens, first_write_tokens=event.first_write_tokens)


def _timer(session: Session, timer: e.Timer) -> Session:
    return replace(session, timer=timer, person_at=latest(session.person_at, timer.person_at))


def _mod(session: Session, mod: e.Mod) -> Session:
    return replace(session, mod=mod)


def _process(session: Session, process: e.Process) -> Session:
    if process.activity is e.Activity.IDLE:
        session = _stopped(session, e.Stopped(process.activity_at))
    return replace(session, process=process)


def _status_line(session: Session, line: e.StatusLine) -> Session:
    if line.expires_at and line.ttl_seconds:
        session = _refreshed(session, e.Refreshed(line.expires_at - line.ttl_seconds))
    return replace(session, status_line=line)


_RULES: dict[type[e.Event], Callable[[Session, Any], Session]] = {
    e.Request: _answered,
    e.Sent: _sent,
    e.Opened: _opened,
    e.Stopped: _stopped,
    e.Refreshed: _refreshed,
    e.Pinged: _pinged,
    e.Compacted: _compacted,
    e.ModelSwitched: _model_switched,
    e.FastModeSet: _fast_mode_set,
    e.Doubted: _doubted,
    e.Exited: _exited,
    e.Continued: _continued,
    e.Relocated: _relocated,
    e.Billed: _billed,
    e.LimitReached: _limit_reached,
    e.ContinuationCancelled: _continuation_cancelled,
    e.ClientSettings: _client_settings,
    e.Titled: _titled,
    e.Located: _located,
    e.SharedPrefix: _shared_prefix,
    e.Timer: _timer,
    e.Mod: _mod,
    e.Process: _process,
    e.StatusLine: _status_line,
}
