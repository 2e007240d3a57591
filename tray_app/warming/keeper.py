"""Keeps one proxied session's main prefix warm, by deciding when to send its latest request again."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tray_app.core import warming
from tray_app.core.expiry import is_hit
from tray_app.core.warming import Cache, Halt
from tray_app.exchange.paths import TIMER_PREFIX, state_path
from tray_app.exchange.ping import SET_BACK_SECONDS
from tray_app.exchange.timer import EditTimer, add_refresh
from tray_app.sources.records import Usage
from tray_app.system.names import PROXY_LOGS
from tray_app.system.places import Places
from tray_app.warming import calls
from tray_app.warming.booking import book_ping, end_overtaken, settle
from tray_app.warming.demand import Demand
from tray_app.warming.journal import Journal
from tray_app.warming.relay import Exchange
from tray_app.warming.replay import Replay
from tray_app.warming.upstream import Upstream

_RECHECK_SECONDS = 1
# Short, because the timer that we sleep on stands still while the machine does.
_LONGEST_SLEEP_SECONDS = 5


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
        self.journal = Journal(places.log(PROXY_LOGS, session_id))
        self.credential: Mapping[str, str] | None = None
        self.demand = Demand(session_id, places, schedule.max_cycles, schedule.subagent_window_seconds)
        self._session_id, self._places, self._upstream = session_id, places, upstream
        self._schedule, self._say = schedule, say
        self._ledger = self.demand.stores.ledger
        self._replay: Replay | None = None
        self._task: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[None] | None = None
        self._skipped: str | None = None
        self._claimed = False

    def main_answered(self, exchange: Exchange, body: calls.Body, usage: Usage) -> None:
        self._end_episode(self._replay, exchange.started_at, usage.cache_read_input_tokens or 0)
        self.demand.main_started_at = exchange.started_at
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
                if now >= due_at and self.credential and not self._warming and (cache := self._book(replay, now)):
                    # Shielded: once it is sent, its cost has to be booked even if real work resumes.
                    self._warming = asyncio.create_task(self._warm(replay, cache, now))
                    await asyncio.shield(self._warming)
                    continue
                await asyncio.sleep(min(due_at - now, _LONGEST_SLEEP_SECONDS) if now < due_at else _RECHECK_SECONDS)
        except Exception as error:
            self._skip(f"warming failed with {type(error).__name__}")
        self.drop()

    def _book(self, replay: Replay, now: float) -> Cache | None:
        """The cache, if a warm is wanted and has been booked."""
        limits = self.demand.limits(replay.expires_at, now)
        if isinstance(limits, Halt):
            self._skip(limits)
        elif limits:
            cache = replay.cache(self.demand.config.prices, now)
            end_overtaken(self._ledger, self._session_id, replay.started_at)
            if not (halted := book_ping(self._ledger, self._session_id, cache, limits, now, None)):
                return cache
            self._skip(halted)
        return None

    async def _warm(self, replay: Replay, cache: Cache, now: float) -> None:
        try:
            outcome = await replay.send(self._upstream, self.credential or {}, cache)
        finally:
            self._warming = None
        read, cost_usd = outcome.read_tokens, outcome.cost_usd
        warmed = is_hit(read or 0, cache.context_tokens)
        settle(self._ledger, lambda ledger: warming.pinged(ledger, self._session_id, read, cost_usd))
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
        self._ledger.reload()
        episode = self._ledger.value.episodes.get(self._session_id)
        # An episode of the hook's is settled from the transcript.
        if episode is None or episode.transcript_offset is not None:
            return
        credited = 0 if replay and started_at <= replay.unwarmed_expiry else read_tokens
        saved = warming.saved(episode, started_at, credited)
        settle(self._ledger, lambda ledger: warming.returned(ledger, self._session_id, started_at, credited))
        self.journal.event("resumed", warms=episode.warms, cache_read=read_tokens, rewrite_avoided=saved)
        if saved and replay:
            rates = replay.cache(self.demand.config.prices, started_at).rates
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
