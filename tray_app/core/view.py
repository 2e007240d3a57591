"""The one view that every display shows: each session's time, colour and cost."""

import math
from collections.abc import Iterable
from enum import IntEnum, StrEnum, auto

from msgspec import Struct

from tray_app.core.activity import Need
from tray_app.core.cache_status import CacheStatus, State
from tray_app.core.events import Activity, LimitReading
from tray_app.core.holding import Holds, HoldStatus
from tray_app.core.instants import is_after
from tray_app.core.ledger import Day, Ledger
from tray_app.core.limits import LimitWait, current_readings
from tray_app.core.projects import Mutes, Project
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.ttl import is_long
from tray_app.core.warming import Candidate

HISTORY_SECONDS = 24 * 3600


class Look(StrEnum):
    """How a row is drawn: a countdown in one of three colours, or no countdown."""

    GREEN = "green"
    AMBER = "amber"
    RED = "red"
    HOT = "hot"
    COLD = "cold"
    UNTIMED = "untimed"


class ViewInputs(Struct, frozen=True):
    """All that the view depends on besides the sessions and the settings."""

    mutes: Mutes = Mutes()
    holds: Holds = Holds()
    ledger: Ledger = Ledger()
    lost_today_usd: float | None = None
    obstacle: StopReason | None = None  # something that stops the pings of every session
    has_mod: bool = False  # `install --hold` has been run
    awake_at: float | None = None  # the end of the machine's last sleep


class Row(Struct, frozen=True, gc=False):
    """A session as shown. It stays true until `changes_at`; only the time left runs on."""

    session_id: str
    project: Project
    cwd: str | None
    title: str | None
    name: str | None
    branch: str | None  # or else its worktree's name
    pid: int | None
    live_pid: int | None  # of a client that is known to run on this machine
    job_id: str | None  # if it runs in the background
    cache: CacheStatus
    activity: Activity
    need: Need | None
    look: Look
    in_flight: bool
    mid_turn: bool
    headless: bool
    muted_roots: frozenset[str]  # its project's own, or those of folders around it
    dismissed: bool
    listed: bool
    tokens_at_risk: int | None
    cost_at_risk_usd: float | None
    fresh_start_tokens: int
    fresh_start_usd: float | None
    candidate: Candidate  # for keeping warm
    hold: HoldStatus | None
    idle_compaction_at: float | None  # if it is left alone, and no hold prevents it
    summary_at: float | None  # the same, while that is what the countdown runs to
    limit_wait: LimitWait | None
    subscriber: bool | None
    limits: tuple[LimitReading, ...]  # the last that its client has had
    active_at: float | None  # None if it has done nothing yet, and then it is in no view
    last_reply_at: float | None  # None unless that reply finished a turn
    turn_ended_at: float | None  # later than that, after a slow Stop hook
    ttl_dropped_at: float | None
    changes_at: float

    @property
    def muted(self) -> bool:
        return bool(self.muted_roots)

    @property
    def attended(self) -> bool:
        """Whether a person may come back to it."""
        return not self.headless and self.activity is not Activity.ENDED

    @property
    def wanted(self) -> bool:
        """Whether the person means to come back to it."""
        return self.attended and not self.dismissed

    @property
    def audible(self) -> bool:
        """Whether it counts for the icon and the alerts."""
        return self.wanted and not self.muted

    @property
    def urgent(self) -> bool:
        return self.look in (Look.AMBER, Look.RED)

    @property
    def held(self) -> bool:
        return self.hold is not None and self.hold.decision.keeps_warm

    @property
    def held_until(self) -> float | None:
        """As far as the limits let its hold reach. None for a session that is only held for its sub-agents."""
        return self.hold.decision.warm_until if self.hold and self.held else None

    @property
    def counting(self) -> bool:
        return self.look in (Look.GREEN, Look.AMBER, Look.RED)

    @property
    def long_ttl(self) -> bool:
        return is_long(self.cache.ttl_seconds)

    @property
    def deadline(self) -> float | None:
        """What the countdown runs to."""
        return self.summary_at or self.cache.expires_at

    @property
    def needs_nobody(self) -> bool:
        """Whether its countdown asks for no reply: one would end its hold, or be refused."""
        return self.held or self.limit_wait is not None

    @property
    def rewrites_after_limit(self) -> bool:
        """Whether its cache will be gone by the time that its limit resets."""
        if self.limit_wait is None or not self.cache.context_tokens:
            return False
        return self.cache.state is State.COLD or is_after(self.limit_wait.resets_at, self.cache.expires_at)

    def seconds_left(self, now: float) -> float:
        return self._seconds_until(self.deadline, now)

    def seconds_to_expiry(self, now: float) -> float:
        return self._seconds_until(self.cache.expires_at, now)

    def _seconds_until(self, at: float | None, now: float) -> float:
        cache = self.cache
        if cache.state is State.COLD or at is None or cache.ttl_seconds is None or at < now:
            return 0
        return min(at - now, cache.ttl_seconds)  # it is more if the clock was set back

    def whole_seconds(self, now: float) -> int:
        """The one rounding rule: seconds round up, so a warm cache never shows zero, and minutes round down."""
        return math.ceil(self.seconds_left(now))

    @property
    def shows_seconds(self) -> bool:
        return not self.long_ttl or self.look is Look.RED

    def next_tick_at(self, now: float, *, by_second: bool) -> float:
        """When the time shown for this row next changes."""
        if not self.counting or self.deadline is None:
            return math.inf
        shown_seconds = self.whole_seconds(now)
        if not (by_second or self.shows_seconds):
            shown_seconds -= shown_seconds % 60  # only whole minutes are shown
        return self.deadline - (shown_seconds - 1)


