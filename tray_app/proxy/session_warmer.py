"""Keeps one proxied session's main prefix warm, by sending its latest request again when `decide` says so."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import asdict

from tray_app.claude.records import Usage
from tray_app.claude.timer_file import announce_proxy
from tray_app.core.ledger import Result, avoided_rewrite, close_episode
from tray_app.core.pings import SET_BACK_SECONDS
from tray_app.core.stops import StopReason
from tray_app.core.warming import Step
from tray_app.hold.booking import book, drop_claim, record, record_outcome
from tray_app.proxy.journal import Journal
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replay import Replay, WarmReply
from tray_app.proxy.requests import Body
from tray_app.proxy.setup import Schedule, Setup
from tray_app.proxy.upstream import Upstream
from tray_app.proxy.warm_trigger import WarmTrigger
from tray_app.storage.names import PROXY_LOGS
from tray_app.storage.paths import Paths

# Short, because asyncio's timers stand still while the machine sleeps, and the cache's time runs on.
_LONGEST_SLEEP_SECONDS = 5
_SHORTEST_SLEEP_SECONDS = 0.5


class SessionWarmer:
    """Holds one session's latest main request, and runs the task that sends it again."""

    def __init__(
        self, session_id: str, *, paths: Paths, upstream: Upstream, setup: Setup, say: Callable[[str], None]
    ) -> None:
        self.journal = Journal(paths.log(PROXY_LOGS, session_id))
        self.trigger = WarmTrigger(session_id, paths, setup)
        self.credential: Mapping[str, str] | None = None  # the newest, in case the key has been rotated
        self._session_id = session_id
        self._upstream = upstream
        self._setup = setup
        self._say = say
        self._ledger = self.trigger.user_state.ledger
        self._replay: Replay | None = None
        self._watching: asyncio.Task[None] | None = None  # waits for the replay's next warm to be due
        self._warming: asyncio.Task[None] | None = None  # has a warm on its way
        self._last_reason_given: str | None = None
        self._is_sender = False

    @property
    def is_warming(self) -> bool:
        return self._warming is not None

    def main_answered(self, exchange: Exchange, body: Body, usage: Usage) -> None:
        """Real work has come: its request takes the place of the one that was kept."""
        self._end_episode(self._replay, exchange.started_at, usage.cache_read_input_tokens or 0)
        self.trigger.main_started_at = exchange.started_at
        replay = Replay(exchange, body, usage)
        if replay.obstacle:
            self.drop(replay.obstacle)
            return
        self._forget_request()
        self._replay = replay
        self._last_reason_given = None
        self._announce(is_sender=True)
        self._watching = asyncio.create_task(self._watch(replay))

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
            self._say_why_not(reason)

    def _forget_request(self) -> None:
        if self._replay:
            self._replay.forget()
        if self._watching:
            self._watching.cancel()
        self._replay = None
        self._watching = None

    async def _watch(self, replay: Replay) -> None:
        try:
            await self._warm_until_expiry(replay)
        except Exception as error:
            self._say_why_not(f"warming failed with {type(error).__name__}")  # its message could quote the request
        self.drop()

    async def _warm_until_expiry(self, replay: Replay) -> None:
        recheck_seconds = _recheck_seconds(self._setup.schedule)
        last_looked_at = time.time()
        # Not at once: in a busy session the next request comes first, and then no file has to be read.
        look_at = last_looked_at + _SHORTEST_SLEEP_SECONDS
        while True:
            await asyncio.sleep(min(look_at - time.time(), recheck_seconds))
            now = time.time()
            if now >= replay.expires_at:
                return
            if now < last_looked_at - SET_BACK_SECONDS:
                self._say_why_not(StopReason.CLOCK_SET_BACK)
                return
            last_looked_at = now
            look_at = await self._warm_if_due(replay, now)

    async def _warm_if_due(self, replay: Replay, now: float) -> float:
        """Sends a warm if one is wanted, due and booked. Returns when to look again, at the latest."""
        wanted = None
        if self.credential and not self.is_warming:
            wanted = self.trigger.wanted(replay, now)
        if wanted is None:
            drop_claim(self._ledger, self._session_id, now)
            return now + _LONGEST_SLEEP_SECONDS

        decision, booked = book(self._ledger, wanted.candidate, wanted.terms, now)
        if booked:
            self._warming = asyncio.create_task(self._warm(replay, booked.id, now))
            # Shielded: once it is sent, its cost has to be booked even if real work resumes.
            await asyncio.shield(self._warming)
            return now
        if decision.step is Step.STOP:
            self._say_why_not(str(decision.reason))
        return decision.ask_at

    async def _warm(self, replay: Replay, ping_id: str, booked_at: float) -> None:
        try:
            reply = await replay.send(self._upstream, self.credential or {}, self.trigger.config.prices)
        finally:
            self._warming = None
        record_outcome(self._ledger, self._setup.claude_dir, ping_id, reply.outcome)
        self._write_in_journal(replay, reply)

        result = reply.outcome.result
        if result is Result.HIT:
            replay.renewed_at = booked_at
        if replay is not self._replay:
            return  # real work has come meanwhile, and this says nothing about its request
        if result is Result.MISS:
            self.drop(StopReason.MISS)
        elif result in (Result.REFUSED, Result.UNKNOWN):
            self.drop(f"{StopReason.ERROR} ({reply.status or 'no answer'})")

    def _write_in_journal(self, replay: Replay, reply: WarmReply) -> None:
        economics = replay.economics(self.trigger.config.prices)
        result = reply.outcome.result
        is_hit = result is Result.HIT
        cost_usd = economics.worst_usd if result is Result.UNKNOWN else reply.outcome.cost_usd
        self.journal.add_warm(reply.read_tokens or 0, cost_usd, economics.rates, is_hit=is_hit)
        self.journal.event("warm" if is_hit else "warm_failed", status=reply.status, cache_read=reply.read_tokens)

    def _end_episode(self, replay: Replay | None, started_at: float, read_tokens: int) -> None:
        """Books what the warms of `replay` saved, given the start and the cache read of the next real request."""
        if self._warming:  # its cost belongs to this episode
            self._warming.add_done_callback(lambda _: self._end_episode(replay, started_at, read_tokens))
            return
        if replay is None:
            return  # any pings were the mod's, and it sees the return for itself
        self._ledger.reload()
        episode = self._ledger.value.episodes.get(self._session_id)
        if episode is None:
            return

        pings_were_ours = episode.pinged_at >= replay.started_at
        pings_were_needed = started_at > replay.unwarmed_expiry
        credited_tokens = read_tokens if pings_were_ours and pings_were_needed else 0
        has_saved = avoided_rewrite(episode, started_at, credited_tokens)
        record(self._ledger, lambda ledger: close_episode(ledger, self._session_id, started_at, credited_tokens))
        self.journal.event("resumed", warms=episode.warms, cache_read=read_tokens, rewrite_avoided=has_saved)
        if has_saved:
            rates = replay.economics(self.trigger.config.prices).rates
            self.journal.add_avoided_rewrite(episode.context_tokens, episode.rewrite_usd, rates)

    def _announce(self, *, is_sender: bool) -> None:
        """Tells the mod and the tray whether we are the one to send this session's pings."""
        if is_sender == self._is_sender:
            return
        self._is_sender = is_sender
        pid = os.getpid() if is_sender else None
        with suppress(OSError):
            announce_proxy(self._setup.claude_dir, self._session_id, pid, asdict(self._setup.announcement))

    def _say_why_not(self, reason: str) -> None:
        if reason == self._last_reason_given:
            return
        self._last_reason_given = reason
        self.journal.event("not_warming", reason=reason)
        self._say(f"not warming: {reason}")


def _recheck_seconds(schedule: Schedule) -> float:
    """How often to look whether a warm has come to be wanted: often enough for the pace that the flags set."""
    chosen = [seconds for seconds in (schedule.idle_seconds, schedule.interval_seconds) if seconds]
    shortest = min([*chosen, _LONGEST_SLEEP_SECONDS])
    return max(shortest, _SHORTEST_SLEEP_SECONDS)
