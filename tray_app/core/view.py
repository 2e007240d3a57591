"""The one view that every display shows: each session's time, colour and cost."""

import math
from collections.abc import Callable, Iterable
from enum import StrEnum

from msgspec import Struct

from tray_app.core import activity
from tray_app.core.events import Activity, Origin, Reason
from tray_app.core.expiry import Clock, State, read_clock
from tray_app.core.pricing import Prices, Rates
from tray_app.core.projects import Mutes, Project
from tray_app.core.session import Session
from tray_app.core.settings import Settings

HISTORY_SECONDS = 24 * 3600
# Seconds left at which amber and red begin.
_SHORT_COLOURS = (149, 59)
_LONG_COLOURS = (600, 120)


class Look(StrEnum):
    GREEN = "green"
    AMBER = "amber"
    RED = "red"
    HOT = "hot"
    COLD = "cold"
    UNTIMED = "untimed"


class Row(Struct, frozen=True, gc=False):
    """A session as shown. It stays true until `changes_at`; only the time left runs on."""

    session_id: str
    project: Project
    cwd: str | None
    title: str | None
    name: str | None
    pid: int | None
    clock: Clock
    activity: Activity
    look: Look
    in_flight: bool
    headless: bool
    muted: bool
    listed: bool
    tokens_at_risk: int | None
    cost_at_risk_usd: float | None
    rates: Rates | None
    active_at: float
    finished_at: float
    origin: Origin
    ttl_dropped_at: float
    changes_at: float

    @property
    def attended(self) -> bool:
        return not self.headless and self.activity is not Activity.ENDED

    @property
    def counting(self) -> bool:
        return self.look in (Look.GREEN, Look.AMBER, Look.RED)

    @property
    def long_ttl(self) -> bool:
        return _is_long(self.clock)

    def seconds_left(self, now: float) -> float:
        clock = self.clock
        if clock.expires_at is None or clock.ttl_seconds is None or clock.state is State.COLD:
            return 0
        return min(max(clock.expires_at - now, 0), clock.ttl_seconds)

    def whole_seconds(self, now: float) -> int:
        """The one rounding rule: seconds round up, so a warm cache never shows zero, and minutes round down."""
        return math.ceil(self.seconds_left(now))

    @property
    def shows_seconds(self) -> bool:
        return not self.long_ttl or self.look is Look.RED

    def next_tick_at(self, now: float, *, by_second: bool) -> float:
        """When the time shown for this row next changes."""
        if not self.counting or self.clock.expires_at is None:
            return math.inf
        whole = self.whole_seconds(now)
        shown_next = whole - 1 if by_second or self.shows_seconds else whole // 60 * 60 - 1
        return self.clock.expires_at - shown_next


class View(Struct, frozen=True):
    rows: tuple[Row, ...]  # soonest expiry first, cold last; hidden ones included
    listed: tuple[Row, ...]
    lead: Row | None  # what an icon or a title shows
    settings: Settings
    snoozed_until: float | None
    problems: tuple[str, ...]
    changes_at: float

    @property
    def at_risk(self) -> list[Row]:
        return [row for row in self.listed if row.attended and row.clock.state is not State.COLD]

    def next_tick_at(self, now: float, *, by_second: bool) -> float:
        """When to draw again: in step with the lead, and for the other rows at most once a second."""
        lead_at = self.lead.next_tick_at(now, by_second=by_second) if self.lead else math.inf
        if lead_at <= now + 1:
            return lead_at
        soonest = min((row.next_tick_at(now, by_second=by_second) for row in self.listed), default=math.inf)
        return min(lead_at, max(soonest, now + 1))


