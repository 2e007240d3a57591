"""The one policy for keeping a cache warm: when, whether it still pays, and what it has earned."""

import math
from datetime import date
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.events import is_long
from tray_app.core.expiry import is_hit
from tray_app.core.pricing import Rates

# A hook's ping is a real turn: its text is written to the cache, and the model answers.
_PING_WRITE_TOKENS = 200
_PING_OUTPUT_TOKENS = 20
# A ping has to reach the server before the expiry, or it pays for the whole rewrite.
LAST_CHANCE_SECONDS = 5


class Halt(StrEnum):
    """Why warming stops. The value finishes the sentence "Not kept warm: ..."."""

    COLD = "the cache is not warm"
    DEADLINE = "the cache already lasts until the deadline"
    CAP = "it has had the most pings allowed in a row"
    BUDGET = "today's warming budget is used up"
    UNPROFITABLE = "more pings would cost more than the rewrite"
    MISS = "a ping did not read the cache back"
    ERROR = "a ping failed"
    UNBOOKED = "its cost cannot be recorded in warming.json"
    CONFIG = "the config has a mistake in it"
    MID_TURN = "it is in the middle of a turn or a dialog, where a ping cannot be sent"
    NO_WAITER = "no hook is waiting; run `warmtray install --hold`, then finish one turn"


class Hold(Struct, frozen=True):
    since: float
    until: float


class Holds(Struct, frozen=True):
    sessions: dict[str, Hold] = {}


class Cache(Struct, frozen=True):
    expires_at: float
    ttl_seconds: int
    context_tokens: int
    tokens_at_risk: int
    rates: Rates
    ping_is_a_turn: bool = True

    @property
    def ping_usd(self) -> float:
        output, write = (_PING_OUTPUT_TOKENS, _PING_WRITE_TOKENS) if self.ping_is_a_turn else (0, 0)
        return self.rates.cost_usd(0, output, self.context_tokens, write, 0)

    @property
    def rewrite_usd(self) -> float:
        return self.rates.rewrite_usd(self.tokens_at_risk, self.ttl_seconds)

    def pings_usd(self, until: float) -> float:
        """Pings stop before they cost more than the rewrite."""
        return min(pings_needed(self.expires_at, self.ttl_seconds, until) * self.ping_usd, self.rewrite_usd)

    @property
    def warm_at(self) -> float:
        return self.expires_at - self.ttl_seconds + interval_seconds(self.ttl_seconds)


class Episode(Struct, frozen=True, omit_defaults=True):
    """The pings between two pieces of real work."""

    unwarmed_expiry: float = 0
    rewrite_usd: float = 0
    context_tokens: int = 0
    pings: int = 0
    warms: int = 0
    spent_usd: float = 0
    pinged_at: float = 0
    reserved_usd: float | None = None  # booked for a ping whose usage is not known yet
    halt: Halt | None = None
    transcript_offset: int | None = None  # where to look for what a hook's ping led to


class Day(Struct, frozen=True):
    warms: int = 0
    spent_usd: float = 0
    saved_usd: float = 0

    @property
    def net_usd(self) -> float:
        return self.saved_usd - self.spent_usd


class Ledger(Struct, frozen=True):
    days: dict[str, Day] = {}
    episodes: dict[str, Episode] = {}

    def today(self, now: float) -> Day:
        return self.days.get(date.fromtimestamp(now).isoformat(), Day())

    def episode(self, session_id: str) -> Episode:
        return self.episodes.get(session_id, Episode())


class Limits(Struct, frozen=True):
    daily_budget_usd: float
    most_pings: float
    since: float = 0
    until: float = math.inf


def interval_seconds(ttl_seconds: int) -> int:
    """4.5 minutes, or 50: before Claude Code's idle compaction, which is reported at about 54."""
    return ttl_seconds - (600 if is_long(ttl_seconds) else 30)


def pings_needed(expires_at: float, ttl_seconds: int, until: float) -> int:
    return max(0, math.ceil((until - expires_at) / interval_seconds(ttl_seconds)))


