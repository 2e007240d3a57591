"""What the record keeps of one request: its usage, and what the requests around it showed.

An entry stands alone, and holds no price and no local day, so it stays true when those change.

Entries are stored for good, by the position of each field. Add a field only at the end, and with a default.
The same goes for `Request`.
"""

from enum import StrEnum

from msgspec import Struct

from tray_app.audit.summary import WaitingOn
from tray_app.core.events import Origin, Request
from tray_app.core.misses import Cause


class _Stored(Struct, array_like=True, omit_defaults=True, gc=False):
    """A part of an entry."""


class Missed(_Stored):
    """How a request came to write the cache again."""

    cause: Cause
    waiting_on: WaitingOn
    pause_seconds: float
    ttl_seconds: int
    tokens: int
    is_avoidable: bool  # it expired, and would still have been of use if it had lasted
    is_between_turns: bool  # of a main thread
    fresh_start_tokens: int | None  # what a new session would have written, if one would have done as well


class Pause(_Stored):
    """A main thread's return after a pause."""

    seconds: float
    ttl_seconds: int
    hit: bool
    forecast_hit: bool
    waiting_on: WaitingOn = WaitingOn.PERSON


class Arrival(StrEnum):
    """How a wake found the cache."""

    WARM = "warm"
    COLD = "cold"
    UNKNOWN = "unknown"


class Wake(_Stored):
    """A turn that no person opened. Only its first request has an `arrival`."""

    origin: Origin
    sender: str
    arrival: Arrival | None = None
    could_join_the_last: bool = False  # it came so soon after its sender's last that the two could have been one


class Entry(_Stored):
    """One request."""

    request: Request
    subagent: bool
    previous_tokens: int | None = None  # the size of the request before it, against which it was judged
    opens_turn: bool = False
    wake: Wake | None = None
    pause: Pause | None = None
    missed: Missed | None = None
    is_call: bool = False  # a mod or the client made it, outside the conversation
    plugin: str | None = None  # the mod