class View(Struct, frozen=True):
    """Every session and the day's totals, as all displays show them. It stays true until `changes_at`."""

    rows: tuple[Row, ...]  # soonest expiry first, cold last; hidden ones included
    listed: tuple[Row, ...]
    lead: Row | None  # what an icon or a title shows
    settings: Settings
    snoozed_until: float | None
    ledger: Ledger
    warming_today: Day
    lost_today_usd: float | None
    limits: tuple[LimitReading, ...]
    has_mod: bool
    problems: tuple[str, ...]
    changes_at: float

    @property
    def at_risk(self) -> list[Row]:
        return [row for row in self.listed if row.wanted and row.cache.state is not State.COLD]

    @property
    def holdable(self) -> list[Row]:
        """The sessions that have a cache to lose, or are writing one."""
        return [row for row in self.listed if row.wanted and (row.in_flight or row.cache.state is not State.COLD)]

    @property
    def needing_you(self) -> list[Row]:
        """The sessions that wait for the person or are about to expire, the most pressing first."""
        return by_need(row for row in self.listed if row.audible and (row.need or row.urgent))

    @property
    def most_pressing(self) -> Row | None:
        return next(iter(self.needing_you), self.lead)

    def next_tick_at(self, now: float, *, by_second: bool) -> float:
        """When to draw again: in step with the lead, and for the other rows at most once a second."""
        at = self.lead.next_tick_at(now, by_second=by_second) if self.lead else math.inf
        in_a_second = now + 1
        for row in self.listed:
            if at <= in_a_second:
                break
            row_at = max(row.next_tick_at(now, by_second=by_second), in_a_second)
            at = min(at, row_at)
        return at


def build_view(
    rows: Iterable[Row], stored: ViewInputs, settings: Settings, problems: Iterable[str], now: float
) -> View:
    """Puts the rows in order, and picks the lead."""
    rows = list(rows)
    limits = current_readings((reading for row in rows for reading in row.limits), now)
    active = [row for row in rows if row.active_at]
    ordered = tuple(sorted(active, key=_order))
    listed = tuple(row for row in ordered if row.listed)
    audible = [row for row in listed if row.audible]
    snoozed_until = stored.mutes.snoozed_until if now < stored.mutes.snoozed_until else None
    changes = [row.changes_at for row in ordered] + [reading.resets_at for reading in limits]
    if snoozed_until:
        changes.append(snoozed_until)
    return View(
        rows=ordered,
        listed=listed,
        lead=min(audible, key=_urgency, default=None),  # of equals, the first in order
        settings=settings,
        snoozed_until=snoozed_until,
        ledger=stored.ledger,
        warming_today=stored.ledger.day(now),
        lost_today_usd=stored.lost_today_usd,
        limits=limits,
        has_mod=stored.has_mod,
        problems=tuple(problems),
        changes_at=min(changes, default=math.inf),
    )


def by_need(rows: Iterable[Row]) -> list[Row]:
    """Those that wait for the person come first. Otherwise the order stays."""
    return sorted(rows, key=lambda row: row.need is None)


def _order(row: Row) -> tuple[bool, float, str]:
    """Live caches by their expiry. Then cold ones: those being written again, and the most recently lost."""
    is_cold = row.cache.state is State.COLD
    if not is_cold:
        place = row.deadline or math.inf
    elif row.in_flight:
        place = -math.inf
    else:
        cold_at = row.cache.expires_at or row.active_at or -math.inf
        place = -cold_at
    return is_cold, place, row.session_id


class _Urgency(IntEnum):
    """The lowest leads."""

    RUNNING_OUT = auto()
    LOOKED_AFTER = auto()
    UNTIMED = auto()
    COLD = auto()


def _urgency(row: Row) -> _Urgency:
    if row.look is Look.COLD:
        return _Urgency.COLD
    if row.look is Look.UNTIMED:
        return _Urgency.UNTIMED
    if row.look is Look.HOT or row.needs_nobody:
        return _Urgency.LOOKED_AFTER
    return _Urgency.RUNNING_OUT
