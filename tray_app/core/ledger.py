"""What warming has cost and saved, as it is stored in warming.json.

A ping is booked at its worst case before it is sent (`reserve`), and corrected when its usage comes
back (`settle`). So a sender that is killed in between leaves the day overstated, never understated.
"""

from datetime import date
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.cache_status import is_hit
from tray_app.core.instants import is_after
from tray_app.core.stops import StopReason

_KEPT_SECONDS = 24 * 3600
_FIRST_RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 60
_USD_DECIMALS = 9

_FIRST_ERROR_STATUS = 400
_FIRST_SERVER_ERROR_STATUS = 500
_RATE_LIMITED_STATUS = 429
_GATEWAY_STATUSES = (408, 502, 504)


class Day(Struct, frozen=True):
    """What warming cost and saved on one local date."""

    warms: int = 0
    spent_usd: float = 0  # with the worst case of each ping that has not been settled
    saved_usd: float = 0

    @property
    def net_usd(self) -> float:
        return self.saved_usd - self.spent_usd


class Episode(Struct, frozen=True, omit_defaults=True):
    """One session's pings between two pieces of real work."""

    unwarmed_expiry: float = 0  # when the cache would have ended with no pings
    rewrite_usd: float = 0
    context_tokens: int = 0
    pings: int = 0
    warms: int = 0  # the pings that hit
    spent_usd: float = 0
    pinged_at: float = 0
    halt: StopReason | None = None  # what the last ping showed
    refusals: int = 0  # in a row
    retry_at: float = 0


class Reservation(Struct, frozen=True):
    """A ping whose usage has not come back."""

    session_id: str
    at: float
    worst_usd: float
    answer_by: float  # after this, nobody waits for its money to come free


class Claim(Struct, frozen=True):
    """What a session that is being kept warm still needs of the budget. The others plan around it."""

    since: float | None  # of its hold; None if it is only kept warm for its sub-agents
    due_at: float
    lapses_at: float
    likely_usd: float  # all its pings to come
    worst_usd: float  # one ping that misses


class Ledger(Struct, frozen=True):
    """All of warming.json. It writes an instant that never came as 0."""

    days: dict[str, Day] = {}
    episodes: dict[str, Episode] = {}  # by session id
    reservations: dict[str, Reservation] = {}  # by ping id
    claims: dict[str, Claim] = {}  # by session id

    def day(self, at: float) -> Day:
        return self.days.get(_date(at), Day())

    def episode(self, session_id: str, worked_at: float | None) -> Episode | None:
        """The session's episode, unless real work has come since its last ping."""
        episode = self.episodes.get(session_id)
        if episode is None or is_after(worked_at, episode.pinged_at):
            return None
        return episode

    def in_flight(self, now: float) -> dict[str, Reservation]:
        return {ping_id: ping for ping_id, ping in self.reservations.items() if now < ping.answer_by}


class Result(Enum):
    """How a ping ended."""

    HIT = auto()
    MISS = auto()
    UNSENT = auto()
    BUSY = auto()  # refused for now, as by a rate limit or an overload
    REFUSED = auto()
    UNKNOWN = auto()  # it may have reached the server, and no usage came back


class Outcome(Struct, frozen=True):
    """What became of a ping."""

    result: Result
    cost_usd: float = 0
    retry_at: float | None = None  # if the server named a time


def result_of_error(status: int | None) -> Result:
    """What an HTTP status says of a ping that brought no usage back.

    An error from the API itself is free. A gateway's time-out does not say what the API did.
    """
    if status is None or status < _FIRST_ERROR_STATUS or status in _GATEWAY_STATUSES:
        return Result.UNKNOWN
    if status == _RATE_LIMITED_STATUS or status >= _FIRST_SERVER_ERROR_STATUS:
        return Result.BUSY
    return Result.REFUSED


