"""Holds: what the user has asked for, and how a session stands toward it."""

import math

from msgspec import Struct

from tray_app.core.activity import is_headless, restarted_at
from tray_app.core.events import Activity, Mod, Proxy
from tray_app.core.instants import is_after, latest, next_after
from tray_app.core.ledger import Episode, Ledger
from tray_app.core.session import Session
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.ttl import is_long
from tray_app.core.warming import Candidate, Decision, Step, Terms, decide

# The mod says when it will next ask us. A suspended client cannot say that it is suspended, so it is just late.
_LATE_SECONDS = 15
_START_SLACK_SECONDS = 15  # the mod can load before the client has put its start in the registry
# A hold can end just before its cache does, so the alerts come back in time for the last one.
_LAST_WARNING_SECONDS = 60
# Claude Code 2.1.358 summarises a large idle session this long after its last real request. Pings do not put it off.
_IDLE_COMPACTION_SECONDS = 54 * 60
IDLE_COMPACTION_TOKENS = 200_000


class Hold(Struct, frozen=True):
    """The user's wish that one session be kept warm for a time."""

    since: float
    until: float


class Holds(Struct, frozen=True):
    """Every hold, by session id, as stored."""

    sessions: dict[str, Hold] = {}


class HoldStatus(Struct, frozen=True, gc=False):
    """How far a hold has got, and what it does next."""

    terms: Terms
    decision: Decision
    episode: Episode
    changes_at: float


def hold_terms(settings: Settings, hold: Hold | None) -> Terms:
    """What a hold may spend. With no hold, the terms last for as long as sub-agents run."""
    return Terms(
        budget_usd=settings.warm_budget_usd,
        most_pings=settings.hold_max_pings,
        since=hold.since if hold else None,
        until=hold.until if hold else None,
    )


def terms_for(session: Session, holds: Holds, settings: Settings, now: float) -> Terms | None:
    """None if nobody has asked for this session to be kept warm."""
    hold = holds.sessions.get(session.session_id)
    # The person's next prompt ends a hold.
    if hold and now < hold.until and not is_after(session.person_at, hold.since):
        return hold_terms(settings, hold)
    if settings.hold_for_subagents and session.timer and session.timer.held_for_agents:
        return hold_terms(settings, None)
    return None


def hold_status(candidate: Candidate, terms: Terms, ledger: Ledger, now: float) -> HoldStatus | None:
    """None once the hold has done all that it will."""
    decision = decide(candidate, terms, ledger, now)
    instants = [terms.until, decision.ask_at]
    has_no_pings_to_come = decision.step is Step.WAIT and not decision.pings
    if candidate.economics and has_no_pings_to_come:
        last_warning_at = candidate.economics.expires_at - _LAST_WARNING_SECONDS
        if now >= last_warning_at:
            return None
        instants.append(last_warning_at)
    return HoldStatus(
        terms=terms,
        decision=decision,
        episode=ledger.episode(candidate.session_id, candidate.worked_at) or Episode(),
        changes_at=next_after(now, instants),
    )


def loaded_mod(session: Session) -> Mod | None:
    """The mod's status, if it is from the session's present process and that one can see our holds."""
    mod = session.mod
    process = session.process
    if mod is None or process is None:
        return mod
    # A process in a container or in WSL is neither alive nor dead to us, and has holds of its own.
    if not process.alive:
        return None
    is_from_this_process = mod.loaded_at >= process.started_at - _START_SLACK_SECONDS
    return mod if is_from_this_process else None


def running_proxy(session: Session) -> Proxy | None:
    return session.timer.proxy if session.timer else None


def mod_late_at(session: Session, terms: Terms | None, awake_at: float | None) -> float:
    """When the mod of a held session should have asked us by."""
    mod = loaded_mod(session)
    if mod is None or terms is None or running_proxy(session):
        return math.inf
    held_since = terms.since
    if held_since is None and session.timer:
        held_since = session.timer.at  # when a turn left its sub-agents running
    expected_at = latest(mod.ask_at, held_since, awake_at) or mod.loaded_at
    return expected_at + _LATE_SECONDS


def sender_obstacle(session: Session, late_at: float, now: float) -> StopReason | None:
    """Why nothing would send this session's pings."""
    # The mod and the proxy can only repeat a request that the present process has sent.
    if session.request and is_after(restarted_at(session), session.request.answered_at):
        return StopReason.NO_TURN_YET
    if running_proxy(session):
        return None
    mod = loaded_mod(session)
    if mod is None:
        return StopReason.NO_MOD
    if mod.failure:
        return StopReason.MOD_FAILED
    if session.request and is_after(mod.clock_set_back_from, session.request.started_at):
        return StopReason.CLOCK_SET_BACK
    return StopReason.MOD_SILENT if now >= late_at else None


def idle_compaction_at(session: Session, doing: Activity) -> float | None:
    """When the client will summarise the session if it is left alone."""
    # The mod and the proxy see the settings as the client does, with its flags and its environment.
    source = loaded_mod(session) or running_proxy(session) or session.client_settings
    if source is None or not source.compacts_from_tokens:
        return None
    request = session.request
    if request is None or request.context_tokens < source.compacts_from_tokens or not is_long(request.ttl_seconds):
        return None
    if is_headless(session) or (session.process and session.process.job_id):
        return None
    if doing is Activity.WAITING:  # it leaves a session alone at a permission prompt
        return None
    idle_since = max(request.started_at, session.sent_at or request.started_at)
    return idle_since + _IDLE_COMPACTION_SECONDS


def can_veto(session: Session) -> bool:
    """Whether our mod can prevent the client's idle compaction."""
    mod = loaded_mod(session)
    return mod is not None and mod.can_veto
