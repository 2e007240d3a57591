"""Judges each request of a transcript by its recorded tokens, and sums the file up."""

import math
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from msgspec.structs import replace

from tray_app.audit import estimates
from tray_app.audit.period import day_of
from tray_app.audit.steps import MAIN, Step, Transcript
from tray_app.audit.summary import (
    PAUSE_EDGES,
    PAUSE_SECONDS,
    PauseKey,
    Rewrite,
    Summary,
    Usage,
    UsageKey,
    WaitingOn,
    WakeKey,
    Wakes,
)
from tray_app.audit.turns import opening_of, waiting_on
from tray_app.audit.usage import runs_of, usage_by_model, usage_of, whole_usage
from tray_app.claude.model_calls import ModelCall
from tray_app.core.cache_status import State, cache_status, renewals
from tray_app.core.events import Opened, Origin, Pinged, Refreshed, Request
from tray_app.core.misses import Cause, Miss, cached_tokens, explain_miss, session_after, was_hit
from tray_app.core.pricing import Prices, Rates
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

K = TypeVar("K")

_UNKNOWN_MODEL = "unknown"
# Wakes from one sender that are closer together than this could have been one.
_BATCH_SECONDS = 25 * 60


def summarise(transcript: Transcript, copies: Container[str], prices: Prices, since: float, until: float) -> Summary:
    """Sums up the requests answered between two instants. `copies` are the ids of those that count in another file."""

    def indexes_that_count(items: Iterable[Step | ModelCall]) -> list[int]:
        return [
            index
            for index, item in enumerate(items)
            if since <= item.request.answered_at < until and item.request.id not in copies
        ]

    summary = Summary()
    pings = [call.request for call in transcript.mod_calls if call.is_ping]
    for name, thread in transcript.threads.items():
        steps = list(thread.steps.values())
        if name == MAIN and pings:
            steps = _with_renewals(steps, pings)
        _ThreadAudit(summary, steps, prices, is_subagent=name != MAIN).add(indexes_that_count(steps))
    for index in indexes_that_count(transcript.mod_calls):
        _add_mod_call(summary, transcript.mod_calls[index], prices)
    return summary


def forecasts_a_hit(previous: Request, step: Step) -> bool:
    """Whether the tray's own clock said "warm" just before the step's request."""
    session = session_after(previous, step.before)
    return cache_status(session, step.request.started_at, FIVE_MINUTES).state is State.WARM


