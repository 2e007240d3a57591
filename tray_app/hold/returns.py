"""Notices that a held session has been returned to.

An engine that has just started reads back only to the last request, and the return can lie well before that.
"""

from contextlib import suppress

from tray_app.core.events import Event, Opened, Origin, Request
from tray_app.core.holding import Holds
from tray_app.core.ledger import Ledger, close_episode
from tray_app.hold.booking import record
from tray_app.sources.tail import Tail
from tray_app.storage.state_file import StateFile


def end_hold_if_prompted(holds: StateFile[Holds], session_id: str, transcript: str, now: float) -> None:
    hold = holds.value.sessions.get(session_id)
    if hold is None or now >= hold.until:
        return
    turns = [event for event in _events_since(hold.since, transcript, now) if isinstance(event, Opened)]
    if any(turn.origin is Origin.PERSON and turn.at > hold.since for turn in turns):
        ended = (session_id, hold)  # and not a new hold that was begun meanwhile
        with suppress(OSError):
            holds.update(lambda latest: Holds(dict(item for item in latest.sessions.items() if item != ended)))


def close_episode_if_returned(ledger: StateFile[Ledger], session_id: str, transcript: str, now: float) -> None:
    """The first real request after the pings shows whether they saved a rewrite."""
    episode = ledger.value.episodes.get(session_id)
    if episode is None:
        return
    requests = [event for event in _events_since(episode.pinged_at, transcript, now) if isinstance(event, Request)]
    first = next((request for request in requests if request.started_at > episode.pinged_at), None)
    if first:
        record(ledger, lambda latest: close_episode(latest, session_id, first.started_at, first.read_tokens))


def _events_since(instant: float, transcript: str, now: float) -> list[Event]:
    try:
        return Tail(transcript).start(now, 0, back_to=instant) or []
    except OSError:
        return []
