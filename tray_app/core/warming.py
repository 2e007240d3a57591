"""The one decision about keeping a cache warm: ping, wait, or stop and why.

The mod and the proxy obey `decide`, and every display and offer shows its answer. Three rules share out the budget:

- A ping goes only if its worst case fits beside all that is booked today. That makes the budget a cap.
- An older hold has first call on the money, so a new one never shortens what an older one was promised.
- Pings whose worst cases do not fit together take turns, and begin early enough for the last to be in time.
"""

import math
from collections.abc import Mapping
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.ledger import Claim, Episode, Ledger, Outcome, Result, settle
from tray_app.core.pings import PingEconomics, pings_to_cover
from tray_app.core.stops import StopReason

_TURN_SECONDS = 15  # for one ping to be sent, answered and settled
_RECHECK_SECONDS = 1
# A sender renews its claim each time that it asks, so the claim of a session that was closed soon lapses.
# The time moves in steps, or each asking would rewrite the ledger.
_CLAIM_STEP_SECONDS = 120


class Candidate(Struct, frozen=True, gc=False):
    """What is known about a session that might be kept warm."""

    session_id: str
    economics: PingEconomics | None  # None unless it is warm, and of a known size
    worked_at: float = 0  # the start of its latest real request
    busy: bool = False  # a request or a compaction is under way
    obstacle: StopReason | None = None
    summarised_at: float | None = None  # by the client's idle compaction, where that cannot be prevented


class Terms(Struct, frozen=True, gc=False):
    """What the user has allowed. With no `since` and `until`, it is for as long as sub-agents run."""

    budget_usd: float
    most_pings: float
    since: float | None = None
    until: float | None = None


class Step(Enum):
    PING = auto()
    WAIT = auto()
    STOP = auto()


class Decision(Struct, frozen=True, gc=False):
    """What to do now, and how far the pings will get if each of them hits."""

    step: Step
    reason: StopReason | None = None  # why it stops: now, or else at `warm_until`, short of the deadline
    ask_at: float = math.inf  # when the step may change by itself
    warm_until: float | None = None
    pings: int = 0
    likely_usd: float = 0
    worst_usd: float = 0  # if the last of those pings misses; any miss ends the hold
    needed_budget_usd: float | None = None  # that would reach the deadline, if the budget is the reason
    claim: Claim | None = None

    @property
    def keeps_warm(self) -> bool:
        return self.step is not Step.STOP


def decide(candidate: Candidate, terms: Terms, ledger: Ledger, now: float) -> Decision:
    expected = _without_pings_in_flight(ledger, now)
    episode = expected.episode(candidate.session_id, candidate.worked_at) or Episode()
    has_pinged = episode.pinged_at >= (terms.since or 0)  # under these terms: a new hold is a fresh chance
    cache = candidate.economics
    if episode.halt and has_pinged:
        return Decision(Step.STOP, episode.halt)
    if candidate.obstacle:
        return Decision(Step.STOP, candidate.obstacle)
    if cache is None and candidate.busy:
        return Decision(Step.WAIT, warm_until=terms.until)  # its reply will tell its size
    if cache is None:
        return Decision(Step.STOP, StopReason.COLD)
    if candidate.summarised_at and candidate.summarised_at < (terms.until or math.inf):
        return Decision(Step.STOP, StopReason.SUMMARY, warm_until=candidate.summarised_at)
    if terms.until and cache.expires_at >= terms.until:
        return Decision(Step.WAIT, warm_until=terms.until)

    plan = _plan_pings(candidate.session_id, cache, terms, episode, expected, now)
    if plan.step is Step.STOP and terms.until and has_pinged and episode.warms and now < cache.due_at:
        # It has had the last ping that its limits allow, and is held for as long as that one lasts.
        return replace(plan, step=Step.WAIT, ask_at=cache.due_at)
    if plan.step is Step.STOP or now < plan.ask_at:
        return plan

    in_a_moment = replace(plan, ask_at=now + _RECHECK_SECONDS)
    if any(ping.session_id == candidate.session_id for ping in ledger.in_flight(now).values()):
        return in_a_moment
    if now >= cache.last_chance_at or episode.retry_at >= cache.last_chance_at:
        return Decision(Step.STOP, StopReason.ERROR if episode.refusals else StopReason.COLD)
    if now < episode.retry_at:
        return replace(plan, ask_at=episode.retry_at)
    if candidate.busy or ledger.day(now).spent_usd + cache.worst_usd > terms.budget_usd:
        return in_a_moment
    return replace(plan, step=Step.PING, ask_at=cache.last_chance_at)


