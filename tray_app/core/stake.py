"""Works out what a session stands to lose with its cache, and what a ping would have to renew."""

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.cache_status import CacheStatus
from tray_app.core.events import Reason
from tray_app.core.holding import running_proxy
from tray_app.core.pings import REPLAY, PingEconomics
from tray_app.core.pricing import CEILING_RATES, Prices, Rates
from tray_app.core.session import Session

# A session whose first write is larger than this began as a fork or with a paste, which a fresh one would not.
_LARGEST_FRESH_TOKENS = 50_000


class Stake(Struct, frozen=True, gc=False):
    """What would be written again once the cache is gone. None means unknown."""

    tokens: int | None
    rates: Rates | None = None
    cost_usd: float | None = None
    fresh_start_usd: float | None = None  # what a new session would pay in its place


def fresh_start_tokens(first_write_tokens: int | None) -> int:
    """What a new session would write, going by this one's first request."""
    if first_write_tokens is None:
        return _LARGEST_FRESH_TOKENS
    return min(first_write_tokens, _LARGEST_FRESH_TOKENS)


def stake_of(session: Session, cache: CacheStatus, prices: Prices, now: float) -> Stake:
    if not cache.context_tokens or not cache.ttl_seconds:
        return Stake(cache.context_tokens)
    tokens = cache.context_tokens
    # Other sessions keep the shared prefix warm, but only for the model that it was cached for.
    if session.shared_prefix_tokens < tokens and cache.reason is not Reason.MODEL_CHANGED:
        tokens -= session.shared_prefix_tokens

    rates = _rates(session, cache.model, cache.context_tokens, prices, now)
    if rates is None:
        return Stake(tokens)
    return Stake(
        tokens=tokens,
        rates=rates,
        cost_usd=rates.rewrite_usd(tokens, cache.ttl_seconds),
        fresh_start_usd=rates.rewrite_usd(fresh_start_tokens(session.first_write_tokens), cache.ttl_seconds),
    )


def _rates(session: Session, model: str | None, context_tokens: int, prices: Prices, now: float) -> Rates | None:
    """The next request is taken to be billed like the last."""
    request = session.request
    if request and request.unlisted_rate:
        return prices.users_own_rates(model)
    billed_like = request or session.status_line
    fast = billed_like is not None and billed_like.fast
    us_only = request is not None and request.us_only
    return prices.rates(model, now, context_tokens, fast=fast, us_only=us_only)


def ping_economics(session: Session, cache: CacheStatus, stake: Stake, *, in_flight: bool) -> PingEconomics | None:
    """The cache as something to spend money on; None if its size or its expiry is unknown."""
    request = session.request
    if not (request and stake.tokens and cache.expires_at and cache.ttl_seconds and cache.context_tokens):
        return None
    expires_at = cache.expires_at
    if in_flight and session.sent_at:
        expires_at = session.sent_at + cache.ttl_seconds  # that request is taken to renew it first
    by_the_mod = PingEconomics(
        expires_at=expires_at,
        ttl_seconds=cache.ttl_seconds,
        context_tokens=cache.context_tokens,
        tokens_at_risk=stake.tokens,
        rates=stake.rates or CEILING_RATES,
        uncached_tokens=request.output_tokens,
    )
    proxy = running_proxy(session)
    if proxy is None:
        return by_the_mod
    return replace(
        by_the_mod,
        kind=REPLAY,
        uncached_tokens=0,
        chosen_pause_seconds=proxy.pause_seconds(has_pinged=bool(session.refreshes)),
        chosen_interval_seconds=proxy.interval_seconds,
    )
