"""Books pings in the ledger, for the mod and the proxy alike."""

import os
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from tray_app.claude.timer_file import record_refresh
from tray_app.core.ledger import Episode, Ledger, Outcome, Reservation, Result, reserve, settle, with_claim
from tray_app.core.stops import StopReason
from tray_app.core.warming import Candidate, Decision, Step, Terms, decide
from tray_app.storage.state_file import StateFile

_UPLOAD_SECONDS = 2  # a request that leaves any later would arrive after the expiry
_REPORT_SECONDS = 10  # for the sender to tell us what became of the ping
_CANNOT_BOOK = Decision(Step.STOP, StopReason.LEDGER_UNWRITABLE)


class Booked(Struct, frozen=True):
    """A ping that may be sent."""

    id: str
    give_up_at: float


def book(store: StateFile[Ledger], candidate: Candidate, terms: Terms, now: float) -> tuple[Decision, Booked | None]:
    """Decides and books in one step, under the ledger's lock. Money that cannot be counted is not spent."""
    try:
        with store.locked() as ledger:
            if store.problem:
                return _CANNOT_BOOK, None
            decision = decide(candidate, terms, ledger, now)
            ledger = with_claim(ledger, candidate.session_id, decision.claim, now)
            booked = None
            if decision.step is Step.PING:
                ledger, booked = reserved(ledger, candidate, now)
            store.save(ledger)
    except OSError:
        return _CANNOT_BOOK, None
    return decision, booked


def reserved(ledger: Ledger, candidate: Candidate, now: float) -> tuple[Ledger, Booked]:
    """The ledger with one more ping in it, at its worst case."""
    cache = candidate.economics
    assert cache  # there is no ping without one
    booked = Booked(id=os.urandom(8).hex(), give_up_at=now + cache.kind.answer_seconds)
    reservation = Reservation(
        session_id=candidate.session_id,
        at=now,
        worst_usd=cache.worst_usd,
        answer_by=booked.give_up_at + _REPORT_SECONDS,
    )
    episode = ledger.episode(candidate.session_id, candidate.worked_at) or Episode(
        unwarmed_expiry=cache.expires_at, rewrite_usd=cache.rewrite_usd, context_tokens=cache.context_tokens
    )
    return reserve(ledger, booked.id, reservation, episode), booked


def last_departure_at(expires_at: float) -> float:
    """The latest that a ping may leave this machine."""
    return expires_at - _UPLOAD_SECONDS


def record_outcome(store: StateFile[Ledger], claude_dir: str, ping_id: str, outcome: Outcome) -> None:
    """Settles the ping, and tells the clock of a renewal."""
    store.reload()
    ping = store.value.reservations.get(ping_id)
    if ping and outcome.result is Result.HIT:
        with suppress(OSError):
            record_refresh(claude_dir, ping.session_id, ping.at)  # its booking came just before it left
    record(store, lambda ledger: settle(ledger, ping_id, outcome))


def drop_claim(store: StateFile[Ledger], session_id: str, now: float) -> None:
    if session_id in store.value.claims:
        record(store, lambda ledger: with_claim(ledger, session_id, None, now))


def record(store: StateFile[Ledger], change: Callable[[Ledger], Ledger]) -> None:
    """Books what has already happened. A disk that refuses this refuses the next ping too."""

    def change_if_readable(ledger: Ledger) -> Ledger:
        return ledger if store.problem else change(ledger)  # writing over it would forget what today has cost

    with suppress(OSError):
        store.update(change_if_readable)