def _without_pings_in_flight(ledger: Ledger, now: float) -> Ledger:
    """The ledger to plan by. A ping on its way is booked as a costly failure, but will most likely hit."""
    for ping_id in ledger.in_flight(now):
        ledger = settle(ledger, ping_id, Outcome(Result.UNSENT))
    return ledger


def _plan_pings(
    session_id: str, cache: PingEconomics, terms: Terms, episode: Episode, ledger: Ledger, now: float
) -> Decision:
    """Waits until the next ping is due, or stops if the limits allow none."""
    hit_usd = max(cache.hit_usd, 1e-9)  # the user's own prices can make it free
    own = Claim(
        since=terms.since,
        due_at=cache.due_at,
        lapses_at=min(cache.expires_at, (now // _CLAIM_STEP_SECONDS + 2) * _CLAIM_STEP_SECONDS),
        likely_usd=hit_usd,
        worst_usd=cache.worst_usd,
    )
    claims = {key: claim for key, claim in ledger.claims.items() if now < claim.lapses_at} | {session_id: own}
    due_at = cache.due_at
    if sum(claim.worst_usd for claim in claims.values()) > terms.budget_usd - ledger.day(now).spent_usd:
        earliest = min(cache.renewed_at + cache.ttl_seconds / 3, due_at)
        due_at = max(_turn_at(session_id, claims), earliest)
    first_expiry = max(due_at, now) + cache.ttl_seconds

    older = [claim for key, claim in claims.items() if _rank(key, claim) < _rank(session_id, own)]
    taken_usd = ledger.day(max(due_at, now)).spent_usd + sum(claim.likely_usd for claim in older)
    # When all those hits are paid for, there must still be room for whichever ping comes last to be a miss.
    own_miss_extra_usd = cache.worst_usd - hit_usd
    room_for_a_miss_usd = max([own_miss_extra_usd, *(claim.worst_usd for claim in older)])
    allowed = {
        StopReason.UNPROFITABLE: (cache.rewrite_usd - episode.spent_usd) / hit_usd,
        StopReason.PING_LIMIT: terms.most_pings - episode.pings,
        StopReason.BUDGET: (terms.budget_usd - taken_usd - room_for_a_miss_usd) / hit_usd,
    }
    tightest = min(allowed, key=allowed.__getitem__)
    needed = 1 + pings_to_cover(terms.until - first_expiry, cache.interval_seconds) if terms.until else 1
    pings = max(0, math.floor(min(needed, allowed[tightest])))

    reason = tightest if pings < needed else None
    needed_budget_usd = taken_usd + room_for_a_miss_usd + needed * hit_usd if reason is StopReason.BUDGET else None
    if not pings:
        return Decision(Step.STOP, reason, warm_until=cache.expires_at, needed_budget_usd=needed_budget_usd)
    return Decision(
        step=Step.WAIT,
        reason=reason,
        ask_at=due_at,
        warm_until=terms.until and min(terms.until, first_expiry + (pings - 1) * cache.interval_seconds),
        pings=pings,
        likely_usd=pings * cache.hit_usd,
        worst_usd=(pings - 1) * cache.hit_usd + cache.worst_usd,
        needed_budget_usd=needed_budget_usd,
        claim=replace(own, likely_usd=pings * hit_usd),
    )


def _rank(session_id: str, claim: Claim) -> tuple[float, float, str]:
    """The lowest has first call on the budget: the oldest hold, and of those begun together the dearest cache."""
    return claim.since or math.inf, -claim.worst_usd, session_id


def _turn_at(session_id: str, claims: Mapping[str, Claim]) -> float:
    """The latest start that leaves each ping that is due after this one a turn of its own."""
    start_at = math.inf
    for key in sorted(claims, key=lambda key: (claims[key].due_at, key), reverse=True):
        start_at = min(claims[key].due_at, start_at - _TURN_SECONDS)
        if key == session_id:
            break
    return start_at
