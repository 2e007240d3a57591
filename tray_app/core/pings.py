"""What it costs to renew a cache with a ping, and when one is due."""

import math

from msgspec import Struct

from tray_app.core.pricing import Rates
from tray_app.core.ttl import is_long

# A ping has to reach the server before the expiry, or it pays for the whole rewrite.
_LAST_CHANCE_SECONDS = 5
# A clock that is set back by more than a ping has to spare makes a cold cache look warm.
SET_BACK_SECONDS = 15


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
    def interval_seconds(self) -> float:
        return self._in_time(self.chosen_interval_seconds)

    def _in_time(self, chosen_seconds: float | None) -> float:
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
        return (tokens * dearest + rereading + self.kind.most_reply_tokens * rates.output) / 1e6


def usual_interval_seconds(ttl_seconds: int) -> int:
    """4.5 minutes, or 50."""
    return ttl_seconds - (600 if is_long(ttl_seconds) else 30)


def pings_to_cover(seconds: float, interval_seconds: float) -> int:
    return max(0, math.ceil(seconds / interval_seconds))
