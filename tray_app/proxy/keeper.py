"""Keeps one proxied session's main prefix warm, by sending its latest request again when `decide` says so."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import asdict

from tray_app.claude.layout import TIMER_PREFIX, state_path
from tray_app.claude.records import Usage
from tray_app.claude.timer_file import EditTimer
from tray_app.core.ledger import Result, avoided_rewrite, close_episode
from tray_app.core.pings import SET_BACK_SECONDS
from tray_app.core.stops import StopReason
from tray_app.core.warming import Step
from tray_app.hold.booking import book, drop_claim, record, record_outcome
from tray_app.proxy import calls
from tray_app.proxy.demand import Demand
from tray_app.proxy.journal import Journal
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replay import Replay
from tray_app.proxy.setup import Setup
from tray_app.proxy.upstream import Upstream
from tray_app.storage.names import PROXY_LOGS
from tray_app.storage.paths import Paths

# Short, because the timer that we sleep on stands still while the machine does.
_LONGEST_SLEEP_SECONDS = 5
_SHORTEST_SLEEP_SECONDS = 0.5


class Keeper:
    """One session's latest request, and the task that sends it again."""

    def __init__(
        self, session_id: str, paths: Paths, upstream: Upstream, setup: Setup, say: Callable[[str], None]
    ) -> None:
        self.journal = Journal(paths.log(PROXY_LOGS, session_id))
        self.credential: Mapping[str, str] | None = None
        self.demand = Demand(session_id, paths, setup)
        self._session_id, self._upstream = session_id, upstream
        self._setup, self._say = setup, say
        self._ledger = self.demand.user_state.ledger
        self._replay: Replay | None = None
        self._task: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[None] | None = None
        self._skipped: str | None = None
        self._is_sender = False

    @property
    def is_warming(self) -> bool:
        return self._warming is not None

    def main_answered(self, exchange: Exchange, body: calls.Body, usage: Usage) -> None:
        self._end_episode(self._replay, exchange.started_at, usage.cache_read_input_tokens or 0)
        self.demand.main_started_at = exchange.started_at
        replay = Replay(exchange, body, usage)
        if replay.obstacle:
            self.drop(replay.obstacle)
            return
        self._forget_request()
        self._replay, self._skipped = replay, None
        self._announce(is_sender=True)
        self._task = asyncio.create_task(self._keep(replay))

    def side_answered(self, exchange: Exchange, usage: Usage) -> None:
        if self._replay:
            self._replay.note_side_request(exchange.started_at, usage.cache_read_input_tokens or 0)

    def drop(self, reason: str | None = None) -> None:
        """Forgets the request, and leaves any hold to the mod."""
        self._forget_request()
        if self._is_sender:
            drop_claim(self._ledger, self._session_id, time.time())
        self._announce(is_sender=False)
        if reason:
            self._skip(reason)

    def _forget_request(self) -> None:
        if self._replay:
            self._replay.forget()
        if self._task:
            self._task.cancel()
        self._replay = self._task = None

    async def _keep(self, replay: Replay) -> None:
        schedule = self._setup.schedule
        pauses = (schedule.idle_seconds, schedule.interval_seconds, _LONGEST_SLEEP_SECONDS)
        recheck_seconds = max(min(filter(None, pauses)), _SHORTEST_SLEEP_SECONDS)
        # Not at once: in a busy session the next request comes first, and then no file has to be read.
        ask_at = (latest := time.time()) + _SHORTEST_SLEEP_SECONDS
        try:
            while True:
                await asyncio.sleep(min(ask_at - time.time(), recheck_seconds))
                now = time.time()
                if now >= replay.expires_at:
                    break
                if now < latest - SET_BACK_SECONDS:
                    self._skip(StopReason.CLOCK_SET_BACK)
                    break
                latest = now
                ask_at = await self._take_a_step(replay, now)
        except Exception as error:
            self._skip(f"warming failed with {type(error).__name__}")
        self.drop()

    async def _take_a_step(self, replay: Replay, now: float) -> float:
        """Returns when to take the next, at the latest."""
        question = self.demand.question(replay, now) if self.credential and not self._warming else None
        if question is None:
            drop_claim(self._ledger, self._session_id, now)
            return now + _LONGEST_SLEEP_SECONDS
        decision, booked = book(self._ledger, *question, now)
        if booked:
            # Shielded: once it is sent, its cost has to be booked even if real work resumes.
            self._warming = asyncio.create_task(self._warm(replay, booked.id, now))
            await asyncio.shield(self._warming)
            return now
        if decision.step is Step.STOP:
            self._skip(str(decision.reason))
        return decision.ask_at

    async def _warm(self, replay: Replay, ping_id: str, now: float) -> None:
        prices = self.demand.config.prices
        try:
            answer = await replay.send(self._upstream, self.credential or {}, prices)
        finally:
            self._warming = None
        record_outcome(self._ledger, self._setup.claude_dir, ping_id, answer.outcome)
        result, cache = answer.outcome.result, replay.cache(prices)
        warmed = result is Result.HIT
        cost_usd = cache.worst_usd if result is Result.UNKNOWN else answer.outcome.cost_usd
        self.journal.warm(warmed, answer.read_tokens or 0, cost_usd, cache.rates)
        self.journal.event("warm" if warmed else "warm_failed", status=answer.status, cache_read=answer.read_tokens)
        if warmed:
            replay.renewed_at = now
        elif replay is self._replay and result is Result.MISS:
            self.drop(StopReason.MISS)
        elif replay is self._replay and result in (Result.REFUSED, Result.UNKNOWN):
            self.drop(f"{StopReason.ERROR} ({answer.status or 'no answer'})")

    def _end_episode(self, replay: Replay | None, started_at: float, read_tokens: int) -> None:
        if self._warming:  # its cost belongs to this episode
            self._warming.add_done_callback(lambda _: self._end_episode(replay, started_at, read_tokens))
            return
        self._ledger.reload()
        episode = self._ledger.value.episodes.get(self._session_id)
        # With no request kept, the pings were the mod's, and it sees the return for itself.
        if episode is None or replay is None:
            return
        is_ours = episode.pinged_at >= replay.started_at
        credited = read_tokens if is_ours and started_at > replay.unwarmed_expiry else 0
        saved = avoided_rewrite(episode, started_at, credited)
        record(self._ledger, lambda ledger: close_episode(ledger, self._session_id, started_at, credited))
        self.journal.event("resumed", warms=episode.warms, cache_read=read_tokens, rewrite_avoided=saved)
        if saved:
            rates = replay.cache(self.demand.config.prices).rates
            self.journal.rewrite_avoided(episode.context_tokens, episode.rewrite_usd, rates)

    def _announce(self, *, is_sender: bool) -> None:
        """Tells the mod and the tray whether we are the one to send this session's pings."""
        if is_sender == self._is_sender:
            return
        self._is_sender = is_sender
        with suppress(OSError), EditTimer(state_path(self._setup.claude_dir, TIMER_PREFIX, self._session_id)) as timer:
            timer["session_id"] = self._session_id
            timer["proxy_pid"] = os.getpid() if is_sender else None
            timer["proxy"] = asdict(self._setup.announcement)

    def _skip(self, reason: str) -> None:
        if reason != self._skipped:
            self._skipped = reason
            self.journal.event("not_warming", reason=reason)
            self._say(f"not warming: {reason}")