def reserve(ledger: Ledger, ping_id: str, ping: Reservation, episode: Episode) -> Ledger:
    """Books the worst case, and a failure, until `settle` says otherwise."""
    episode = replace(
        episode,
        pings=episode.pings + 1,
        spent_usd=episode.spent_usd + ping.worst_usd,
        pinged_at=ping.at,
        halt=StopReason.ERROR,
    )
    oldest = ping.at - _KEPT_SECONDS
    episodes = {key: one for key, one in ledger.episodes.items() if one.pinged_at > oldest}
    reservations = {key: one for key, one in ledger.reservations.items() if one.at > oldest}
    return replace(
        ledger,
        days=_added(ledger, ping.at, Day(spent_usd=ping.worst_usd)),
        episodes=episodes | {ping.session_id: episode},
        reservations=reservations | {ping_id: ping},
    )


def settle(ledger: Ledger, ping_id: str, outcome: Outcome) -> Ledger:
    """Puts what the ping really cost in place of its worst case, on the day on which it was booked."""
    ping = ledger.reservations.get(ping_id)
    if ping is None:
        return ledger
    cost_usd = ping.worst_usd if outcome.result is Result.UNKNOWN else outcome.cost_usd
    warms = 1 if outcome.result is Result.HIT else 0
    change = Day(warms=warms, spent_usd=cost_usd - ping.worst_usd)
    episodes = dict(ledger.episodes)
    episode = episodes.get(ping.session_id)
    if episode and episode.pinged_at == ping.at:
        episode = replace(episode, warms=episode.warms + change.warms, spent_usd=episode.spent_usd + change.spent_usd)
        episodes[ping.session_id] = _after(episode, outcome)
    return replace(
        ledger,
        days=_added(ledger, ping.at, change),
        episodes=episodes,
        reservations={key: one for key, one in ledger.reservations.items() if key != ping_id},
    )


def _after(episode: Episode, outcome: Outcome) -> Episode:
    match outcome.result:
        case Result.HIT:
            return replace(episode, halt=None, refusals=0, retry_at=0)
        case Result.MISS:
            return replace(episode, halt=StopReason.MISS)
        case Result.UNSENT:
            return replace(episode, halt=None, pings=episode.pings - 1)
        case Result.BUSY:
            return _to_be_retried(episode, outcome.retry_at)
    return replace(episode, halt=StopReason.ERROR, refusals=0)


def _to_be_retried(episode: Episode, asked_for_at: float | None) -> Episode:
    """The wait doubles with each refusal, and is never shorter than the server asked for."""
    backoff_seconds = min(_FIRST_RETRY_SECONDS * 2**episode.refusals, _LONGEST_RETRY_SECONDS)
    retry_at = episode.pinged_at + backoff_seconds
    if asked_for_at:
        retry_at = max(retry_at, asked_for_at)
    return replace(episode, halt=None, pings=episode.pings - 1, refusals=episode.refusals + 1, retry_at=retry_at)


def avoided_rewrite(episode: Episode, started_at: float, read_tokens: int) -> bool:
    """Whether real work found the cache warm thanks to the pings: it came after the expiry that they put off."""
    return episode.warms > 0 and started_at > episode.unwarmed_expiry and is_hit(read_tokens, episode.context_tokens)


def close_episode(ledger: Ledger, session_id: str, started_at: float, read_tokens: int) -> Ledger:
    """Ends the episode with the first real request after it, and books what that saved."""
    episodes = dict(ledger.episodes)
    episode = episodes.pop(session_id, None)
    if episode and avoided_rewrite(episode, started_at, read_tokens):
        ledger = replace(ledger, days=_added(ledger, started_at, Day(saved_usd=episode.rewrite_usd)))
    return replace(ledger, episodes=episodes)


def with_claim(ledger: Ledger, session_id: str, claim: Claim | None, now: float) -> Ledger:
    """Replaces or withdraws the session's claim, and drops those that have lapsed."""
    claims = {key: one for key, one in ledger.claims.items() if key != session_id and now < one.lapses_at}
    if claim:
        claims[session_id] = claim
    return replace(ledger, claims=claims)


def _added(ledger: Ledger, at: float, more: Day) -> dict[str, Day]:
    day = ledger.day(at)
    total = Day(
        warms=day.warms + more.warms,
        # Rounded, so that booking a sum and releasing it again leaves exactly nothing.
        spent_usd=round(day.spent_usd + more.spent_usd, _USD_DECIMALS),
        saved_usd=day.saved_usd + more.saved_usd,
    )
    return ledger.days | {_date(at): total}


def _date(at: float) -> str:
    return date.fromtimestamp(at).isoformat()
