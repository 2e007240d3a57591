"""A subscription's usage limits: how much of each is used, and whether a session has stopped at one."""

from collections.abc import Iterable

from msgspec import Struct

from tray_app.core.activity import has_ended, restarted_at
from tray_app.core.events import LimitReading
from tray_app.core.instants import is_after, latest
from tray_app.core.session import Session

_SAME_RESET_SECONDS = 600  # replies name the end of one window with a little jitter
_CONTINUES_WITHIN_SECONDS = 300  # of the reset


class LimitWait(Struct, frozen=True, gc=False):
    """A session can send nothing until its limit resets."""

    resets_at: float
    continues: bool  # by itself, at the reset

    @property
    def over_at(self) -> float:
        return self.resets_at + (_CONTINUES_WITHIN_SECONDS if self.continues else 0)


def is_at_limit(session: Session) -> bool:
    """Whether its last request was refused for a limit, however long ago."""
    answered_at = session.request.answered_at if session.request else None
    return session.limit is not None and is_after(session.limit.at, answered_at)


def limit_wait(session: Session, now: float) -> LimitWait | None:
    limit = session.limit
    if limit is None or limit.resets_at is None or not is_at_limit(session) or has_ended(session):
        return None
    is_switched_off = session.client_settings is not None and not session.client_settings.continues_after_limit
    was_cancelled = is_after(latest(session.continuation_cancelled_at, restarted_at(session)), limit.at)
    wait = LimitWait(limit.resets_at, continues=not is_switched_off and not was_cancelled)
    has_gone_on = is_after(session.sent_at, limit.resets_at)
    return wait if now < wait.over_at and not has_gone_on else None


def is_subscriber(session: Session) -> bool | None:
    """None if nothing says how the session is paid for."""
    if session.by_subscription is not None:
        return session.by_subscription
    has_limits = session.limit or (session.status_line and session.status_line.limits)
    return True if has_limits else None


def current_readings(readings: Iterable[LimitReading], now: float) -> tuple[LimitReading, ...]:
    """One for each account and window that has not reset.

    Each client repeats the last reading that it got, so the newest may be out of date. Use only rises within
    a window, which makes the highest the truest.
    """
    by_limit: dict[tuple[str, str], list[LimitReading]] = {}
    for reading in readings:
        if now < reading.resets_at:
            by_limit.setdefault((reading.claude_dir, reading.window), []).append(reading)
    return tuple(_highest(by_limit[key]) for key in sorted(by_limit))


def _highest(readings: list[LimitReading]) -> LimitReading:
    last_reset = max(reading.resets_at for reading in readings)
    of_this_window = [one for one in readings if one.resets_at > last_reset - _SAME_RESET_SECONDS]
    return max(of_this_window, key=lambda one: (one.used_percentage, one.read_at))
