"""Keeps the ledger for both mechanisms."""

from collections.abc import Callable
from contextlib import suppress

from tray_app.core import warming
from tray_app.core.warming import Cache, Halt, Ledger, Limits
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


def end_overtaken(ledger: Store[Ledger], session_id: str, worked_at: float) -> None:
    """Ends an episode whose sender was gone when real work came. Nobody saw that return, so it saves nothing."""
    if 0 < ledger.value.episode(session_id).pinged_at < worked_at:
        settle(ledger, lambda latest: warming.returned(latest, session_id, worked_at, 0))
