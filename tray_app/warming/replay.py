"""A main request that is kept to be sent again as a warm, and what sending it costs."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from tray_app.core.events import FIVE_MINUTES, is_long
from tray_app.core.expiry import is_hit
from tray_app.core.pricing import CEILING_RATES, Prices
from tray_app.core.warming import Cache
from tray_app.sources.records import Usage
from tray_app.warming import calls
from tray_app.warming.relay import Exchange
from tray_app.warming.replies import ReplyReader, cached_tokens
from tray_app.warming.upstream import Upstream

_TIMEOUT_SECONDS = 60
_NOT_FOR_WARMS = ("content-length", "accept-encoding", "x-api-key", "authorization")


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None: no answer
    read_tokens: int | None  # None: it failed
    cost_usd: float


class Replay:
    def __init__(self, exchange: Exchange, body: calls.Body, usage: Usage) -> None:
        self._exchange, self._body = exchange, body
        self.started_at = self.touched_at = exchange.started_at
        self.context_tokens = cached_tokens(usage)
        # What the server granted comes first.
        granted_less = usage.cache_creation and usage.cache_creation.ephemeral_5m_input_tokens
        self.ttl_seconds = FIVE_MINUTES if granted_less else body.ttl_seconds or FIVE_MINUTES
        self.unwarmed_expiry = self.expires_at

    @property
    def expires_at(self) -> float:
        return self.touched_at + self.ttl_seconds

    def note_side_request(self, started_at: float, read_tokens: int) -> None:
        """A recap or /btw renews the cache too. It moves no warm, as the read may be of another prefix."""
        if is_hit(read_tokens, self.context_tokens) and started_at <= self.unwarmed_expiry:
            self.unwarmed_expiry = max(self.unwarmed_expiry, started_at + self.ttl_seconds)

    def obstacle(self) -> str | None:
        if calls.api_key_headers(self._exchange.headers) is None:
            return "only an API key is replayed. With a subscription, use `warmtray hold`"
        return calls.why_not_replayable(self._body) or (
            None if self.context_tokens else "the reply shows nothing cached"
        )

    def cache(self, prices: Prices, now: float) -> Cache:
        body, tokens = self._body, self.context_tokens
        rates = prices.rates(body.model, now, tokens, body.speed == "fast", body.inference_geo == "us")
        return Cache(self.expires_at, self.ttl_seconds, tokens, tokens, rates or CEILING_RATES, ping_is_a_turn=False)

    async def send(self, upstream: Upstream, credential: Mapping[str, str], cache: Cache) -> Outcome:
        """`credential` is the newest, in case the key has been rotated."""
        exchange, usage, status = self._exchange, None, None
        headers = {name: value for name, value in exchange.headers.items() if name.lower() not in _NOT_FOR_WARMS}
        headers |= credential
        data = calls.as_warm(exchange.body, self._body)
        # One that arrives after the expiry pays for the rewrite. The other half is for the upload.
        connect_seconds = (self.expires_at - time.time()) / 2
        if connect_seconds <= 0:
            return Outcome(None, None, 0)
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                async with await upstream.send("POST", exchange.path, headers, data, connect_seconds) as answer:
                    status, reply = answer.status, ReplyReader(answer.headers)
                    reply.feed(await answer.read())
                    reply.finish()
                    usage = reply.usage if status == 200 else None
        if usage is None:
            # A refusal is free. With no answer at all, the server may still have done the work.
            return Outcome(status, None, cache.ping_usd if status in (None, 200) else 0)
        read, write = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        write_1h = write if is_long(self.ttl_seconds) else 0
        cost_usd = cache.rates.cost_usd(usage.input_tokens or 0, usage.output_tokens or 0, read, write, write_1h)
        return Outcome(status, read, cost_usd)
