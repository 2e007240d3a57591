"""Keeps one proxied session's main prefix warm, by deciding when to send its latest request again."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tray_app.app.engine import Engine
from tray_app.core import warming
from tray_app.core.activity import agents_gone_at
from tray_app.core.events import Activity, Reason
from tray_app.core.expiry import is_hit
from tray_app.core.holding import limits_for
from tray_app.core.warming import Cache, Halt, Limits
from tray_app.exchange.paths import TIMER_PREFIX, state_path
from tray_app.exchange.ping import SET_BACK_SECONDS
from tray_app.exchange.timer import EditTimer, add_refresh
from tray_app.sources.records import Usage
from tray_app.sources.tracker import transcripts
from tray_app.system.config import Config
from tray_app.system.places import Places
from tray_app.system.stores import Stores
from tray_app.warming import calls
from tray_app.warming.booking import book_ping, end_hold_if_prompted, end_overtaken, settle
from tray_app.warming.journal import Journal
from tray_app.warming.relay import Exchange
from tray_app.warming.replay import Replay
from tray_app.warming.upstream import Upstream

_RECHECK_SECONDS = 1
# Short, because the timer that we sleep on stands still while the machine does.
_LONGEST_SLEEP_SECONDS = 5
_PREFIX_CHANGED = (Reason.COMPACTED, Reason.MODEL_CHANGED, Reason.SETTINGS_CHANGED)


@dataclass(frozen=True)
class Schedule:
    idle_seconds: float | None  # None: by the TTL
    interval_seconds: float | None
    max_cycles: float
    subagent_window_seconds: float


class Keeper:
    def __init__(
        self, session_id: str, places: Places, upstream: Upstream, schedule: Schedule, say: Callable[[str], None]
    ) -> None:
        self.journal = Journal(places.log("proxy", session_id))
        self.credential: Mapping[str, str] | None = None
        self.in_flight: set[Exchange] = set()
        self._session_id, self._places, self._upstream = session_id, places, upstream
        self._schedule, self._say = schedule, say
        self._config, self._stores = Config(places.config), Stores(places)
        self._replay: Replay | None = None
        self._agents: dict[str, tuple[float, bool]] = {}  # when each was last seen, and whether it had finished
        self._task: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[None] | None = None
        self._skipped: str | None = None
        self._claimed = False
        self._transcript = ""

    def agent_seen(self, agent_id: str, now: float, *, finished: bool) -> None:
        since = now - self._schedule.subagent_window_seconds
        self._agents = {one: seen for one, seen in self._agents.items() if seen[0] > since} | {
            agent_id: (now, finished)
        }

    def has_work(self, now: float) -> bool:
        """Whether a sub-agent may be running, or there is a hold."""
        self._stores.reload()
        return bool(self._agent_seen_at(now)) or self._session_id in self._stores.holds.value.sessions

    def main_answered(self, exchange: Exchange, body: calls.Body, usage: Usage) -> None:
        self._end_episode(self._replay, exchange.started_at, usage.cache_read_input_tokens or 0)
        replay = Replay(exchange, body, usage)
        if reason := replay.obstacle():
            self.drop(reason)
            return
        self._replay, self._skipped = replay, None
        self._claim(True)
        if self._task:
            self._task.cancel()
        self._task = asyncio.create_task(self._keep(replay))

    def side_answered(self, exchange: Exchange, usage: Usage) -> None:
        if self._replay:
            self._replay.note_side_request(exchange.started_at, usage.cache_read_input_tokens or 0)

    def drop(self, reason: str | None = None) -> None:
        """Forgets the request, and leaves any hold to the hook."""
        self._replay = None
        self._claim(False)
        if self._task:
            self._task.cancel()
        if reason:
            self._skip(reason)

    async def _keep(self, replay: Replay) -> None:
        schedule, usual = self._schedule, warming.interval_seconds(replay.ttl_seconds)
        latest = time.time()
        try:
            while (now := time.time()) < replay.expires_at:
                if now < latest - SET_BACK_SECONDS:
                    self._skip("the clock was set back, so the cache is older than it looks")
                    break
                latest = now
                first = replay.touched_at == replay.started_at
                pause = (schedule.idle_seconds if first else schedule.interval_seconds) or usual
                due_at = replay.touched_at + min(pause, replay.ttl_seconds - 2 * warming.LAST_CHANCE_SECONDS)
                if now >= due_at and (limits := self._wanted(replay, now)):
                    cache = replay.cache(self._config.prices, now)
                    end_overtaken(self._stores.ledger, self._session_id, replay.started_at)
                    if halted := book_ping(self._stores.ledger, self._session_id, cache, limits, now, None):
                        self._skip(halted)
                    else:
                        # Shielded: once it is sent, its cost has to be booked even if real work resumes.
                        self._warming = asyncio.create_task(self._warm(replay, cache, now))
                        await asyncio.shield(self._warming)
                        continue
                await asyncio.sleep(min(due_at - now, _LONGEST_SLEEP_SECONDS) if now < due_at else _RECHECK_SECONDS)
        except Exception as error:
            self._skip(f"warming failed with {type(error).__name__}")
        self.drop()

    def _wanted(self, replay: Replay, now: float) -> Limits | None:
        """The limits for a warm, if one is wanted now: a sub-agent is at work, or there is a hold."""
        busy = [calls.kind_by_headers(exchange.headers) is calls.Kind.SUBAGENT for exchange in self.in_flight]
        if not all(busy) or not self.credential or self._warming:
            return None
        self._config.reload()
        has_work = self.has_work(now)  # it also brings the holds up to date
        if not (has_work or busy or self._config.settings.hold_for_subagents):
            return None
        if not self._transcript:
            found = (one.path for one in transcripts(self._places.claude_dirs[0]) if one.name[:-6] == self._session_id)
            self._transcript = next(found, "")
        end_hold_if_prompted(self._stores.holds, self._session_id, self._transcript, now)
        engine = Engine.for_session(self._places, self._session_id, self._transcript, 0, now)
        row = engine.row(self._session_id, now)
        if row and (row.activity is Activity.ENDED or row.clock.reason in _PREFIX_CHANGED):
            return None
        # Freshly read, so that a mistake in the file leaves no budget. Ours would keep the last good one.
        settings, session = engine.config.settings, engine.tracker.sessions.get(self._session_id)
        # One that was stopped never says that it has finished.
        waits_for_agent = bool(busy) or self._agent_seen_at(now) > (agents_gone_at(session) if session else 0)
        held = limits_for(self._session_id, session, self._stores.holds.value, settings, now)
        if held and not (waits_for_agent and held.until <= replay.expires_at):
            return held
        return Limits(settings.warm_budget_usd, self._schedule.max_cycles) if waits_for_agent else None

    def _agent_seen_at(self, now: float) -> float:
        """0 if none counts as running. A finished one is about to wake the main thread, unless it has done so."""
        since, woken_at = now - self._schedule.subagent_window_seconds, self._replay.started_at if self._replay else 0
        return max((at for at, done in self._agents.values() if at > since and (not done or at > woken_at)), default=0)

    async def _warm(self, replay: Replay, cache: Cache, now: float) -> None:
        try:
            outcome = await replay.send(self._upstream, self.credential or {}, cache)
        finally:
            self._warming = None
        read, cost_usd = outcome.read_tokens, outcome.cost_usd
        warmed = is_hit(read or 0, cache.context_tokens)
        settle(self._stores.ledger, lambda ledger: warming.pinged(ledger, self._session_id, read, cost_usd))
        self.journal.warm(warmed, read or 0, cost_usd, cache.rates)
        self.journal.event("warm" if warmed else "warm_failed", status=outcome.status, cache_read=read)
        if warmed:
            replay.touched_at = now
            # No transcript sees a warm, so this is how the tray's clock learns of it.
            with suppress(OSError), self._timer() as timer:
                add_refresh(timer, now)
        elif replay is self._replay:
            self.drop(f"{Halt.ERROR} ({outcome.status or 'no answer'})" if read is None else Halt.MISS)

    def _end_episode(self, replay: Replay | None, started_at: float, read_tokens: int) -> None:
        if self._warming:  # its cost belongs to this episode
            self._warming.add_done_callback(lambda _: self._end_episode(replay, started_at, read_tokens))
            return
        self._stores.ledger.reload()
        episode = self._stores.ledger.value.episodes.get(self._session_id)
        # An episode of the hook's is settled from the transcript.
        if episode is None or episode.transcript_offset is not None:
            return
        credited = 0 if replay and started_at <= replay.unwarmed_expiry else read_tokens
        saved = warming.saved(episode, started_at, credited)
        settle(self._stores.ledger, lambda ledger: warming.returned(ledger, self._session_id, started_at, credited))
        self.journal.event("resumed", warms=episode.warms, cache_read=read_tokens, rewrite_avoided=saved)
        if saved and replay:
            rates = replay.cache(self._config.prices, started_at).rates
            self.journal.rewrite_avoided(episode.context_tokens, episode.rewrite_usd, rates)

    def _claim(self, claimed: bool) -> None:
        """Tells the hold's waiter and the tray whether we are the one to send this session's pings."""
        if claimed != self._claimed:
            self._claimed = claimed
            with suppress(OSError), self._timer() as timer:
                timer.update(session_id=self._session_id, proxy_pid=os.getpid() if claimed else None)

    def _timer(self) -> EditTimer:
        return EditTimer(state_path(self._places.claude_dirs[0], TIMER_PREFIX, self._session_id))

    def _skip(self, reason: str) -> None:
        if reason != self._skipped:
            self._skipped = reason
            self.journal.event("not_warming", reason=reason)
            self._say(f"not warming: {reason}")
