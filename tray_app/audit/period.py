"""Stretches of time, and local days."""

import math
from datetime import date, datetime, time, timedelta
from typing import Self

from msgspec import Struct

# Outside these a day is a mistake, and some systems cannot give its midnight.
BELIEVABLE_YEARS = range(1971, 2200)
_USUAL_DAYS = 30


class Period(Struct, frozen=True):
    """From `since` up to, but not including, `until`. An open end is infinite."""

    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def of_day(cls, day: str) -> Self:
        """The local day with this ISO date."""
        start = date.fromisoformat(day)
        return cls(midnight(start), midnight(start + timedelta(days=1)))

    def includes(self, at: float) -> bool:
        return self.since <= at < self.until

    def reaches_into(self, day: str) -> bool:
        """Whether any of the local day with this ISO date is in the period."""
        if math.isfinite(self.since) and day < day_of(self.since):
            return False
        return math.isinf(self.until) or day <= day_of(self.until - 1)

    def before(self, now: float) -> Period | None:
        """The period of the same length that ends where this begins. None if this has no beginning, or is to come."""
        if math.isinf(self.since) or self.since > now:
            return None
        first_day = date.fromtimestamp(self.since)
        end = min(self.until, now)
        if self.since == midnight(first_day) and (self.until > now or end == midnight(date.fromtimestamp(end))):
            # In whole days, which is how the daily log remembers them.
            days = date.fromtimestamp(max(self.since, end - 1)) - first_day + timedelta(days=1)
            earlier_day = first_day - days
            return Period(midnight(earlier_day), self.since) if earlier_day.year in BELIEVABLE_YEARS else None
        start = self.since - (end - self.since)
        return Period(start, self.since) if start >= midnight(date(BELIEVABLE_YEARS.start, 1, 1)) else None


ALL_TIME = Period()


def midnight(day: date) -> float:
    """When the local day begins."""
    return datetime.combine(day, time()).timestamp()


def day_of(at: float) -> str:
    """The ISO date of the local day."""
    return date.fromtimestamp(at).isoformat()


def usual_start(last_day: date) -> float:
    """Where a report begins if nobody says."""
    return midnight(last_day - timedelta(days=_USUAL_DAYS - 1))
