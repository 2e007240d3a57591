"""The one decision about keeping a cache warm: ping, wait, or stop and why.

The mod and the proxy obey `decide`, and every display and offer shows its answer. It has three steps:

1. Is there anything to do? Not if something is in the way, or the cache outlasts the hold as it is.
2. How many pings do the limits allow, and when is the next one due? `budget` says what other sessions leave.
3. If one is due, may it go now? Only if its worst case fits beside all that is booked today. That makes
   the budget a cap.
"""

import math
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.budget import claim_for_one_ping, share_of
from tray_app.core.instants import is_after
from tray_app.core.ledger import Claim, Episode, Ledger, Outcome, Result, settle
from tray_app.core.pings import PingEconomics, pings_to_cover
from tray_app.core.stops import StopReason

_RECHECK_SECONDS = 1


class Candidate(Struct, frozen=True, gc=False):
    """What is known about a session that might be kept warm."""

    session_id: str
    economics: PingEconomics | None  # None unless it is warm, and of a known size
    worked_at: float | None = None  # the start of its latest real request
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
    """What the sender should do now."""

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


class _Case(Struct, frozen=True, gc=False):
    """A warm cache that needs pings to last as long as was asked."""

    session_id: str
    cache: PingEconomics
    busy: bool
    terms: Terms
    episode: Episode


def decide(candidate: Candidate, terms: Terms, ledger: Ledger, now: float) -> Decision:
    expected = _without_pings_in_flight(ledger, now)
    episode = expected.episode(candidate.session_id, candidate.worked_at) or Episode()
    if episode.halt and _has_pinged_under(terms, episode):
        return Decision(Step.STOP, episode.halt)
    if candidate.obstacle:
        return Decision(Step.STOP, candidate.obstacle)
    cache = candidate.economics
    if cache is None and candidate.busy:
        return Decision(Step.WAIT, warm_until=terms.until)  # its reply will tell its size
    if cache is None:
        return Decision(Step.STOP, StopReason.COLD)
    if candidate.summarised_at and candidate.summarised_at < (terms.until or math.inf):
        return Decision(Step.STOP, StopReason.SUMMARY, warm_until=candidate.summarised_at)
    if terms.until and cache.expires_at >= terms.until:
        return Decision(Step.WAIT, warm_until=terms.until)

    case = _Case(session_id=candidate.session_id, cache=cache, busy=candidate.busy, terms=terms, episode=episode)
    plan = _plan_pings(case, expected, now)
    if plan.step is Step.STOP and _last_ping_still_lasts(case, now):
        return replace(plan, step=Step.WAIT, ask_at=cache.due_at)
    if plan.step is Step.STOP or now < plan.ask_at:
        return plan
    return _ping_if_possible(case, plan, ledger, now)


def _without_pings_in_flight(ledger: Ledger, now: float) -> Ledger:
    """The ledger to plan by. A ping on its way is booked as a costly failure, but will most likely hit."""
    for ping_id in ledger.in_flight(now):
        ledger = settle(ledger, ping_id, Outcome(Result.UNSENT))
    return ledger


def _has_pinged_under(terms: Terms, episode: Episode) -> bool:
    """A new hold is a fresh chance, whatever became of the pings before it."""
    return not is_after(terms.since, episode.pinged_at)


def _last_ping_still_lasts(case: _Case, now: float) -> bool:
    """A hold that has had the last ping that its limits allow goes on until the next would be due."""
    if not case.terms.until or not case.episode.warms:
        return False
    return _has_pinged_under(case.terms, case.episode) and now < case.cache.due_at


def _plan_pings(case: _Case, ledger: Ledger, now: float) -> Decision:
    """Waits until the next ping is due, or stops if the limits allow none."""
    cache = case.cache
    terms = case.terms
    claim = claim_for_one_ping(cache, terms.since, now)
    share = share_of(case.session_id, cache, claim, ledger=ledger, budget_usd=terms.budget_usd, now=now)
    hit_usd = claim.likely_usd
    first_ping_lasts_until = max(share.ping_at, now) + cache.ttl_seconds

    needed = 1
    if terms.until:
        needed += pings_to_cover(terms.until - first_ping_lasts_until, cache.interval_seconds)
    allowed_by = {
        StopReason.UNPROFITABLE: (cache.rewrite_usd - case.episode.spent_usd) / hit_usd,
        StopReason.PING_LIMIT: terms.most_pings - case.episode.pings,
        StopReason.BUDGET: (terms.budget_usd - share.taken_usd - share.room_for_a_miss_usd) / hit_usd,
    }
    tightest = min(allowed_by, key=lambda limit: allowed_by[limit])
    pings = math.floor(min(needed, allowed_by[tightest]))

    reason = tightest if pings < needed else None
    needed_budget_usd = None
    if reason is StopReason.BUDGET:
        needed_budget_usd = share.taken_usd + share.room_for_a_miss_usd + needed * hit_usd
    if pings <= 0:
        return Decision(Step.STOP, reason, warm_until=cache.expires_at, needed_budget_usd=needed_budget_usd)

    last_ping_lasts_until = first_ping_lasts_until + (pings - 1) * cache.interval_seconds
    return Decision(
        step=Step.WAIT,
        reason=reason,
        ask_at=share.ping_at,
        warm_until=min(terms.until, last_ping_lasts_until) if terms.until else None,
        pings=pings,
        likely_usd=pings * cache.hit_usd,
        worst_usd=(pings - 1) * cache.hit_usd + cache.worst_usd,
        needed_budget_usd=needed_budget_usd,
        claim=replace(claim, likely_usd=pings * hit_usd),
    )


def _ping_if_possible(case: _Case, plan: Decision, ledger: Ledger, now: float) -> Decision:
    """For a ping that is due. This ledger has the pings in flight at their worst."""
    cache = case.cache
    retry_at = case.episode.retry_at
    in_a_moment = replace(plan, ask_at=now + _RECHECK_SECONDS)
    if any(ping.session_id == case.session_id for ping in ledger.in_flight(now).values()):
        return in_a_moment
    if max(now, retry_at) >= cache.last_chance_at:
        reason = StopReason.ERROR if case.episode.refusals else StopReason.COLD
        return Decision(Step.STOP, reason)
    if now < retry_at:
        return replace(plan, ask_at=retry_at)
    worst_case_fits = ledger.day(now).spent_usd + cache.worst_usd <= case.terms.budget_usd
    if case.busy or not worst_case_fits:
        return in_a_moment
    return replace(plan, step=Step.PING, ask_at=cache.last_chance_at)
