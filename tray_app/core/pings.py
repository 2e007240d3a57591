"""What it costs to renew a cache with a ping, and when one is due."""

import math

from msgspec import Struct

from tray_app.core.pricing import TOKENS_PER_RATE, Rates
from tray_app.core.ttl import is_long

# A ping has to reach the server before the expiry, or it pays for the whole rewrite.
_LAST_CHANCE_SECONDS = 5
# A clock that is set back by more than a ping has to spare makes a cold cache look warm.
SET_BACK_SECONDS = 15
# How long before the expiry a ping is usually sent.
_SHORT_MARGIN_SECONDS = 30
_LONG_MARGIN_SECONDS = 600
_EARLIEST_SHARE_OF_TTL = 1 / 3  # a ping any sooner would add too little time for its price


class PingKind(Struct, frozen=True):
    """How one of the two senders pings."""

    prompt_tokens: int
    likely_reply_tokens: int
    most_reply_tokens: int
    extra_reads: int  # of the whole conversation, at worst
    answer_seconds: int  # after which the sender gives it up


# A fork's reply cannot be limited, only cut off, so its allowance is a minute of fast output.
# If the model tries a tool, the client refuses that and asks once more.
FORK = PingKind(prompt_tokens=50, likely_reply_tokens=20, most_reply_tokens=8000, extra_reads=1, answer_seconds=60)
REPLAY = PingKind(prompt_tokens=0, likely_reply_tokens=0, most_reply_tokens=1, extra_reads=0, answer_seconds=600)


class PingEconomics(Struct, frozen=True, gc=False):
    """A warm cache, as something to spend money on."""

    expires_at: float
    ttl_seconds: int
    context_tokens: int
    tokens_at_risk: int
    rates: Rates
    kind: PingKind = FORK
    uncached_tokens: int = 0  # that a ping sends after the cached ones, such as the last reply
    # `warmtray run` can set its own pace.
    chosen_pause_seconds: float | None = None  # from the last renewal to the next ping
    chosen_interval_seconds: float | None = None

    @property
    def renewed_at(self) -> float:
        return self.expires_at - self.ttl_seconds

    @property
    def last_chance_at(self) -> float:
        return self.expires_at - _LAST_CHANCE_SECONDS

    @property
    def due_at(self) -> float:
        return self.renewed_at + self._in_time(self.chosen_pause_seconds)

    @property
    def earliest_ping_at(self) -> float:
        """How far a ping may be brought forward to take its turn."""
        return min(self.renewed_at + self.ttl_seconds * _EARLIEST_SHARE_OF_TTL, self.due_at)

    @property
    def interval_seconds(self) -> float:
        return self._in_time(self.chosen_interval_seconds)

    def _in_time(self, chosen_seconds: float | None) -> float:
        """The pause to use: the chosen or the usual one, cut short if a ping after it would be too late."""
        longest_seconds = self.ttl_seconds - 2 * _LAST_CHANCE_SECONDS
        return min(chosen_seconds or usual_interval_seconds(self.ttl_seconds), longest_seconds)

    @property
    def rewrite_usd(self) -> float:
        return self.rates.rewrite_usd(self.tokens_at_risk, self.ttl_seconds)

    @property
    def hit_usd(self) -> float:
        return self.rates.cost_usd(
            input=self.kind.prompt_tokens + self.uncached_tokens,
            output=self.kind.likely_reply_tokens,
            read=self.context_tokens,
            write=0,
            write_1h=0,
        )

    @property
    def worst_usd(self) -> float:
        """Everything is written again, even what other sessions share, and the reply uses up its allowance."""
        rates = self.rates
        tokens = self.context_tokens + self.uncached_tokens + self.kind.prompt_tokens
        # The user's own prices may make any of these the dearest.
        dearest = max(rates.write(self.ttl_seconds), rates.write_5m, rates.input, rates.read)
        rereading = tokens * rates.read * self.kind.extra_reads
        reply = self.kind.most_reply_tokens * rates.output
        return (tokens * dearest + rereading + reply) / TOKENS_PER_RATE


def usual_interval_seconds(ttl_seconds: int) -> int:
    """4.5 minutes, or 50."""
    margin_seconds = _LONG_MARGIN_SECONDS if is_long(ttl_seconds) else _SHORT_MARGIN_SECONDS
    return ttl_seconds - margin_seconds


def pings_to_cover(seconds: float, interval_seconds: float) -> int:
    return max(0, math.ceil(seconds / interval_seconds))
