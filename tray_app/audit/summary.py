"""What the audit finds in one transcript. Summaries add up, so each is worked out once and stored."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import Self

from msgspec import Struct, field
from msgspec.structs import astuple

from tray_app.core.events import Origin
from tray_app.core.misses import Cause

# A shorter gap between two requests is not counted as a pause.
PAUSE_SECONDS = 60
# Upper edges of the pause chart's bars, in seconds.
PAUSE_EDGES = (300, 600, 1800, 3600, 7200, 6 * 3600, math.inf)


class _Sums(Struct, array_like=True, gc=False):
    """Figures that add up field by field."""

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        values_by_field = zip(*map(astuple, parts), strict=True)
        return cls(*map(sum, values_by_field))


class Usage(_Sums):
    """What some requests used. The cost is of those that have a price."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    cost_usd: float = 0
    unpriced_requests: int = 0
    turns: int = 0
    context_tokens: int = 0  # of each request once, however many passes it made


class Wakes(_Sums):
    """Turns that no person opened, with all their requests."""

    wakes: int = 0
    warm: int = 0
    cold: int = 0
    unknown_gap: int = 0  # also counted as cold
    requests: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0
    batchable_usd: float = 0  # what fewer, larger wakes would have saved
    unpriced_requests: int = 0


class Forecast(_Sums):
    """How the live clock would have done on the returns after a pause."""

    returns: int = 0
    false_warm: int = 0
    false_cold: int = 0


class WhatIf(_Sums):
    """Estimated savings, negative for a loss."""

    main_1h_usd: float = 0
    subagent_1h_usd: float = 0
    fresh_start_usd: float = 0
    fresh_starts: int = 0


class WaitingOn(StrEnum):
    """What a session was waiting for during a pause."""

    PERSON = "you"
    PERSON_AFTER_INTERRUPT = "you, after an interrupt"
    ANSWER = "a question or plan approval"
    SUBAGENT = "a sub-agent"
    TOOL = "a tool or permission"
    TASK = "a background task"
    WAKE = "a wake"
    LIMIT = "a usage limit"


class Hold(Struct, array_like=True, gc=False):
    """What it would have taken to keep a cache warm through a pause."""

    pings: int
    cost_usd: float


class Rewrite(Struct, array_like=True, gc=False):
    """A request that missed the cache, and so wrote it again."""

    at: float
    day: str
    model: str
    subagent: bool
    cause: Cause
    server_reason: str | None
    waiting_on: WaitingOn
    pause_seconds: float
    ttl_seconds: int
    tokens: int
    cost_usd: float | None  # above the price of a hit
    hold: Hold | None = None  # if one could have prevented it

    @property
    def is_loss(self) -> bool:
        """After a compaction there is a new conversation to write, so nothing was lost."""
        return self.cause is not Cause.COMPACTED


class UsageKey(Struct, frozen=True, array_like=True, gc=False):
    """What a summary keeps usage apart by."""

    day: str
    model: str
    subagent: bool


class WakeKey(Struct, frozen=True, array_like=True, gc=False):
    """What a summary keeps wakes apart by."""

    day: str
    origin: Origin
    sender: str


class PauseKey(Struct, frozen=True, array_like=True, gc=False):
    """What a summary counts pauses by."""

    ttl_seconds: int
    bar: int  # an index in PAUSE_EDGES
    hit: bool


class Summary(Struct, array_like=True, gc=False):
    """The findings in one transcript, or in the part of it that is inside a period."""

    usage: dict[UsageKey, Usage] = {}
    wakes: dict[WakeKey, Wakes] = {}
    pauses: dict[PauseKey, int] = {}
    rewrites: list[Rewrite] = []
    mod_calls: dict[str, Usage] = {}  # by plugin; they are in `usage` too
    forecast: Forecast = field(default_factory=Forecast)
    what_if: WhatIf = field(default_factory=WhatIf)
