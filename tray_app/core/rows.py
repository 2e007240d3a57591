"""Works out a session's row from its facts."""

from collections.abc import Callable

from msgspec import Struct

from tray_app.core import activity, holding
from tray_app.core.cache_status import CacheStatus, State, cache_status
from tray_app.core.events import Activity
from tray_app.core.holding import HoldStatus
from tray_app.core.instants import is_after, latest, next_after
from tray_app.core.pricing import Prices
from tray_app.core.projects import Mutes, Project
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.stake import Stake, ping_economics, stake_of
from tray_app.core.stops import StopReason
from tray_app.core.ttl import is_long
from tray_app.core.view import Look, Row, ViewInputs
from tray_app.core.warming import Candidate

# Seconds left at which each colour begins.
_SHORT_AMBER_SECONDS = 149
_SHORT_RED_SECONDS = 59
_LONG_AMBER_SECONDS = 600
_LONG_RED_SECONDS = 120


class _Standing(Struct, frozen=True, gc=False):
    """How a session stands now, before money and holds come into it."""

    cache: CacheStatus
    doing: Activity
    need: activity.Need | None
    in_flight: bool
    active_at: float | None
    listed: bool
    changes_at: float


class _Keeping(Struct, frozen=True, gc=False):
    """How a session stands toward being kept warm."""

    candidate: Candidate
    hold: HoldStatus | None
    idle_compaction_at: float | None
    changes_at: float | None


def build_row(
    session: Session,
    find_project: Callable[[str | None, str | None], Project],
    stored: ViewInputs,
    settings: Settings,
    prices: Prices,
    *,
    now: float,
) -> Row:
    """All that is shown of one session. `find_project` takes its folder and a name to fall back on."""
    standing = _standing(session, settings, now)
    stake = stake_of(session, standing.cache, prices, now)
    keeping = _keeping(session, standing, stake, stored=stored, settings=settings, now=now)
    cwd = _cwd(session)
    project = find_project(cwd, _project_name(session))
    changes = (standing.changes_at, keeping.changes_at, _amber_at(standing.cache), _red_at(standing.cache))
    return Row(
        session_id=session.session_id,
        project=project,
        cwd=cwd,
        title=_title(session),
        name=session.process.name if session.process else None,
        branch=_branch(session, project),
        pid=_pid(session),
        live_pid=None if standing.doing is Activity.ENDED else _live_pid(session),
        job_id=session.process.job_id if session.process and standing.doing is not Activity.ENDED else None,
        cache=standing.cache,
        activity=standing.doing,
        need=standing.need,
        look=_look(standing, keeping.hold, now),
        in_flight=standing.in_flight,
        mid_turn=activity.is_mid_turn(session),
        headless=activity.is_headless(session),
        muted=bool(stored.mutes.covering(project)),
        dismissed=_is_dismissed(session, stored.mutes),
        listed=standing.listed,
        tokens_at_risk=stake.tokens,
        cost_at_risk_usd=stake.cost_usd,
        fresh_start_usd=stake.fresh_start_usd,
        candidate=keeping.candidate,
        hold=keeping.hold,
        idle_compaction_at=keeping.idle_compaction_at,
        active_at=standing.active_at,
        last_reply_at=activity.turn_finished_at(session),
        turn_ended_at=session.finished_at,
        ttl_dropped_at=session.ttl_dropped_at,
        changes_at=next_after(now, changes),
    )


def _standing(session: Session, settings: Settings, now: float) -> _Standing:
    cache = cache_status(session, now, settings.assumed_ttl)
    ttl_seconds = cache.ttl_seconds or settings.assumed_ttl
    doing = activity.activity(session, ttl_seconds, now)
    flight_ends_at = activity.flight_ends_at(session, ttl_seconds)
    in_flight = is_after(flight_ends_at, now)

    active_at = _active_at(session, cache, ttl_seconds)
    # A prompt that has had no answer for a whole TTL no longer counts as work.
    work_lapses_at = active_at + ttl_seconds if active_at else None
    cold_at = cache.expires_at or active_at
    leaves_list_at = cold_at + settings.cold_ttl if cold_at else None
    was_cleared = doing is Activity.ENDED and session.exit is not None and session.exit.cleared
    is_recent = in_flight or is_after(leaves_list_at, now)
    need = activity.need(session, doing)
    # It stays for as long as it waits. But only a live process shows that it still does.
    is_stuck = need is not None and _live_pid(session) is not None
    return _Standing(
        cache=cache,
        doing=doing,
        need=need,
        in_flight=in_flight,
        active_at=active_at,
        listed=(is_recent or is_stuck) and not was_cleared,
        changes_at=next_after(now, (flight_ends_at, cache.expires_at, work_lapses_at, leaves_list_at)),
    )


