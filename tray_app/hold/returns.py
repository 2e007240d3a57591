"""Notices that a held session has been returned to.

An engine that has just started reads back only to the last request, and the return can lie well before that.
"""

from contextlib import suppress

from tray_app.core.events import Event, Opened, Origin, Request
from tray_app.core.holding import Hold, Holds
from tray_app.core.ledger import Ledger, close_episode
from tray_app.hold.booking import record
from tray_app.sources.tail import Tail
from tray_app.storage.state_file import StateFile


def end_hold_if_prompted(
    holds: StateFile[Holds], session_id: str, transcript: str, now: float, *, wake_prefixes: tuple[str, ...]
) -> None:
    """A person's prompt ends a hold. One that starts with one of the `wake_prefixes` is a script's, and does not."""
    hold = holds.value.sessions.get(session_id)
    if hold is None or now >= hold.until:
        return
    events = _events_since(Tail(transcript, wake_prefixes), hold.since, now)
    prompts = [event for event in events if isinstance(event, Opened) and event.origin is Origin.PERSON]
    if any(prompt.at > hold.since for prompt in prompts):
        with suppress(OSError):
            holds.update(lambda latest: _without(latest, session_id, hold))


def close_episode_if_returned(ledger: StateFile[Ledger], session_id: str, transcript: str, now: float) -> None:
    """The first real request after the pings shows whether they saved a rewrite."""
    episode = ledger.value.episodes.get(session_id)
    if episode is None:
        return
    events = _events_since(Tail(transcript, wake_prefixes=()), episode.pinged_at, now)  # anyone's request will do
    requests = [event for event in events if isinstance(event, Request) and event.started_at > episode.pinged_at]
    if requests:
        first = requests[0]
        record(ledger, lambda latest: close_episode(latest, session_id, first.started_at, first.read_tokens))


def _without(holds: Holds, session_id: str, ended: Hold) -> Holds:
    if holds.sessions.get(session_id) != ended:
        return holds  # a new hold has been begun meanwhile
    return Holds({key: hold for key, hold in holds.sessions.items() if key != session_id})


def _events_since(tail: Tail, instant: float, now: float) -> list[Event]:
    try:
        return tail.start(now, 0, back_to=instant) or []
    except OSError:
        return []
