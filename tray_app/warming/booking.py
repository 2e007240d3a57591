"""Asks the policy and books the ping in one step, for both mechanisms."""

from tray_app.core import warming
from tray_app.core.warming import Cache, Halt, Ledger, Limits
from tray_app.system.store import Store


def book_ping(
    ledger: Store[Ledger], session_id: str, cache: Cache, limits: Limits, now: float, transcript_offset: int | None
) -> Halt | None:
    """None: the ping is booked, so send it. Money that cannot be counted is not spent."""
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