def _active_at(session: Session, cache: CacheStatus, ttl_seconds: int) -> float | None:
    answered_at = session.request.answered_at if session.request else None
    hook_ran_at = session.timer.at if session.timer and session.timer.had_turn else None
    renewed_at = cache.expires_at - ttl_seconds if cache.expires_at else None
    return latest(session.sent_at, answered_at, hook_ran_at, renewed_at)


def _keeping(
    session: Session, standing: _Standing, stake: Stake, *, stored: ViewInputs, settings: Settings, now: float
) -> _Keeping:
    terms = None
    if standing.doing is not Activity.ENDED:
        terms = holding.terms_for(session, stored.holds, settings, now)
    mod_late_at = holding.mod_late_at(session, terms, stored.awake_at)
    idle_compaction_at = holding.idle_compaction_at(session, standing.doing)
    candidate = Candidate(
        session_id=session.session_id,
        economics=ping_economics(session, standing.cache, stake, in_flight=standing.in_flight),
        worked_at=session.request.started_at if session.request else None,
        busy=standing.in_flight or activity.is_compacting(session),
        obstacle=_cache_obstacle(standing) or stored.obstacle or holding.sender_obstacle(session, mod_late_at, now),
        summarised_at=None if holding.can_veto(session) else idle_compaction_at,
    )
    hold = holding.hold_status(candidate, terms, stored.ledger, now) if terms else None
    changes_at = next_after(now, (hold.changes_at, mod_late_at)) if hold else None
    return _Keeping(candidate, hold, idle_compaction_at, changes_at)


def _cache_obstacle(standing: _Standing) -> StopReason | None:
    if standing.in_flight or standing.cache.state is State.WARM:
        return None
    return StopReason.COLD if standing.cache.state is State.COLD else StopReason.DOUBTFUL


def _look(standing: _Standing, hold: HoldStatus | None, now: float) -> Look:
    cache = standing.cache
    if standing.in_flight:
        return Look.HOT
    if cache.state is State.COLD:
        return Look.COLD
    if cache.expires_at is None:
        return Look.UNTIMED
    # Amber and red ask for a reply, and a reply would end the hold.
    is_held = hold is not None and hold.decision.keeps_warm
    if is_held or is_after(_amber_at(cache), now):
        return Look.HOT if standing.doing is Activity.WORKING else Look.GREEN
    return Look.AMBER if is_after(_red_at(cache), now) else Look.RED


def _amber_at(cache: CacheStatus) -> float | None:
    seconds_left = _LONG_AMBER_SECONDS if is_long(cache.ttl_seconds) else _SHORT_AMBER_SECONDS
    return cache.expires_at - seconds_left if cache.expires_at else None


def _red_at(cache: CacheStatus) -> float | None:
    seconds_left = _LONG_RED_SECONDS if is_long(cache.ttl_seconds) else _SHORT_RED_SECONDS
    return cache.expires_at - seconds_left if cache.expires_at else None


def _cwd(session: Session) -> str | None:
    for source in (session.location, session.process, session.timer, session.status_line):
        if source and source.cwd:
            return source.cwd
    return None


def _project_name(session: Session) -> str | None:
    """A timer file's own name for the project, which counts only where no transcript gives the folder."""
    if session.timer and session.location is None:
        return session.timer.project
    return None


def _title(session: Session) -> str | None:
    """A name that the person chose comes before one that the client made up."""
    title = session.title
    if title and title.by_person:
        return title.title
    if session.process and session.process.named_by_person:
        return session.process.name
    return title.title if title else None


def _pid(session: Session) -> int | None:
    if session.timer and session.timer.pid:
        return session.timer.pid
    return session.process.pid if session.process else None


def _live_pid(session: Session) -> int | None:
    for source in (session.process, session.timer):
        if source and source.alive:
            return source.pid
    return None


def _branch(session: Session, project: Project) -> str | None:
    branch = session.location.branch if session.location else None
    return branch or project.worktree


def _is_dismissed(session: Session, mutes: Mutes) -> bool:
    return is_after(mutes.dismissed.get(session.session_id), session.person_at)
