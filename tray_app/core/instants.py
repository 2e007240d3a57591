"""Compares instants, which are Unix seconds, or None for something that never happened.

Stored files write "never" as 0, so 0 means the same here.
"""

import math
from collections.abc import Iterable


def is_after(one: float | None, other: float | None) -> bool:
    """What happened is after what never did, and what never happened is after nothing."""
    return (one or 0) > (other or 0)


def latest(*instants: float | None) -> float | None:
    found = None
    for at in instants:
        if is_after(at, found):
            found = at
    return found


def next_after(now: float, instants: Iterable[float | None]) -> float:
    """The first of them that is still to come, or infinity."""
    to_come = [at for at in instants if at is not None and at > now]
    return min(to_come, default=math.inf)
