"""Keeps the ledger and the holds for both mechanisms."""

from collections.abc import Callable
from contextlib import suppress

from tray_app.core import warming
from tray_app.core.events import Opened, Origin
from tray_app.core.warming import Cache, Halt, Holds, Ledger, Limits
from tray_app.sources.tail import Tail
from tray_app.system.store import Store


def book_ping(
    ledger: Store[Ledger], session_id: str, cache: Cache, limits: Limits, now: float, transcript_offset: int | None
) -> Halt | None:
    """Asks the policy and books in one step. None: send the ping. Money that cannot be counted is not spent."""
    verdict: Halt | None = None
    unbooked = ledger.value

    def book(latest: Ledger) -> Ledger:
        nonlocal verdict, unbooked
        unbooked, episode = latest, latest.episode(session_id)
        if ledger.problem:
            verdict = Halt.UNBOOKED
        elif episode.reserved_usd is not None and episode.pinged_at >= limits.since:
            verdict = Halt.ERROR  # the last ping's usage never came
        else:
            verdict = warming.halt(cache, latest, session_id, limits, now)
        return latest if verdict else warming.pinging(latest, session_id, cache, now, transcript_offset)

    try:
        ledger.update(book)
    except OSError:
        ledger.value = unbooked  # a store keeps in memory what it could not save
        return Halt.UNBOOKED
    return verdict


def settle(ledger: Store[Ledger], change: Callable[[Ledger], Ledger]) -> None:
    """Books what has already happened. If the disk refuses, it refuses the next ping too."""
    with suppress(OSError):
        ledger.update(change)


def end_hold_if_prompted(holds: Store[Holds], session_id: str, transcript: str, now: float) -> None:
    """An engine that starts now reads back only to the last request, and the prompt can lie well before that."""
    if (hold := holds.value.sessions.get(session_id)) and now < hold.until:
        with suppress(OSError):
            events = Tail(transcript).start(now, 0, back_to=hold.since) or ()
            if any(isinstance(one, Opened) and one.origin is Origin.PERSON and one.at > hold.since for one in events):
                ended = session_id, hold
                holds.update(lambda latest: Holds(dict(item for item in latest.sessions.items() if item != ended)))


def end_overtaken(ledger: Store[Ledger], session_id: str, worked_at: float) -> None:
    """Ends an episode whose sender was gone when real work came. Nobody saw that return, so it saves nothing."""
    if 0 < ledger.value.episode(session_id).pinged_at < worked_at:
        settle(ledger, lambda latest: warming.returned(latest, session_id, worked_at, 0))