def halt(cache: Cache, ledger: Ledger, session_id: str, limits: Limits, now: float) -> Halt | None:
    """Why the next ping must not be sent, if there is a reason."""
    episode = ledger.episode(session_id)
    if cache.expires_at >= limits.until:
        return Halt.DEADLINE
    if now >= cache.expires_at - LAST_CHANCE_SECONDS:
        return Halt.COLD
    if episode.halt and episode.pinged_at >= limits.since:  # asking again is a fresh chance
        return episode.halt
    pings, why = _pings_left(cache, ledger, session_id, limits, now)
    return why if pings < 1 else None


def reach(cache: Cache, ledger: Ledger, session_id: str, limits: Limits, now: float) -> tuple[float, Halt]:
    """Until when the limits let the cache be kept warm, and which of them ends it."""
    pings, why = _pings_left(cache, ledger, session_id, limits, now)
    return cache.expires_at + int(max(pings, 0)) * interval_seconds(cache.ttl_seconds), why


def _pings_left(cache: Cache, ledger: Ledger, session_id: str, limits: Limits, now: float) -> tuple[float, Halt]:
    episode, ping_usd = ledger.episode(session_id), max(cache.ping_usd, 1e-9)  # an override can make it free
    return min(
        (limits.most_pings - episode.pings, Halt.CAP),
        ((cache.rewrite_usd - episode.spent_usd) / ping_usd, Halt.UNPROFITABLE),
        ((limits.daily_budget_usd - ledger.today(now).spent_usd) / ping_usd, Halt.BUDGET),
    )


def pinging(ledger: Ledger, session_id: str, cache: Cache, now: float, transcript_offset: int | None) -> Ledger:
    """Books a ping before it is sent, so that sessions pinging at once cannot overrun the budget."""
    episode = ledger.episodes.get(session_id) or Episode(cache.expires_at, cache.rewrite_usd, cache.context_tokens)
    episode = replace(
        episode,
        pings=episode.pings + 1,
        spent_usd=episode.spent_usd + cache.ping_usd,
        pinged_at=now,
        reserved_usd=cache.ping_usd,
        halt=None,
        transcript_offset=transcript_offset,
    )
    return _booked(ledger, session_id, episode, now, Day(spent_usd=cache.ping_usd))


def pinged(ledger: Ledger, session_id: str, read_tokens: int | None, cost_usd: float) -> Ledger:
    """Puts the ping's real usage in place of the estimate. `read_tokens` is None if it failed."""
    episode = ledger.episode(session_id)
    if episode.reserved_usd is None:
        return ledger
    warmed, extra_usd = is_hit(read_tokens or 0, episode.context_tokens), cost_usd - episode.reserved_usd
    episode = replace(
        episode,
        warms=episode.warms + warmed,
        spent_usd=episode.spent_usd + extra_usd,
        reserved_usd=None,
        halt=None if warmed else Halt.ERROR if read_tokens is None else Halt.MISS,
    )
    return _booked(ledger, session_id, episode, episode.pinged_at, Day(int(warmed), extra_usd))


def saved(episode: Episode, started_at: float, read_tokens: int) -> bool:
    """Whether real work found the cache warm thanks to the pings: it came after the expiry that they put off."""
    return episode.warms > 0 and started_at > episode.unwarmed_expiry and is_hit(read_tokens, episode.context_tokens)


def returned(ledger: Ledger, session_id: str, started_at: float, read_tokens: int) -> Ledger:
    """Real work ends the episode."""
    episode = ledger.episodes.get(session_id)
    if episode is None:
        return ledger
    saved_usd = episode.rewrite_usd if saved(episode, started_at, read_tokens) else 0
    return _booked(ledger, session_id, None, started_at, Day(saved_usd=saved_usd))


def _booked(ledger: Ledger, session_id: str, episode: Episode | None, at: float, more: Day) -> Ledger:
    day = ledger.today(at)
    day = Day(day.warms + more.warms, day.spent_usd + more.spent_usd, day.saved_usd + more.saved_usd)
    others = {key: one for key, one in ledger.episodes.items() if key != session_id and one.pinged_at > at - 86400}
    days = {**ledger.days, date.fromtimestamp(at).isoformat(): day}
    return Ledger(days, {**others, session_id: episode} if episode else others)
