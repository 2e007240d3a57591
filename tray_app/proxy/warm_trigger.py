"""Finds out whether a proxied session wants warms, and on what terms: while a sub-agent works, or there is a hold."""

import math

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude.layout import find_transcript
from tray_app.core.activity import agents_gone_at
from tray_app.core.events import Activity, Reason
from tray_app.core.holding import terms_for
from tray_app.core.pings import PingEconomics
from tray_app.core.session import Session
from tray_app.core.stops import StopReason
from tray_app.core.view import Row
from tray_app.core.warming import Candidate, Terms
from tray_app.hold.returns import end_hold_if_prompted
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replay import Replay
from tray_app.proxy.requests import Kind, kind_by_headers
from tray_app.proxy.setup import Setup
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_PREFIX_CHANGED = (Reason.COMPACTED, Reason.MODEL_CHANGED, Reason.SETTINGS_CHANGED)


class Wanted(Struct, frozen=True):
    """A session that wants warms, as `decide` takes it."""

    candidate: Candidate
    terms: Terms


class _Sighting(Struct, frozen=True):
    """The end of a sub-agent's latest request."""

    at: float
    finished: bool


class WarmTrigger:
    """Follows one session's traffic and files, and says whether it wants warms."""

    def __init__(self, session_id: str, paths: Paths, setup: Setup) -> None:
        self.config = Config(paths.config)
        self.user_state = UserState(paths)
        self.in_flight: set[Exchange] = set()
        self.main_started_at: float | None = None
        self._session_id = session_id
        self._paths = paths
        self._schedule = setup.schedule
        self._pace = setup.announcement
        self._sightings: dict[str, _Sighting] = {}  # by agent id
        self._transcript: str | None = None

    def agent_seen(self, agent_id: str, now: float, *, finished: bool) -> None:
        self._sightings = self._recent_sightings(now)
        self._sightings[agent_id] = _Sighting(now, finished)

    def has_work(self, now: float) -> bool:
        """Whether a sub-agent may be running, or there is a hold."""
        self.user_state.reload()
        hold = self.user_state.holds.value.sessions.get(self._session_id)
        if hold and now < hold.until:
            return True
        return self._running_agent_seen_at(now) is not None

    def wanted(self, replay: Replay, now: float) -> Wanted | None:
        """None if no warm is wanted."""
        self.config.reload()
        if not (self.has_work(now) or self._agent_is_in_flight() or self.config.settings.hold_for_subagents):
            return None  # the usual case, in which none of the session's files is read

        engine = self._read_session_files(now)
        row = engine.row(self._session_id, now)
        if row and _is_out_of_use(row):
            return None
        session = engine.session(self._session_id) or Session(self._session_id)
        waits_for_agent = self._waits_for_agent(session, now)
        terms = self._terms(session, replay, now, waits_for_agent=waits_for_agent)
        if terms is None:
            return None

        candidate = Candidate(
            session_id=self._session_id,
            economics=self._economics_at_our_pace(replay),
            worked_at=replay.started_at,
            busy=any(not _is_an_agents(exchange) for exchange in self.in_flight),
            obstacle=None if self.config.is_applied else StopReason.CONFIG,
            summarised_at=row.candidate.summarised_at if row and not waits_for_agent else None,
        )
        return Wanted(candidate, terms)

    def _read_session_files(self, now: float) -> Engine:
        if self._transcript is None:
            self._transcript = find_transcript(self._paths.claude_dirs[0], self._session_id)
        transcript = self._transcript or ""
        wake_prefixes = self.config.settings.wake_prefixes
        end_hold_if_prompted(self.user_state.holds, self._session_id, transcript, now, wake_prefixes=wake_prefixes)
        engine = Engine(self._paths, self.config, user_state=None)
        engine.read_session(self._session_id, transcript, now)
        return engine

    def _terms(self, session: Session, replay: Replay, now: float, *, waits_for_agent: bool) -> Terms | None:
        """A hold's terms for as long as it needs pings, and otherwise the flags' while a sub-agent works."""
        settings = self.config.settings
        hold_terms = terms_for(session, self.user_state.holds.value, settings, now)
        if hold_terms and (hold_terms.until is None or hold_terms.until > replay.expires_at):
            return hold_terms
        if not waits_for_agent:
            return hold_terms
        max_cycles = self._schedule.max_cycles
        return Terms(budget_usd=settings.warm_budget_usd, most_pings=math.inf if max_cycles is None else max_cycles)

    def _economics_at_our_pace(self, replay: Replay) -> PingEconomics:
        has_pinged = replay.renewed_at > replay.started_at
        return replace(
            replay.economics(self.config.prices),
            chosen_pause_seconds=self._pace.pause_seconds(has_pinged=has_pinged),
            chosen_interval_seconds=self._pace.interval_seconds,
        )

    def _waits_for_agent(self, session: Session, now: float) -> bool:
        if self._agent_is_in_flight():
            return True
        seen_at = self._running_agent_seen_at(now)
        if seen_at is None:
            return False
        # A sub-agent that was stopped sends no last reply. Only the hook can tell that it has gone.
        gone_at = agents_gone_at(session)
        return gone_at is None or seen_at > gone_at

    def _agent_is_in_flight(self) -> bool:
        return any(_is_an_agents(exchange) for exchange in self.in_flight)

    def _running_agent_seen_at(self, now: float) -> float | None:
        """When a sub-agent that counts as running was last seen. None if there is none."""
        sightings = self._recent_sightings(now).values()
        return max((sighting.at for sighting in sightings if self._counts_as_running(sighting)), default=None)

    def _counts_as_running(self, sighting: _Sighting) -> bool:
        """A sub-agent that has finished counts until the main thread has taken up its result."""
        if not sighting.finished or self.main_started_at is None:
            return True
        return sighting.at > self.main_started_at

    def _recent_sightings(self, now: float) -> dict[str, _Sighting]:
        since = now - self._schedule.subagent_window_seconds
        return {agent_id: sighting for agent_id, sighting in self._sightings.items() if sighting.at > since}


def _is_an_agents(exchange: Exchange) -> bool:
    return kind_by_headers(exchange.headers) is Kind.SUBAGENT


def _is_out_of_use(row: Row) -> bool:
    """Whether the session will never again read the prefix that we would warm."""
    return row.activity is Activity.ENDED or row.cache.reason in _PREFIX_CHANGED
