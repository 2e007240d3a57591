"""Turns the timestamps in Claude Code's files into Unix seconds, allowing for a wrong clock."""

from bisect import bisect_left
from datetime import UTC, datetime

from msgspec import Struct

CLOCK_SKEW_SECONDS = 2  # a record dated further ahead than this comes from a wrong clock
UNDATED = 0.0  # the date of a record that has none: it is before every other, so it never moves a countdown
STEP_SECONDS = 0.001  # just enough to put one fact after another
_BEYOND_ANY_CLOCK = 7e9  # the year 2191
_REMEMBERED_DATES = 1024


def seconds(stamp: datetime) -> float:
    """The instant in Unix seconds. A time with no zone is UTC."""
    if stamp.tzinfo is None:
        stamp = stamp.replace(tzinfo=UTC)
    return stamp.timestamp()


class Dating(Struct, array_like=True, gc=False):
    """Dates a transcript's records in turn. One from the future gets the time at which the file was written."""

    latest_at: float = UNDATED
    saw_future: bool = False
    _latest_allowed: float = _BEYOND_ANY_CLOCK
    _written_at: float = UNDATED
    _dates: list[float] = []  # in order

    def set_present(self, now: float, *, file_modified_at: float) -> None:
        self._latest_allowed = now + CLOCK_SKEW_SECONDS
        self._written_at = min(file_modified_at, now)

    def date(self, stamp: datetime) -> float:
        at = stamp.timestamp() if stamp.tzinfo else seconds(stamp)  # spares the usual record a call
        if at > self._latest_allowed:
            self.saw_future = True
            at = max(self._written_at, self.latest_at + STEP_SECONDS)
        if at > self.latest_at:
            self.latest_at = at
            self._dates.append(at)
        return at

    def has_come_before(self, at: float) -> bool:
        """For a date that is out of order: whether an earlier record had the very same. From now on one has."""
        index = bisect_left(self._dates, at)
        if self._dates[index : index + 1] == [at]:
            return True
        self._dates.insert(index, at)
        return False

    def forget_old_dates(self) -> None:
        del self._dates[:-_REMEMBERED_DATES]
