"""Works out a session's row from its facts."""

from collections.abc import Callable

from msgspec import Struct

from tray_app.core import activity, holding, limits
from tray_app.core.cache_status import CacheStatus, State, cache_status
from tray_app.core.events import Activity
from tray_app.core.holding import HoldStatus
from tray_app.core.instants import is_after, latest, next_after
from tray_app.core.pricing import Prices
from tray_app.core.projects import Mutes, Project
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.stake import Stake, fresh_start_tokens, ping_economics, stake_of
from tray_app.core.stops import StopReason
from tray_app.core.ttl import is_long
from tray_app.core.view import Look, Row, ViewInputs
from tray_app.core.warming import Candidate

# Seconds left at which each colour begins.
_SHORT_AMBER_SECONDS = 149
_SHORT_RED_SECONDS = 59
_LONG_AMBER_SECONDS = 600
_LONG_RED_SECONDS = 120
_SUMMARY_LATE_SECONDS = 90  # a summary that has not begun by then is not coming, as after a sleep


class _Standing(Struct, frozen=True, gc=False):
    """How a session stands now, before money and holds come into it."""

    cache: CacheStatus
    doing: Activity
    need: activity.Need | None
    limit_wait: limits.LimitWait | None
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

    @property
    def is_held(self) -> bool:
        return self.hold is not None and self.hold.decision.keeps_warm


class _Countdown(Struct, frozen=True, gc=False):
    """When a row's time runs out, and so when its colours begin."""

    ends_at: float | None
    ttl_seconds: int | None

    @property
    def amber_at(self) -> float | None:
        return self._before_the_end(_LONG_AMBER_SECONDS if is_long(self.ttl_seconds) else _SHORT_AMBER_SECONDS)

    @property
    def red_at(self) -> float | None:
        return self._before_the_end(_LONG_RED_SECONDS if is_long(self.ttl_seconds) else _SHORT_RED_SECONDS)

    def _before_the_end(self, seconds: float) -> float | None:
        return self.ends_at - seconds if self.ends_at else None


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
    summary_at = _summary_at(standing, keeping, now)
    countdown = _Countdown(summary_at or standing.cache.expires_at, standing.cache.ttl_seconds)
    summary_late_at = summary_at + _SUMMARY_LATE_SECONDS if summary_at else None
    changes = (
        standing.changes_at,
        keeping.changes_at,
        countdown.amber_at,
        countdown.red_at,
        summary_at,
        summary_late_at,
    )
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
        look=_look(standing, countdown, now, is_held=keeping.is_held),
        in_flight=standing.in_flight,
        mid_turn=activity.is_mid_turn(session),
        headless=activity.is_headless(session),
        muted_roots=stored.mutes.covering(project),
        dismissed=_is_dismissed(session, stored.mutes),
        listed=standing.listed,
        tokens_at_risk=stake.tokens,
        cost_at_risk_usd=stake.cost_usd,
        fresh_start_tokens=fresh_start_tokens(session.first_write_tokens),
        fresh_start_usd=stake.fresh_start_usd,
        candidate=keeping.candidate,
        hold=keeping.hold,
        idle_compaction_at=keeping.idle_compaction_at,
        summary_at=summary_at,
        limit_wait=standing.limit_wait,
        subscriber=limits.is_subscriber(session),
        limits=session.status_line.limits if session.status_line else (),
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
    limit_wait = limits.limit_wait(session, now)
    limit_over_at = limit_wait.over_at if limit_wait else None
    return _Standing(
        cache=cache,
        doing=doing,
        need=need,
        limit_wait=limit_wait,
        in_flight=in_flight,
        active_at=active_at,
        listed=(is_recent or is_stuck or limit_wait is not None) and not was_cleared,
        changes_at=next_after(now, (flight_ends_at, cache.expires_at, work_lapses_at, leaves_list_at, limit_over_at)),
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
    if standing.limit_wait:
        return StopReason.USAGE_LIMIT
    if standing.in_flight or standing.cache.state is State.WARM:
        return None
    return StopReason.COLD if standing.cache.state is State.COLD else StopReason.DOUBTFUL


def _summary_at(standing: _Standing, keeping: _Keeping, now: float) -> float | None:
    """When the client will summarise the session, if that comes before the expiry and nothing will prevent it."""
    at = keeping.idle_compaction_at
    is_idle_and_warm = standing.doing is Activity.IDLE and standing.cache.state is State.WARM
    if at is None or not is_idle_and_warm or keeping.is_held or standing.limit_wait:
        return None
    return at if now < at + _SUMMARY_LATE_SECONDS and is_after(standing.cache.expires_at, at) else None


def _look(standing: _Standing, countdown: _Countdown, now: float, *, is_held: bool) -> Look:
    if standing.in_flight:
        return Look.HOT
    if standing.cache.state is State.COLD:
        return Look.COLD
    if countdown.ends_at is None:
        return Look.UNTIMED
    if now >= countdown.ends_at:  # of a cache that is not cold, so its summary is being written
        return Look.HOT
    # Amber and red ask for a reply, which would end a hold, or be refused at a limit.
    if is_held or standing.limit_wait or is_after(countdown.amber_at, now):
        return Look.HOT if standing.doing is Activity.WORKING else Look.GREEN
    return Look.AMBER if is_after(countdown.red_at, now) else Look.RED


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
