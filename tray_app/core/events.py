"""The facts that sources report about a session. Instants are Unix seconds."""

from enum import StrEnum

from msgspec import Struct


class Activity(StrEnum):
    """What a session is doing."""

    WORKING = "working"
    WAITING = "waiting"
    IDLE = "idle"
    ENDED = "ended"
    UNKNOWN = "unknown"


class WaitingFor(StrEnum):
    """What a session that is waiting cannot go on without."""

    APPROVAL = "approval"
    ANSWER = "answer"


class Reason(StrEnum):
    """Why a cache is not warm."""

    EXPIRED = "expired"
    COMPACTED = "compacted"
    MODEL_CHANGED = "model_changed"
    RESUMED = "resumed"
    EXITED = "exited"
    CLEARED = "cleared"
    SETTINGS_CHANGED = "settings_changed"
    NOT_CACHED = "not_cached"
    CLOCK_SKEW = "clock_skew"
    NO_TTL = "no_ttl"


class Origin(StrEnum):
    """Who opened a turn."""

    PERSON = "person"
    PEER = "peer"
    SCHEDULE = "schedule"
    GOAL = "goal"
    TASK = "task"
    WATCHER = "watcher"
    PREFIX = "prefix"
    CONTINUATION = "continuation"  # the client goes on by itself once a usage limit has reset
    OTHER = "other"


class Fact(Struct, frozen=True, gc=False, tag=True, array_like=True):
    """The base of all events. It is tagged, so that the audit can store events of mixed kinds."""


class Request(Fact, frozen=True):
    """An answered request. It is reported again as each of its content blocks is read.

    If it made several passes, the input counts are of the first, which shows whether it found the cache.
    The audit's record stores it for good, by position: add a field only at the end, and with a default.
    """

    id: str  # the same in every copy of it
    started_at: float
    answered_at: float
    model: str | None
    ttl_seconds: int | None  # None: none recorded
    context_tokens: int
    read_tokens: int = 0
    write_tokens: int = 0
    write_1h_tokens: int = 0  # the part of write_tokens that was written for an hour
    input_tokens: int = 0
    output_tokens: int = 0
    fast: bool = False
    us_only: bool = False
    tools: tuple[str, ...] = ()
    ends_turn: bool = False
    origin: Origin = Origin.PERSON  # of the turn that it is part of
    miss_reason: str | None = None  # the server's own word
    send_recorded: bool = False  # its sending is on record too, which a fork's copy of it lacks
    version: str | None = None  # of the client that sent it
    unlisted_rate: bool = False  # it names a speed, tier or region that we have no price for
    web_searches: int = 0
    passes: tuple[Request, ...] = ()  # if there were several: all that are billed, beginning with the first

    def billed_passes(self) -> tuple[Request, ...]:
        """Each has its own model and counts, and together they are the whole bill."""
        return self.passes or (self,)


class Sent(Fact, frozen=True):
    """A request left, or is about to."""

    at: float


class Opened(Fact, frozen=True):
    """A turn began, and with it a request."""

    at: float
    origin: Origin
    sender: str = ""


class Stopped(Fact, frozen=True):
    """The turn ended: by itself if `finished`, else by a failure or an interrupt."""

    at: float
    finished: bool = False


class Refreshed(Fact, frozen=True):
    """A request with no reply in the transcript read the main prefix: a recap, /btw, a warm."""

    at: float  # its start, or if that is unknown the earliest that it can have been


class Pinged(Fact, frozen=True):
    """A mod, ours or another plugin's, sent the main conversation again. Only its usage shows whether it hit."""

    request: Request


class Compacted(Fact, frozen=True):
    """The conversation was replaced by a summary."""

    at: float


class ModelSwitched(Fact, frozen=True):
    """The next request will go to this model."""

    at: float
    model: str


class FastModeSet(Fact, frozen=True):
    """Fast mode was turned on or off."""

    at: float
    on: bool


class Doubted(Fact, frozen=True):
    """Something happened that usually loses the cache."""

    at: float
    reason: Reason


class Exited(Fact, frozen=True):
    """The client left the session, by /clear if `cleared`."""

    at: float
    cleared: bool = False