def build_row(
    session: Session,
    find_project: Callable[[str | None, str | None], Project],
    mutes: Mutes,
    settings: Settings,
    prices: Prices,
    now: float,
) -> Row:
    request, process, timer, line = session.request, session.process, session.timer, session.status_line
    clock = read_clock(session, now, settings.assumed_ttl)
    ttl_seconds = clock.ttl_seconds or settings.assumed_ttl
    doing = activity.activity(session, ttl_seconds, now)
    flight_ends_at = activity.flight_ends_at(session, ttl_seconds)
    in_flight = now < flight_ends_at
    amber_at, red_at = ((clock.expires_at or 0) - s for s in (_LONG_COLOURS if _is_long(clock) else _SHORT_COLOURS))
    if in_flight:
        look = Look.HOT
    elif clock.state is State.COLD:
        look = Look.COLD
    elif clock.expires_at is None:
        look = Look.UNTIMED
    elif now < amber_at:
        look = Look.HOT if doing is Activity.WORKING else Look.GREEN
    else:
        look = Look.AMBER if now < red_at else Look.RED

    active_at = max(session.sent_at, request.answered_at if request else 0, timer.at if timer else 0)
    active_at = max(active_at, (clock.expires_at or 0) - ttl_seconds)
    leaves_at = (clock.expires_at or active_at) + settings.cold_ttl
    cwd = next((source.cwd for source in (session.location, process, timer, line) if source and source.cwd), None)
    project = find_project(cwd, timer.project if timer and not session.location else None)

    tokens, rates = clock.context_tokens, None
    if tokens and clock.ttl_seconds:
        fast = request.fast if request else bool(line and line.fast)
        rates = prices.rates(clock.model, now, tokens, fast, bool(request and request.us_only))
        if session.shared_prefix_tokens < tokens and clock.reason is not Reason.MODEL_CHANGED:
            tokens -= session.shared_prefix_tokens

    title = session.title.title if session.title else None
    if process and process.named_by_person and not (session.title and session.title.by_person):
        title = process.name
    cleared = doing is Activity.ENDED and session.exit is not None and session.exit.cleared
    instants = (flight_ends_at, amber_at, red_at, clock.expires_at or 0, leaves_at, active_at + ttl_seconds)
    return Row(
        session_id=session.session_id,
        project=project,
        cwd=cwd,
        title=title,
        name=process.name if process else None,
        pid=(timer and timer.pid) or (process.pid if process else None),
        clock=clock,
        activity=doing,
        look=look,
        in_flight=in_flight,
        headless=activity.is_headless(session),
        muted=bool(mutes.covering(project)),
        listed=(in_flight or now < leaves_at) and not cleared,
        tokens_at_risk=tokens,
        cost_at_risk_usd=rates.rewrite_usd(tokens, ttl_seconds) if rates and tokens else None,
        rates=rates,
        active_at=active_at,
        finished_at=activity.turn_finished_at(session),
        origin=request.origin if request else Origin.PERSON,
        ttl_dropped_at=session.ttl_dropped_at,
        changes_at=min((at for at in instants if at > now), default=math.inf),
    )


def build_view(rows: Iterable[Row], mutes: Mutes, settings: Settings, problems: Iterable[str], now: float) -> View:
    ordered = tuple(sorted((row for row in rows if row.active_at), key=_order))
    listed = tuple(row for row in ordered if row.listed)
    audible = [row for row in listed if row.attended and not row.muted]
    snoozed_until = mutes.snoozed_until if now < mutes.snoozed_until else None
    return View(
        rows=ordered,
        listed=listed,
        lead=min(audible, key=_urgency, default=None),
        settings=settings,
        snoozed_until=snoozed_until,
        problems=tuple(problems),
        changes_at=min((snoozed_until or math.inf, *(row.changes_at for row in ordered))),
    )


def _is_long(clock: Clock) -> bool:
    return (clock.ttl_seconds or 0) > _LONG_COLOURS[0]


def _order(row: Row) -> tuple[bool, float, str]:
    if row.clock.state is State.COLD:
        return True, -math.inf if row.in_flight else -(row.clock.expires_at or row.active_at), row.session_id
    return False, row.clock.expires_at or math.inf, row.session_id


def _urgency(row: Row) -> int:
    return {Look.HOT: 1, Look.UNTIMED: 2, Look.COLD: 3}.get(row.look, 0)
