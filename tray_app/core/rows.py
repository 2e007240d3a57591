"""Works out a session's row from its facts."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from tray_app.core import activity, holding
from tray_app.core.cache_status import CacheStatus, State, cache_status
from tray_app.core.events import Activity, Reason
from tray_app.core.pings import REPLAY, PingEconomics
from tray_app.core.pricing import CEILING_RATES, Prices, Rates
from tray_app.core.projects import Project
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.ttl import is_long
from tray_app.core.view import Look, Row, ViewInputs
from tray_app.core.warming import Candidate

# Seconds left at which amber and red begin.
_SHORT_COLOURS = (149, 59)
_LONG_COLOURS = (600, 120)


def build_row(
    session: Session,
    find_project: Callable[[str | None, str | None], Project],
    stored: ViewInputs,
    settings: Settings,
    prices: Prices,
    now: float,
) -> Row:
    request, process, timer, line = session.request, session.process, session.timer, session.status_line
    clock = cache_status(session, now, settings.assumed_ttl)
    ttl_seconds = clock.ttl_seconds or settings.assumed_ttl
    doing = activity.activity(session, ttl_seconds, now)
    flight_ends_at = activity.flight_ends_at(session, ttl_seconds)
    in_flight = now < flight_ends_at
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

    terms = None if doing is Activity.ENDED else holding.terms_for(session, stored.holds, settings, now)
    mod_late_at = holding.mod_late_at(session, terms, stored.awake_at)
    idle_compaction_at = holding.idle_compaction_at(session, doing)
    obstacle = stored.obstacle or holding.sender_obstacle(session, mod_late_at, now)
    if clock.state is not State.WARM and not in_flight:
        obstacle = StopReason.COLD if clock.state is State.COLD else StopReason.DOUBTFUL
    candidate = Candidate(
        session_id=session.session_id,
        economics=_cache(session, clock, tokens, rates, in_flight),
        worked_at=request.started_at if request else 0,
        busy=in_flight or activity.is_compacting(session),
        obstacle=obstacle,
        summarised_at=None if holding.can_veto(session) else idle_compaction_at,
    )
    hold = holding.hold_status(candidate, terms, stored.ledger, now) if terms else None

    colours = _LONG_COLOURS if is_long(clock.ttl_seconds) else _SHORT_COLOURS
    amber_at, red_at = ((clock.expires_at or 0) - seconds for seconds in colours)
    # Amber and red ask for a reply, and a reply would end the hold.
    is_held = hold is not None and hold.decision.keeps_warm
    if in_flight:
        look = Look.HOT
    elif clock.state is State.COLD:
        look = Look.COLD
    elif clock.expires_at is None:
        look = Look.UNTIMED
    elif now < amber_at or is_held:
        look = Look.HOT if doing is Activity.WORKING else Look.GREEN
    else:
        look = Look.AMBER if now < red_at else Look.RED

    title = session.title.title if session.title else None
    if process and process.named_by_person and not (session.title and session.title.by_person):
        title = process.name
    cleared = doing is Activity.ENDED and session.exit is not None and session.exit.cleared
    instants = (flight_ends_at, amber_at, red_at, clock.expires_at or 0, leaves_at, active_at + ttl_seconds)
    hold_instants = (hold.changes_at, mod_late_at) if hold else ()
    return Row(
        session_id=session.session_id,
        project=project,
        cwd=cwd,
        title=title,
        name=process.name if process else None,
        pid=(timer and timer.pid) or (process.pid if process else None),
        cache=clock,
        activity=doing,
        look=look,
        in_flight=in_flight,
        mid_turn=activity.is_mid_turn(session),
        headless=activity.is_headless(session),
        muted=bool(stored.mutes.covering(project)),
        listed=(in_flight or now < leaves_at) and not cleared,
        tokens_at_risk=tokens,
        cost_at_risk_usd=rates.rewrite_usd(tokens, ttl_seconds) if rates and tokens else None,
        candidate=candidate,
        hold=hold,
        idle_compaction_at=idle_compaction_at,
        active_at=active_at,
        last_reply_at=activity.turn_finished_at(session),
        turn_ended_at=session.finished_at,
        ttl_dropped_at=session.ttl_dropped_at,
        changes_at=min((at for at in (*instants, *hold_instants) if at > now), default=math.inf),
    )


def _cache(
    session: Session, clock: CacheStatus, at_risk: int | None, rates: Rates | None, in_flight: bool
) -> PingEconomics | None:
    """What a ping would renew. A request that is in flight is taken to renew it first."""
    request = session.request
    if not (request and at_risk and clock.expires_at and clock.ttl_seconds and clock.context_tokens):
        return None
    cache = PingEconomics(
        expires_at=session.sent_at + clock.ttl_seconds if in_flight else clock.expires_at,
        ttl_seconds=clock.ttl_seconds,
        context_tokens=clock.context_tokens,
        tokens_at_risk=at_risk,
        rates=rates or CEILING_RATES,
        uncached_tokens=request.output_tokens,
    )
    proxy = holding.running_proxy(session)
    if proxy is None:
        return cache
    return replace(
        cache,
        kind=REPLAY,
        uncached_tokens=0,
        chosen_pause_seconds=proxy.pause_seconds(has_pinged=bool(session.refreshes)),
        chosen_interval_seconds=proxy.interval_seconds,
    )