class Continued(Fact, frozen=True):
    """The conversation goes on under another session id, as after /background."""

    at: float
    session_id: str


class Relocated(Fact, frozen=True):
    """The session was moved to another project, as by /cd."""

    cwd: str
    at: float = 0  # of the last dated record before it, where those were read


class Billed(Fact, frozen=True):
    """How the session's requests are paid for: by a subscription, or else by an API key."""

    by_subscription: bool


class LimitReached(Fact, frozen=True):
    """A request was refused, because the subscription's usage limit is spent."""

    at: float
    resets_at: float | None


class ContinuationCancelled(Fact, frozen=True):
    """The client will not go on by itself when the limit resets."""

    at: float


class ClientSettings(Fact, frozen=True):
    """What the client will do unasked, by the settings files that apply to the session."""

    compacts_from_tokens: int | None  # its idle compaction; None if that is off
    continues_after_limit: bool


class Titled(Fact, frozen=True):
    """The session was given a title, by the person or by the client."""

    title: str
    by_person: bool


class Located(Fact, frozen=True):
    """Where the session runs, on which git branch, and whether it is a scripted run."""

    cwd: str
    headless: bool
    branch: str | None = None
    version: str | None = None  # of the client


class SharedPrefix(Fact, frozen=True):
    """What a session's first request found cached, and what it had to write."""

    tokens: int  # other sessions keep these warm, so an expiry does not rewrite them
    first_write_tokens: int | None = None


class Proxy(Struct, frozen=True, gc=False):
    """What a running proxy says of itself while it sends a session's pings."""

    idle_seconds: float | None = None
    interval_seconds: float | None = None
    compacts_from_tokens: int | None = None  # the client's idle compaction; None if it is off

    def pause_seconds(self, *, has_pinged: bool) -> float | None:
        return self.interval_seconds if has_pinged else self.idle_seconds


class Timer(Fact, frozen=True):
    """A timer file."""

    at: float
    stopped: bool | None
    project: str | None = None
    cwd: str | None = None
    pid: int | None = None
    alive: bool | None = None  # None: cannot be checked from here
    headless: bool = False
    person_at: float | None = None  # of the last prompt that a person typed
    background_agents: int | None = None
    held_for_agents: bool = False  # hold_for_subagents was on when a turn left them running
    proxy: Proxy | None = None
    compaction_variables: dict[str, str] = {}  # those of the client's environment that govern idle compaction
    had_turn: bool = True  # if not, `at` is only when the file was made


class Mod(Fact, frozen=True):
    """What our mod says of itself."""

    loaded_at: float
    ask_at: float | None = None  # when it will next ask what to do, if the session is held
    failure: str | None = None
    clock_set_back_from: float | None = None  # the time that the clock showed before it was set back
    can_veto: bool = True
    compacts_from_tokens: int | None = None  # the client's idle compaction; None if it is off


class Process(Fact, frozen=True):
    """A session registry entry."""

    pid: int
    alive: bool | None
    started_at: float
    activity: Activity
    activity_at: float
    cwd: str | None = None
    name: str | None = None
    named_by_person: bool = False
    headless: bool = False
    waiting_for: WaitingFor | None = None
    job_id: str | None = None  # of a session that runs in the background
    version: str | None = None
    claude_dir: str | None = None


class LimitReading(Struct, frozen=True, gc=False):
    """How much of one of a subscription's limits was used, as a reply reported it."""

    claude_dir: str
    window: str  # "five_hour" or "seven_day"
    used_percentage: float
    resets_at: float
    read_at: float


class StatusLine(Fact, frozen=True):
    """The client's own view of the session."""

    cwd: str | None
    model: str | None
    context_tokens: int | None
    ttl_seconds: int | None
    expires_at: float | None
    fast: bool = False
    limits: tuple[LimitReading, ...] = ()


Event = (
    Request
    | Sent
    | Opened
    | Stopped
    | Refreshed
    | Pinged
    | Compacted
    | ModelSwitched
    | FastModeSet
    | Doubted
    | Exited
    | Continued
    | Relocated
    | Billed
    | LimitReached
    | ContinuationCancelled
    | ClientSettings
    | Titled
    | Located
    | SharedPrefix
    | Timer
    | Mod
    | Process
    | StatusLine
)
