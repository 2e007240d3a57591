"""Prices entries, sorts them into local days, and sums them up."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from tray_app.audit import estimates
from tray_app.audit.entries import Arrival, Entry, Missed, Pause, Wake
from tray_app.audit.period import day_of
from tray_app.audit.summary import PAUSE_EDGES, PauseKey, Rewrite, Summary, Usage, UsageKey, WaitingOn, WakeKey, Wakes
from tray_app.audit.usage import runs_of, usage_by_model, usage_of, whole_usage
from tray_app.core.events import Origin, Request
from tray_app.core.misses import Cause
from tray_app.core.pricing import Prices, Rates
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

_UNKNOWN_MODEL = "unknown"


def summarise(entries: Sequence[Entry], prices: Prices) -> Summary:
    summary = Summary()
    for is_subagent in (False, True):
        if of_kind := [entry for entry in entries if entry.subagent is is_subagent]:
            _Adder(summary, prices, is_subagent=is_subagent).add(of_kind)
    return summary


class _Adder:
    """Adds the entries of main threads, or those of sub-agents, to a summary."""

    def __init__(self, summary: Summary, prices: Prices, *, is_subagent: bool) -> None:
        self._summary = summary
        self._prices = prices
        self._is_subagent = is_subagent

    def add(self, entries: Sequence[Entry]) -> None:
        self._add_usual_requests([entry.request for entry in entries if not (entry.is_call or entry.request.passes)])
        for entry in entries:
            if entry.is_call or entry.request.passes:
                self._add_passes(entry)
            if entry.opens_turn:
                self._summary.usage[self._usage_key(entry.request)].turns += 1
            rewrite = self._add_rewrite(entry, entry.missed) if entry.missed else None
            if entry.pause:
                self._add_pause(entry.pause)
            if entry.wake:
                self._add_wake(entry.wake, entry.request, rewrite)

    def _add_usual_requests(self, requests: Sequence[Request]) -> None:
        for run in runs_of(requests, self._prices):
            _add_to(self._summary.usage, self._usage_key(run.requests[0]), usage_of(run.requests, run.rates))
            if run.rates:
                self._add_1h_saving(-estimates.extra_cost_of_1h_writes(run.requests, run.rates))

    def _add_passes(self, entry: Entry) -> None:
        request = entry.request
        for model, usage in usage_by_model(request, self._prices).items():
            _add_to(self._summary.usage, self._usage_key(replace(request, model=model)), usage)
        if entry.plugin:
            _add_to(self._summary.mod_calls, entry.plugin, whole_usage(request, self._prices))
        if not entry.is_call and (rates := self._prices.rates_of(request.passes[0])):
            self._add_1h_saving(-estimates.extra_cost_of_1h_writes([request], rates))

    def _add_rewrite(self, entry: Entry, missed: Missed) -> Rewrite:
        request = entry.request
        rates = self._prices.rates_of(request.billed_passes()[0])
        written_for_seconds = ONE_HOUR if request.write_1h_tokens else FIVE_MINUTES
        rewrite = Rewrite(
            at=request.started_at,
            day=day_of(request.answered_at),
            model=request.model or _UNKNOWN_MODEL,
            subagent=self._is_subagent,
            cause=missed.cause,
            server_reason=request.miss_reason,
            waiting_on=missed.waiting_on,
            pause_seconds=missed.pause_seconds,
            ttl_seconds=missed.ttl_seconds,
            tokens=missed.tokens,
            cost_usd=rates.rewrite_usd(missed.tokens, written_for_seconds) if rates else None,
        )
        self._summary.rewrites.append(rewrite)
        if rates and missed.cause is Cause.EXPIRED:
            self._add_estimates(rewrite, missed, entry.previous_tokens or 0, rates)
        return rewrite

    def _add_estimates(self, expiry: Rewrite, missed: Missed, context_tokens: int, rates: Rates) -> None:
        if missed.is_avoidable:
            self._add_1h_saving(estimates.saved_by_1h_ttl(expiry, rates))
        if not missed.is_between_turns:
            return  # only a main thread between its turns can be held, or left for a fresh one
        if missed.waiting_on is WaitingOn.LIMIT:
            return  # pings would have been refused too

        if missed.is_avoidable:
            expiry.hold = estimates.hold_through(expiry, context_tokens, rates)
        if missed.fresh_start_tokens is not None:
            what_if = self._summary.what_if
            what_if.fresh_start_usd += estimates.saved_by_fresh_start(expiry, missed.fresh_start_tokens, rates)
            what_if.fresh_starts += 1

    def _add_1h_saving(self, saved_usd: float) -> None:
        if self._is_subagent:
            self._summary.what_if.subagent_1h_usd += saved_usd
        else:
            self._summary.what_if.main_1h_usd += saved_usd

    def _add_pause(self, pause: Pause) -> None:
        key = PauseKey(pause.ttl_seconds, bisect_left(PAUSE_EDGES, pause.seconds), pause.hit)
        self._summary.pauses[key] = self._summary.pauses.get(key, 0) + 1

        forecast = self._summary.forecast
        forecast.returns += 1
        if pause.forecast_hit and not pause.hit:
            forecast.false_warm += 1
        elif pause.hit and not pause.forecast_hit:
            forecast.false_cold += 1

    def _add_wake(self, wake: Wake, request: Request, rewrite: Rewrite | None) -> None:
        """Adds one of a wake's requests."""
        key = WakeKey(day_of(request.answered_at), wake.origin, wake.sender)
        wakes = self._summary.wakes.setdefault(key, Wakes())
        usage = whole_usage(request, self._prices)
        wakes.requests += 1
        wakes.cache_read_tokens += usage.cache_read_tokens
        wakes.cache_write_tokens += usage.cache_write_tokens
        wakes.cost_usd += usage.cost_usd
        wakes.unpriced_requests += min(usage.unpriced_requests, 1)
        if wake.arrival is None:
            return

        wakes.wakes += 1
        if wake.arrival is Arrival.WARM:
            wakes.warm += 1
        else:
            wakes.cold += 1
        if wake.arrival is Arrival.UNKNOWN:
            wakes.unknown_gap += 1
        wakes.batchable_usd += _saved_by_batching(wake, usage, rewrite)

    def _usage_key(self, request: Request) -> UsageKey:
        return UsageKey(day_of(request.answered_at), request.model or _UNKNOWN_MODEL, self._is_subagent)


def _saved_by_batching(wake: Wake, first_request: Usage, rewrite: Rewrite | None) -> float:
    if wake.origin is Origin.CONTINUATION:
        return 0  # nobody sends those
    if wake.could_join_the_last:
        return first_request.cost_usd  # it would not have been sent at all
    if rewrite and rewrite.cause is Cause.EXPIRED:
        return rewrite.cost_usd or 0  # batches at a steady pace would have kept the cache warm
    return 0


def _add_to[K](totals: dict[K, Usage], key: K, usage: Usage) -> None:
    totals[key] = Usage.total([totals[key], usage]) if key in totals else usage
