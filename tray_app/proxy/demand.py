"""Finds out whether a proxied session wants warms, and on what terms: while a sub-agent works, or there is a hold."""

import math

from msgspec.structs import replace

from tray_app.claude.layout import transcripts
from tray_app.core.activity import agents_gone_at
from tray_app.core.events import Activity, Reason
from tray_app.core.holding import terms_for
from tray_app.core.session import Session
from tray_app.core.stops import StopReason
from tray_app.core.warming import Candidate, Terms
from tray_app.hold.returns import end_hold_if_prompted
from tray_app.proxy import calls
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replay import Replay
from tray_app.proxy.setup import Setup
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_PREFIX_CHANGED = (Reason.COMPACTED, Reason.MODEL_CHANGED, Reason.SETTINGS_CHANGED)


class Demand:
    """Follows one session's traffic and files, and turns them into a question for `decide`."""

    def __init__(self, session_id: str, paths: Paths, setup: Setup) -> None:
        self.config, self.user_state = Config(paths.config), UserState(paths)
        self.in_flight: set[Exchange] = set()
        self.main_started_at = 0.0
        self._session_id, self._places = session_id, paths
        self._schedule, self._pace = setup.schedule, setup.announcement
        self._agents: dict[str, tuple[float, bool]] = {}  # when each was last seen, and whether it had finished
        self._transcript = ""

    def agent_seen(self, agent_id: str, now: float, *, finished: bool) -> None:
        since = now - self._schedule.subagent_window_seconds
        self._agents = {one: seen for one, seen in self._agents.items() if seen[0] > since}
        self._agents[agent_id] = now, finished

    def has_work(self, now: float) -> bool:
        """Whether a sub-agent may be running, or there is a hold."""
        self.user_state.reload()
        hold = self.user_state.holds.value.sessions.get(self._session_id)
        return bool(self._agent_seen_at(now) or (hold and now < hold.until))

    def question(self, replay: Replay, now: float) -> tuple[Candidate, Terms] | None:
        """None if no warm is wanted."""
        kinds = [calls.kind_by_headers(exchange.headers) for exchange in self.in_flight]
        agent_in_flight = calls.Kind.SUBAGENT in kinds
        self.config.reload()
        if not (self.has_work(now) or agent_in_flight or self.config.settings.hold_for_subagents):
            return None
        transcript = self._find_transcript()
        end_hold_if_prompted(self.user_state.holds, self._session_id, transcript, now)
        engine = Engine.for_session(self._places, self._session_id, transcript, None, now, config=self.config)
        row = engine.row(self._session_id, now)
        if row and (row.activity is Activity.ENDED or row.cache.reason in _PREFIX_CHANGED):
            return None
        session = engine.tracker.sessions.get(self._session_id) or Session(self._session_id)
        # One that was stopped never says that it has finished.
        waits_for_agent = agent_in_flight or self._agent_seen_at(now) > agents_gone_at(session)
        terms = self._terms(session, replay, waits_for_agent, now)
        if terms is None:
            return None
        cache = replace(
            replay.cache(self.config.prices),
            chosen_pause_seconds=self._pace.pause_seconds(has_pinged=replay.renewed_at > replay.started_at),
            chosen_interval_seconds=self._pace.interval_seconds,
        )
        candidate = Candidate(
            session_id=self._session_id,
            economics=cache,
            worked_at=replay.started_at,
            busy=any(kind is not calls.Kind.SUBAGENT for kind in kinds),
            obstacle=None if self.config.is_applied else StopReason.CONFIG,
            summarised_at=row.candidate.summarised_at if row and not waits_for_agent else None,
        )
        return candidate, terms

    def _terms(self, session: Session, replay: Replay, waits_for_agent: bool, now: float) -> Terms | None:
        """A hold's terms for as long as it needs pings, and otherwise the flags' while a sub-agent works."""
        settings, max_cycles = self.config.settings, self._schedule.max_cycles
        held = terms_for(session, self.user_state.holds.value, settings, now)
        hold_needs_pings = held is not None and (held.until or math.inf) > replay.expires_at
        if hold_needs_pings or not waits_for_agent:
            return held
        return Terms(budget_usd=settings.warm_budget_usd, most_pings=math.inf if max_cycles is None else max_cycles)

    def _find_transcript(self) -> str:
        if not self._transcript:
            name = f"{self._session_id}.jsonl"
            found = (entry.path for entry in transcripts(self._places.claude_dirs[0]) if entry.name == name)
            self._transcript = next(found, "")
        return self._transcript

    def _agent_seen_at(self, now: float) -> float:
        """0 if none counts as running. A finished one is about to wake the main thread, unless it has done so."""
        since, woken_at = now - self._schedule.subagent_window_seconds, self.main_started_at
        return max((at for at, done in self._agents.values() if at > since and (not done or at > woken_at)), default=0)
