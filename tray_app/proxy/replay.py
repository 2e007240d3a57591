"""A main request that is kept to be sent again as a warm, and what becomes of sending it."""

import asyncio
import time
from collections.abc import Mapping
from http import HTTPStatus

import aiohttp
from msgspec import Struct

from tray_app.claude.records import Usage
from tray_app.claude.usage import first_cached_tokens, granted_ttl_of, lone_request
from tray_app.core.cache_status import is_hit, read_it_back
from tray_app.core.events import Request
from tray_app.core.ledger import Outcome, Result, result_of_error
from tray_app.core.pings import REPLAY, PingEconomics
from tray_app.core.pricing import CEILING_RATES, Prices
from tray_app.core.ttl import FIVE_MINUTES
from tray_app.proxy import requests
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replies import ReplyReader
from tray_app.proxy.upstream import Upstream

# A warm has its own length, and takes the session's newest credential.
_NOT_FOR_WARMS = ("content-length", "accept-encoding", "x-api-key", "authorization")


class WarmReply(Struct, frozen=True):
    """What became of a warm, with the status and the cache read if the API gave them."""

    outcome: Outcome
    status: int | None = None
    read_tokens: int | None = None


class Replay:
    """A main request that can be sent again, and the cache that it left.

    It is the only holder of a conversation's text. `forget` lets go of that at once, whoever still refers to this.
    """

    def __init__(self, exchange: Exchange, body: requests.Body, usage: Usage) -> None:
        self.started_at = exchange.started_at
        self.renewed_at = exchange.started_at  # moved on by each warm that hits
        self.context_tokens = first_cached_tokens(usage)
        self.ttl_seconds = granted_ttl_of(usage) or body.ttl_seconds or FIVE_MINUTES
        self.unwarmed_expiry = self.expires_at
        self.obstacle = _obstacle(exchange, body, self.context_tokens)
        self._request = self._as_request(body, usage)
        self._path = exchange.path
        self._headers = {name: value for name, value in exchange.headers.items() if name.lower() not in _NOT_FOR_WARMS}
        self._data = exchange.body
        self._max_tokens = requests.least_output_tokens(body)

    @property
    def expires_at(self) -> float:
        return self.renewed_at + self.ttl_seconds

    def forget(self) -> None:
        self._data = b""

    def note_side_request(self, started_at: float, read_tokens: int) -> None:
        """A recap or /btw renews the cache too. It moves no warm, as the read may be of another prefix."""
        if is_hit(read_tokens, self.context_tokens) and started_at <= self.unwarmed_expiry:
            self.unwarmed_expiry = max(self.unwarmed_expiry, started_at + self.ttl_seconds)

    def economics(self, prices: Prices) -> PingEconomics:
        return PingEconomics(
            expires_at=self.expires_at,
            ttl_seconds=self.ttl_seconds,
            context_tokens=self.context_tokens,
            tokens_at_risk=self.context_tokens,
            rates=prices.rates_of(self._request) or CEILING_RATES,
            kind=REPLAY,
            uncached_tokens=self._request.input_tokens,
        )

    async def send(self, upstream: Upstream, credential: Mapping[str, str], prices: Prices) -> WarmReply:
        """Sends the request again as a warm, unless it has expired or been forgotten."""
        seconds_left = self.expires_at - time.time()
        if seconds_left <= 0 or not self._data:
            return WarmReply(Outcome(Result.UNSENT))
        try:
            async with asyncio.timeout(REPLAY.answer_seconds):
                response = await upstream.send(
                    "POST",
                    self._path,
                    headers={**self._headers, **credential},
                    body=requests.as_warm(self._data, self._max_tokens),
                    # A warm that arrives after the expiry pays for the rewrite, so half is left for the upload.
                    connect_seconds=seconds_left / 2,
                )
                usage = await _read_usage(response)
        except aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError:
            return WarmReply(Outcome(Result.BUSY))  # nothing has left this machine
        except aiohttp.ClientError, OSError:
            return WarmReply(Outcome(Result.UNKNOWN))

        if response.status != HTTPStatus.OK or usage is None:
            return WarmReply(_outcome_of_error(response), response.status)
        ping = lone_request(usage, like=self._request, at=time.time())
        result = Result.HIT if read_it_back(ping, self.context_tokens) else Result.MISS
        return WarmReply(Outcome(result, prices.budgeted_usd(ping)), response.status, ping.read_tokens)

    def _as_request(self, body: requests.Body, usage: Usage) -> Request:
        """The request in the form that has a price."""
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
        return lone_request(usage, like=asked, at=self.started_at)


def _obstacle(exchange: Exchange, body: requests.Body, context_tokens: int) -> str | None:
    """Why this request must not be sent again."""
    if requests.api_key_headers(exchange.headers) is None:
        return "only an API key is replayed. With a subscription, use `warmtray hold`"
    if reason := requests.why_not_replayable(body):
        return reason
    if not context_tokens:
        return "the reply shows nothing cached"
    return None


async def _read_usage(response: aiohttp.ClientResponse) -> Usage | None:
    async with response:
        reader = ReplyReader(response.headers)
        reader.feed(await response.read())
        reader.finish()
    return reader.usage


def _outcome_of_error(response: aiohttp.ClientResponse) -> Outcome:
    result = result_of_error(response.status)
    wait_seconds = response.headers.get("retry-after", "")
    if wait_seconds.isdecimal():
        return Outcome(result, retry_at=time.time() + int(wait_seconds))
    return Outcome(result)
