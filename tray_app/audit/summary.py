"""What the audit finds in one transcript. Summaries add up, so each is worked out once and stored."""

from typing import Self

from msgspec import Struct
from msgspec.structs import astuple

from tray_app.core.events import Origin

PAUSE_SECONDS = 60
# Upper edges of the pause chart's bars.
PAUSE_EDGES = (300, 600, 1800, 3600, 7200, 6 * 3600, float("inf"))


class _Sums(Struct, array_like=True, gc=False):
    @classmethod
    def total(cls, parts: "list[Self]") -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(sum, zip(*map(astuple, parts), strict=True)))


class Usage(_Sums):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    cost_usd: float = 0
    unpriced_requests: int = 0
    turns: int = 0


class Wakes(_Sums):
    wakes: int = 0
    warm: int = 0
    cold: int = 0
    unknown_gap: int = 0  # also counted as cold
    requests: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0
    batchable_usd: float = 0
    unpriced_requests: int = 0


class Forecast(_Sums):
    returns: int = 0
    false_warm: int = 0
    false_cold: int = 0


class WhatIf(_Sums):
    """Estimated savings, negative for a loss."""

    main_1h_usd: float = 0
    subagent_1h_usd: float = 0
    hold_usd: float = 0
    holds: int = 0
    fresh_start_usd: float = 0
    fresh_starts: int = 0


class Rewrite(Struct, array_like=True, gc=False):
    at: float
    day: str
    subagent: bool
    cause: str  # "expired", "compacted", or why it missed inside the TTL
    server_reason: str | None
    waiting_on: str
    pause_seconds: float
    ttl_seconds: int
    tokens: int
    cost_usd: float | None  # above the price of a hit


class Summary(Struct, array_like=True, gc=False):
    usage: dict[tuple[str, str, bool], Usage] = {}  # day, model, sub-agent
    wakes: dict[tuple[str, Origin, str], Wakes] = {}  # day, origin, sender
    pauses: dict[tuple[int, int, bool], int] = {}  # TTL, index in PAUSE_EDGES, hit
    rewrites: list[Rewrite] = []
    mod_calls: dict[str, Usage] = {}  # by plugin; they are in `usage` too
    forecast: Forecast | None = None
    what_if: WhatIf | None = None
