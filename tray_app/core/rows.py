"""Works out a session's row from its facts."""

import math
from collections.abc import Callable

from tray_app.core import activity
from tray_app.core.events import Activity, Origin, Reason, is_long
from tray_app.core.expiry import State, read_clock
from tray_app.core.holding import hold_limits, holding, limits_for
from tray_app.core.pricing import CEILING_RATES, Prices
from tray_app.core.projects import Project
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.view import Look, Row, Stored
from tray_app.core.warming import Cache, reach

# Seconds left at which amber and red begin.
_SHORT_COLOURS = (149, 59)
_LONG_COLOURS = (600, 120)


def build_row(
    session: Session,
    find_project: Callable[[str | None, str | None], Project],
    stored: Stored,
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
    colours = _LONG_COLOURS if is_long(clock.ttl_seconds) else _SHORT_COLOURS
    amber_at, red_at = ((clock.expires_at or 0) - seconds for seconds in colours)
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

    cache = hold = None
    if tokens and clock.expires_at and clock.context_tokens:
        cache = Cache(clock.expires_at, ttl_seconds, clock.context_tokens, tokens, rates or CEILING_RATES)
    holdable_until = 0.0
    if cache and clock.state is State.WARM and timer and (timer.has_waiter or timer.has_proxy):
        holdable_until = reach(cache, stored.ledger, session.session_id, hold_limits(settings), now)[0]
        holdable_until = cache.expires_at if stored.obstacle else holdable_until
    if doing is not Activity.ENDED and (limits := limits_for(session.session_id, session, stored.holds, settings, now)):
        warm = cache if clock.state is State.WARM else None
        hold = holding(session, limits, warm, in_flight, doing, stored.ledger, stored.obstacle, stored.awake_at, now)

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
        mid_turn=activity.is_mid_turn(session),
        headless=activity.is_headless(session),
        muted=bool(stored.mutes.covering(project)),
        listed=(in_flight or now < leaves_at) and not cleared,
        tokens_at_risk=tokens,
        cost_at_risk_usd=rates.rewrite_usd(tokens, ttl_seconds) if rates and tokens else None,
        cache=cache,
        holding=hold,
        holdable_until=holdable_until,
        active_at=active_at,
        finished_at=activity.turn_finished_at(session),
        handed_back_at=session.finished_at,
        origin=request.origin if request else Origin.PERSON,
        ttl_dropped_at=session.ttl_dropped_at,
        changes_at=min((at for at in (*instants, hold.changes_at if hold else 0) if at > now), default=math.inf),
    )
