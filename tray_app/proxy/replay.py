"""A main request that is kept to be sent again as a warm, and what becomes of sending it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp

from tray_app.claude.records import Usage
from tray_app.claude.usage import lone_request
from tray_app.core.cache_status import is_hit, read_it_back
from tray_app.core.events import Request
from tray_app.core.ledger import Outcome, Result, result_of_error
from tray_app.core.pings import REPLAY, PingEconomics
from tray_app.core.pricing import CEILING_RATES, Prices
from tray_app.core.ttl import FIVE_MINUTES
from tray_app.proxy import calls
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replies import ReplyReader, cached_tokens
from tray_app.proxy.upstream import Upstream

_NOT_FOR_WARMS = ("content-length", "accept-encoding", "x-api-key", "authorization")


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    status: int | None = None
    read_tokens: int | None = None


class Replay:
    """The only holder of a conversation's text. `forget` lets go of it at once, whoever still refers to this."""

    def __init__(self, exchange: Exchange, body: calls.Body, usage: Usage) -> None:
        self.started_at = self.renewed_at = exchange.started_at
        self.context_tokens = cached_tokens(usage)
        # What the server granted comes first.
        granted_less = usage.cache_creation and usage.cache_creation.ephemeral_5m_input_tokens
        self.ttl_seconds = FIVE_MINUTES if granted_less else body.ttl_seconds or FIVE_MINUTES
        self.unwarmed_expiry = self.expires_at
        self.obstacle = _obstacle(exchange, body, self.context_tokens)
        asked = Request(
            id="",
            started_at=self.started_at,
            answered_at=self.started_at,
            model=body.model,
            ttl_seconds=self.ttl_seconds,
            context_tokens=self.context_tokens,
            fast=body.speed == "fast",
            us_only=body.inference_geo == "us",
        )
        self._request = lone_request(usage, like=asked, at=self.started_at)
        self._path, self._data = exchange.path, exchange.body
        self._headers = {name: value for name, value in exchange.headers.items() if name.lower() not in _NOT_FOR_WARMS}
        self._most_reply_tokens = calls.least_output_tokens(body)

    @property
    def expires_at(self) -> float:
        return self.renewed_at + self.ttl_seconds

    def forget(self) -> None:
        self._data = b""

    def note_side_request(self, started_at: float, read_tokens: int) -> None:
        """A recap or /btw renews the cache too. It moves no warm, as the read may be of another prefix."""
        if is_hit(read_tokens, self.context_tokens) and started_at <= self.unwarmed_expiry:
            self.unwarmed_expiry = max(self.unwarmed_expiry, started_at + self.ttl_seconds)

    def cache(self, prices: Prices) -> PingEconomics:
        return PingEconomics(
            expires_at=self.expires_at,
            ttl_seconds=self.ttl_seconds,
            context_tokens=self.context_tokens,
            tokens_at_risk=self.context_tokens,
            rates=prices.rates_of(self._request) or CEILING_RATES,
            kind=REPLAY,
            uncached_tokens=self._request.input_tokens,
        )

    async def send(self, upstream: Upstream, credential: Mapping[str, str], prices: Prices) -> Answer:
        """`credential` is the newest, in case the key has been rotated."""
        # One that arrives after the expiry pays for the rewrite. The other half is for the upload.
        connect_seconds = (self.expires_at - time.time()) / 2
        if connect_seconds <= 0 or not self._data:
            return Answer(Outcome(Result.UNSENT))
        data = calls.as_warm(self._data, self._most_reply_tokens)
        try:
            async with asyncio.timeout(REPLAY.answer_seconds):
                sending = upstream.send("POST", self._path, {**self._headers, **credential}, data, connect_seconds)
                async with await sending as response:
                    reply = ReplyReader(response.headers)
                    reply.feed(await response.read())
                    reply.finish()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            return Answer(Outcome(Result.BUSY))  # nothing has left this machine
        except (aiohttp.ClientError, OSError):
            return Answer(Outcome(Result.UNKNOWN))
        if response.status != 200 or reply.usage is None:
            outcome = Outcome(result_of_error(response.status), retry_at=_retry_at(response.headers))
            return Answer(outcome, response.status)
        ping = lone_request(reply.usage, like=self._request, at=time.time())
        result = Result.HIT if read_it_back(ping, self.context_tokens) else Result.MISS
        return Answer(Outcome(result, prices.budgeted_usd(ping)), response.status, ping.read_tokens)


def _obstacle(exchange: Exchange, body: calls.Body, context_tokens: int) -> str | None:
    if calls.api_key_headers(exchange.headers) is None:
        return "only an API key is replayed. With a subscription, use `warmtray hold`"
    if reason := calls.why_not_replayable(body):
        return reason
    return None if context_tokens else "the reply shows nothing cached"


def _retry_at(headers: Mapping[str, str]) -> float:
    seconds = headers.get("retry-after", "")
    return time.time() + int(seconds) if seconds.isdecimal() else 0
