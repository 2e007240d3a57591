"""Decides whether a proxied session wants a warm: while a sub-agent is at work, or there is a hold."""

from tray_app.app.engine import Engine
from tray_app.core.activity import agents_gone_at
from tray_app.core.events import Activity, Reason
from tray_app.core.holding import limits_for
from tray_app.core.warming import Halt, Limits
from tray_app.sources.tracker import transcripts
from tray_app.system.config import Config
from tray_app.system.places import Places
from tray_app.system.stores import Stores
from tray_app.warming import calls
from tray_app.warming.booking import end_hold_if_prompted
from tray_app.warming.relay import Exchange

_PREFIX_CHANGED = (Reason.COMPACTED, Reason.MODEL_CHANGED, Reason.SETTINGS_CHANGED)


class Demand:
    def __init__(self, session_id: str, places: Places, most_agent_warms: float, agent_window_seconds: float) -> None:
        self.config, self.stores = Config(places.config), Stores(places)
        self.in_flight: set[Exchange] = set()
        self.main_started_at = 0.0
        self._session_id, self._places = session_id, places
        self._most_agent_warms, self._agent_window_seconds = most_agent_warms, agent_window_seconds
        self._agents: dict[str, tuple[float, bool]] = {}  # when each was last seen, and whether it had finished
        self._transcript = ""

    def agent_seen(self, agent_id: str, now: float, *, finished: bool) -> None:
        self._agents = {one: seen for one, seen in self._agents.items() if seen[0] > now - self._agent_window_seconds}
        self._agents[agent_id] = now, finished

    def has_work(self, now: float) -> bool:
        """Whether a sub-agent may be running, or there is a hold."""
        self.stores.reload()
        return bool(self._agent_seen_at(now)) or self._session_id in self.stores.holds.value.sessions

    def limits(self, expires_at: float, now: float) -> Limits | Halt | None:
        """None if no warm is wanted now."""
        busy = [calls.kind_by_headers(exchange.headers) is calls.Kind.SUBAGENT for exchange in self.in_flight]
        if not all(busy):
            return None
        self.config.reload()
        has_work = self.has_work(now)  # it also brings the holds up to date
        if not (has_work or busy or self.config.settings.hold_for_subagents):
            return None
        if not self.config.is_applied:
            return Halt.CONFIG
        if not self._transcript:
            found = (one.path for one in transcripts(self._places.claude_dirs[0]) if one.name[:-6] == self._session_id)
            self._transcript = next(found, "")
        end_hold_if_prompted(self.stores.holds, self._session_id, self._transcript, now)
        engine = Engine.for_session(self._places, self._session_id, self._transcript, 0, now, config=self.config)
        row = engine.row(self._session_id, now)
        if row and (row.activity is Activity.ENDED or row.clock.reason in _PREFIX_CHANGED):
            return None
        settings, session = self.config.settings, engine.tracker.sessions.get(self._session_id)
        # One that was stopped never says that it has finished.
        waits_for_agent = bool(busy) or self._agent_seen_at(now) > (agents_gone_at(session) if session else 0)
        held = limits_for(self._session_id, session, self.stores.holds.value, settings, now)
        if held and not (waits_for_agent and held.until <= expires_at):
            return held
        return Limits(settings.warm_budget_usd, self._most_agent_warms) if waits_for_agent else None

    def _agent_seen_at(self, now: float) -> float:
        """0 if none counts as running. A finished one is about to wake the main thread, unless it has done so."""
        since, woken_at = now - self._agent_window_seconds, self.main_started_at
        return max((at for at, done in self._agents.values() if at > since and (not done or at > woken_at)), default=0)