class _ThreadAudit:
    """Adds one thread's usage, misses, pauses and wakes to a summary. It names steps by their index."""

    def __init__(self, summary: Summary, steps: Sequence[Step], prices: Prices, *, is_subagent: bool) -> None:
        self._summary = summary
        self._steps = steps
        self._prices = prices
        self._is_subagent = is_subagent
        self._rewrites: dict[int, Rewrite] = {}
        self._batch_began_at: dict[tuple[Origin, str], float] = {}  # by origin and sender

    def add(self, counted: Sequence[int]) -> None:
        """Adds the steps with these indexes. The others still show what was cached before them."""
        self._add_usage(counted)
        self._add_misses_and_pauses(counted)
        self._add_turns(set(counted))

    def _add_usage(self, counted: Iterable[int]) -> None:
        requests = [self._steps[index].request for index in counted]
        with_passes = [request for request in requests if request.passes]
        if with_passes:
            requests = [request for request in requests if not request.passes]
        for request in with_passes:
            _add_passes(self._summary, request, self._prices, is_subagent=self._is_subagent)
            if rates := self._prices.rates_of(request.passes[0]):
                self._add_1h_saving(-estimates.extra_cost_of_1h_writes([request], rates))
        for run in runs_of(requests, self._prices):
            key = _usage_key(run.requests[0], is_subagent=self._is_subagent)
            _add_to(self._summary.usage, key, usage_of(run.requests, run.rates))
            if run.rates:
                self._add_1h_saving(-estimates.extra_cost_of_1h_writes(run.requests, run.rates))

    def _add_misses_and_pauses(self, counted: Iterable[int]) -> None:
        for index in counted:
            if index == 0:
                continue
            previous = self._steps[index - 1].request
            step = self._steps[index]
            hit = was_hit(previous, step.request)
            if hit is None:
                continue
            if not hit:
                self._add_miss(previous, index)
            if step.request.started_at - previous.answered_at >= PAUSE_SECONDS and not self._is_subagent:
                self._add_pause(previous, step, hit=hit)

    def _add_miss(self, previous: Request, index: int) -> None:
        step = self._steps[index]
        request = step.request
        miss = explain_miss(previous, step.before, request)
        rates = self._prices.rates_of(request.billed_passes()[0])
        tokens = min(request.write_tokens, cached_tokens(previous) - request.read_tokens)
        written_for_seconds = ONE_HOUR if request.write_1h_tokens else FIVE_MINUTES
        rewrite = Rewrite(
            at=request.started_at,
            day=day_of(request.answered_at),
            subagent=self._is_subagent,
            cause=miss.cause,
            server_reason=request.miss_reason,
            waiting_on=waiting_on(previous, step),
            pause_seconds=miss.pause_seconds,
            ttl_seconds=miss.ttl_seconds,
            tokens=tokens,
            cost_usd=rates.rewrite_usd(tokens, written_for_seconds) if rates else None,
        )
        self._rewrites[index] = rewrite
        self._summary.rewrites.append(rewrite)
        if rates and miss.cause is Cause.EXPIRED:
            self._add_estimates(index, miss, rates)

    def _add_estimates(self, index: int, miss: Miss, rates: Rates) -> None:
        expiry = self._rewrites[index]
        previous = self._steps[index - 1].request
        if miss.is_avoidable:
            self._add_1h_saving(estimates.saved_by_1h_ttl(expiry, rates))
        if self._is_subagent or previous.tools:
            return  # only a main thread between its turns can be held, or left for a fresh one
        if expiry.waiting_on is WaitingOn.LIMIT:
            return  # pings would have been refused too

        if miss.is_avoidable:
            expiry.hold = estimates.hold_through(expiry, previous, rates)
        what_if = self._summary.what_if
        fresh_start_usd = estimates.saved_by_fresh_start(expiry, self._steps, index, rates)
        if fresh_start_usd is not None:
            what_if.fresh_start_usd += fresh_start_usd
            what_if.fresh_starts += 1

    def _add_1h_saving(self, saved_usd: float) -> None:
        if self._is_subagent:
            self._summary.what_if.subagent_1h_usd += saved_usd
        else:
            self._summary.what_if.main_1h_usd += saved_usd

    def _add_pause(self, previous: Request, step: Step, *, hit: bool) -> None:
        bar = bisect_left(PAUSE_EDGES, step.request.started_at - previous.started_at)
        key = PauseKey(previous.ttl_seconds or FIVE_MINUTES, bar, hit)
        self._summary.pauses[key] = self._summary.pauses.get(key, 0) + 1

        forecast = self._summary.forecast
        forecast.returns += 1
        said_hit = forecasts_a_hit(previous, step)
        if said_hit and not hit:
            forecast.false_warm += 1
        elif hit and not said_hit:
            forecast.false_cold += 1

    def _add_turns(self, counted: Container[int]) -> None:
        openings = _openings(self._steps)
        for first, end in pairwise([*openings, len(self._steps)]):
            if first not in counted:
                continue
            key = _usage_key(self._steps[first].request, is_subagent=self._is_subagent)
            self._summary.usage[key].turns += 1
            if openings[first].origin is not Origin.PERSON and not self._is_subagent:
                requests = [self._steps[index].request for index in range(first, end) if index in counted]
                self._add_wake(openings[first], first, requests)

    def _add_wake(self, opening: Opened, first: int, requests: Sequence[Request]) -> None:
        """Adds a turn that no person opened. `first` is the index of its first step."""
        key = WakeKey(day_of(requests[0].answered_at), opening.origin, opening.sender)
        wakes = self._summary.wakes.setdefault(key, Wakes())
        hit = was_hit(self._steps[first - 1].request, requests[0]) if first > 0 else None
        wakes.wakes += 1
        if hit is None or not opening.at:
            wakes.unknown_gap += 1
            wakes.cold += 1
        elif hit:
            wakes.warm += 1
        else:
            wakes.cold += 1
        if opening.origin is not Origin.CONTINUATION:  # nobody sends those
            wakes.batchable_usd += self._batch(opening, first)

        for request in requests:
            usage = whole_usage(request, self._prices)
            wakes.requests += 1
            wakes.cache_read_tokens += usage.cache_read_tokens
            wakes.cache_write_tokens += usage.cache_write_tokens
            wakes.cost_usd += usage.cost_usd
            wakes.unpriced_requests += min(usage.unpriced_requests, 1)

    def _batch(self, opening: Opened, first: int) -> float:
        """Puts a wake in its sender's current batch, or begins a new one. Returns what batching would have saved."""
        sender = (opening.origin, opening.sender)
        began_at = self._batch_began_at.get(sender, -math.inf)
        if opening.at and opening.at - began_at < _BATCH_SECONDS:
            # Its first request would not have been sent at all.
            return whole_usage(self._steps[first].request, self._prices).cost_usd
        self._batch_began_at[sender] = opening.at
        # Batches at a steady pace would have kept the cache warm.
        rewrite = self._rewrites.get(first)
        if rewrite and rewrite.cause is Cause.EXPIRED:
            return rewrite.cost_usd or 0
        return 0


def _openings(steps: Iterable[Step]) -> dict[int, Opened]:
    """What opened each turn, by the index of its first step."""
    openings = {}
    for index, step in enumerate(steps):
        if step.before and (opening := opening_of(step)):
            openings[index] = opening
    return openings


def _with_renewals(steps: list[Step], pings: Sequence[Request]) -> list[Step]:
    """Adds to each step the renewals that mods' pings made since the step before it."""
    result = steps[:1]
    for earlier, step in pairwise(steps):
        previous = earlier.request
        between = [Pinged(ping) for ping in pings if previous.started_at < ping.started_at < step.request.started_at]
        refreshes = [Refreshed(at) for at in renewals(session_after(previous, between))]
        result.append(replace(step, before=(*step.before, *refreshes)))
    return result


def _add_mod_call(summary: Summary, call: ModelCall, prices: Prices) -> None:
    _add_passes(summary, call.request, prices, is_subagent=not call.on_main_thread)
    if call.plugin:
        _add_to(summary.mod_calls, call.plugin, whole_usage(call.request, prices))


def _add_passes(summary: Summary, request: Request, prices: Prices, *, is_subagent: bool) -> None:
    for model, usage in usage_by_model(request, prices).items():
        _add_to(summary.usage, _usage_key(replace(request, model=model), is_subagent=is_subagent), usage)


def _usage_key(request: Request, *, is_subagent: bool) -> UsageKey:
    return UsageKey(day_of(request.answered_at), request.model or _UNKNOWN_MODEL, is_subagent)


def _add_to(totals: dict[K, Usage], key: K, usage: Usage) -> None:
    totals[key] = Usage.total([totals[key], usage]) if key in totals else usage
