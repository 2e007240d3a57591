"""Shares the day's warming budget among the sessions that are being kept warm.

- An older hold has first call on the money, so a new one never shortens what an older one was promised.
- Pings whose worst cases do not fit together take turns, and begin early enough for the last to be in time.
"""

import math
from collections.abc import Mapping

from msgspec import Struct

from tray_app.core.ledger import Claim, Ledger
from tray_app.core.pings import PingEconomics

_TURN_SECONDS = 15  # for one ping to be sent, answered and settled
# A sender renews its claim each time that it asks, so the claim of a session that was closed soon lapses.
# The time moves in steps, or each asking would rewrite the ledger.
_CLAIM_STEP_SECONDS = 120
_LEAST_HIT_USD = 1e-9  # the user's own prices can make a hit free, and budgets are divided by it


class Share(Struct, frozen=True, gc=False):
    """Where one session stands among the others."""

    ping_at: float  # earlier than usual if it has to take a turn
    taken_usd: float  # spent that day, or promised to older holds
    room_for_a_miss_usd: float  # when all the hits are paid for, whichever ping comes last may still miss


def claim_for_one_ping(cache: PingEconomics, held_since: float | None, now: float) -> Claim:
    step_after_next = now // _CLAIM_STEP_SECONDS + 2
    return Claim(
        since=held_since,
        due_at=cache.due_at,
        lapses_at=min(cache.expires_at, step_after_next * _CLAIM_STEP_SECONDS),
        likely_usd=max(cache.hit_usd, _LEAST_HIT_USD),
        worst_usd=cache.worst_usd,
    )


def share_of(
    session_id: str, cache: PingEconomics, own: Claim, *, ledger: Ledger, budget_usd: float, now: float
) -> Share:
    """`own` is the session's claim for one ping."""
    claims = {key: claim for key, claim in ledger.claims.items() if now < claim.lapses_at}
    claims[session_id] = own

    ping_at = cache.due_at
    left_usd = budget_usd - ledger.day(now).spent_usd
    if sum(claim.worst_usd for claim in claims.values()) > left_usd:
        ping_at = max(_turn_at(session_id, claims), cache.earliest_ping_at)

    own_rank = _rank(session_id, own)
    older = [claim for key, claim in claims.items() if _rank(key, claim) < own_rank]
    day_of_the_ping = ledger.day(max(ping_at, now))
    own_miss_extra_usd = own.worst_usd - own.likely_usd
    return Share(
        ping_at=ping_at,
        taken_usd=day_of_the_ping.spent_usd + sum(claim.likely_usd for claim in older),
        room_for_a_miss_usd=max([own_miss_extra_usd, *(claim.worst_usd for claim in older)]),
    )


def _rank(session_id: str, claim: Claim) -> tuple[float, float, str]:
    """The lowest has first call on the budget: the oldest hold, and of those begun together the dearest cache."""
    return claim.since or math.inf, -claim.worst_usd, session_id


def _turn_at(session_id: str, claims: Mapping[str, Claim]) -> float:
    """The latest start that leaves each ping that is due after this one a turn of its own."""
    last_due_first = sorted(claims, key=lambda key: (claims[key].due_at, key), reverse=True)
    start_at = math.inf
    for key in last_due_first:
        start_at = min(claims[key].due_at, start_at - _TURN_SECONDS)
        if key == session_id:
            break
    return start_at
