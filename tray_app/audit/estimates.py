"""Estimates, with hindsight, what a hold, a fresh start or a 1 h TTL would have saved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from tray_app.audit.steps import Step
from tray_app.audit.summary import Hold, Rewrite
from tray_app.core.events import Origin, Request
from tray_app.core.pings import PingEconomics, pings_to_cover, usual_interval_seconds
from tray_app.core.pricing import Rates
from tray_app.core.settings import LARGE_TOKENS, Settings
from tray_app.core.stake import fresh_start_tokens
from tray_app.core.ttl import ONE_HOUR, is_long

_SHORT_VISIT_REQUESTS = 3


def extra_cost_of_1h_writes(requests: Sequence[Request], rates: Rates) -> float:
    """What the requests' 5 min writes would have cost on top, had they been for an hour."""
    tokens = sum(request.write_tokens - request.write_1h_tokens for request in requests)
    return tokens * (rates.write_1h - rates.write_5m) / 1e6


def saved_by_1h_ttl(expiry: Rewrite, rates: Rates) -> float:
    if is_long(expiry.ttl_seconds) or expiry.pause_seconds > ONE_HOUR:
        return 0
    # At the 1 h price, because `extra_cost_of_1h_writes` charges for this write too, and it would not have happened.
    return rates.rewrite_usd(expiry.tokens, ONE_HOUR)


def hold_through(expiry: Rewrite, context_tokens: int, rates: Rates) -> Hold:
    """The pings that would have bridged the pause before an expiry."""
    ttl_seconds = expiry.ttl_seconds
    pings = pings_to_cover(expiry.pause_seconds - ttl_seconds, usual_interval_seconds(ttl_seconds))
    economics = PingEconomics(
        expires_at=expiry.at - expiry.pause_seconds + ttl_seconds,
        ttl_seconds=ttl_seconds,
        context_tokens=context_tokens,
        tokens_at_risk=expiry.tokens,
        rates=rates,
    )
    return Hold(pings, pings * economics.hit_usd)


def savings_by_holding(rewrites: Iterable[Rewrite], settings: Settings) -> list[float]:
    """Each rewrite less its pings, for the holds that would have paid and that the user's limits allow."""
    savings = []
    spent_by_day: dict[str, float] = defaultdict(float)
    for rewrite in sorted(rewrites, key=lambda rewrite: rewrite.at):
        hold = rewrite.hold
        if hold is None or hold.pings > settings.hold_max_pings:
            continue
        saved_usd = (rewrite.cost_usd or 0) - hold.cost_usd
        if saved_usd > 0 and spent_by_day[rewrite.day] + hold.cost_usd <= settings.warm_budget_usd:
            spent_by_day[rewrite.day] += hold.cost_usd
            savings.append(saved_usd)
    return savings


def tokens_of_fresh_start(previous: Request, steps: Sequence[Step], index: int, first_write_tokens: int) -> int | None:
    """What a new session would have written in place of `steps[index]`. None if the old one was worth keeping."""
    if previous.context_tokens < LARGE_TOKENS or not _is_short_visit(steps, index):
        return None
    return fresh_start_tokens(first_write_tokens)


def saved_by_fresh_start(expiry: Rewrite, fresh_tokens: int, rates: Rates) -> float:
    """The rewrite, less a new session's first write."""
    saved_tokens = max(expiry.tokens - fresh_tokens, 0)
    return rates.rewrite_usd(saved_tokens, expiry.ttl_seconds)


def _is_short_visit(steps: Sequence[Step], index: int) -> bool:
    """Whether a person came back at `index`, and had left again within a few requests."""
    if steps[index].request.origin is not Origin.PERSON:
        return False
    requests = [step.request for step in steps[index : index + _SHORT_VISIT_REQUESTS + 1]]
    if len(requests) <= _SHORT_VISIT_REQUESTS:
        return True
    return any(later.started_at - earlier.started_at > ONE_HOUR for earlier, later in pairwise(requests))
