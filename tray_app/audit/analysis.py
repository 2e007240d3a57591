"""Judges each request of a transcript by its recorded tokens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Sequence
from datetime import date, datetime, time, timedelta
from functools import reduce
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from tray_app.audit.steps import MAIN, Step, Transcript
from tray_app.audit.summary import PAUSE_EDGES, PAUSE_SECONDS, Forecast, Rewrite, Summary, Usage, Wakes, WhatIf
from tray_app.claude.model_calls import ModelCall
from tray_app.core import events as e
from tray_app.core.activity import ASKING_TOOLS
from tray_app.core.cache_status import State, cache_status, expiry, is_hit, renewals
from tray_app.core.models import is_claude, same_model
from tray_app.core.pings import PingEconomics, pings_to_cover, usual_interval_seconds
from tray_app.core.pricing import Prices, Rates
from tray_app.core.session import Session, apply
from tray_app.core.settings import LARGE_TOKENS, Settings
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR, is_long

_TOKENS = attrgetter("input_tokens", "output_tokens", "read_tokens", "write_tokens", "write_1h_tokens")
_WRITE_1H_TOKENS = attrgetter("write_1h_tokens")
_AGENT_TOOLS = frozenset({"Agent", "Task", "TaskOutput"})
_BATCH_SECONDS = 25 * 60
_SHORT_VISIT_REQUESTS = 3


def midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def summarise(transcript: Transcript, copies: Container[str], prices: Prices, since: float, until: float) -> Summary:
    """`copies` are the requests that count in another file."""
    summary = Summary()
    for name, thread in transcript.threads.items():
        steps = list(thread.steps.values())
        if name == MAIN and transcript.mod_calls:
            steps = _with_pings(steps, [call.request for call in transcript.mod_calls if call.on_main_thread])
        _Thread(summary, steps, name != MAIN, prices).judge(copies, since, until)
    for call in transcript.mod_calls:
        if since <= call.request.answered_at < until and call.request.id not in copies:
            _count_mod_call(summary, call, prices)
    return summary


def _with_pings(steps: list[Step], pings: list[e.Request]) -> list[Step]:
    """Adds to each step the renewals that mods' pings made since the step before it."""
    result = steps[:1]
    for last, step in pairwise(steps):
        between = tuple(ping for ping in pings if last.request.started_at < ping.started_at < step.request.started_at)
        times = renewals(Session("", last.request, pings=between))
        result.append(replace(step, before=(*step.before, *map(e.Refreshed, times))))
    return result


def _count_mod_call(summary: Summary, call: ModelCall, prices: Prices) -> None:
    request = call.request
    usage = _usage_of([request], prices.rates_of(request), turns=0)
    key = (date.fromtimestamp(request.answered_at).isoformat(), request.model or "unknown", not call.on_main_thread)
    summary.usage[key] = Usage.total([summary.usage.get(key, Usage()), usage])
    summary.mod_calls[call.plugin] = Usage.total([summary.mod_calls.get(call.plugin, Usage()), usage])


def _usage_of(requests: Sequence[e.Request], rates: Rates | None, turns: int) -> Usage:
    fresh, output, read, write, write_1h = map(sum, zip(*map(_TOKENS, requests), strict=True))
    return Usage(
        requests=len(requests),
        input_tokens=fresh,
        output_tokens=output,
        cache_write_tokens=write,
        cache_read_tokens=read,
        cost_usd=rates.cost_usd(fresh, output, read, write, write_1h) if rates else 0,
        unpriced_requests=0 if rates else len(requests),
        turns=turns,
    )


def forecasts_a_hit(previous: e.Request, step: Step) -> bool:
    """What the tray's own clock said just before the request. This is the one scorer."""
    session = reduce(apply, step.before, Session("", previous))
    return cache_status(session, step.request.started_at, FIVE_MINUTES).state is State.WARM


class _Thread:
    def __init__(self, summary: Summary, steps: Sequence[Step], subagent: bool, prices: Prices) -> None:
        self._summary, self._steps, self._subagent, self._prices = summary, steps, subagent, prices
        self._what_if = summary.what_if = summary.what_if or WhatIf()
        self._woken_at: dict[tuple[e.Origin, str], float] = {}

    def judge(self, copies: Container[str], since: float, until: float) -> None:
        """The loop runs for every request of a history, so the usual one is only counted, and priced in bulk."""
        day, day_start, day_end = "", 0.0, 0.0
        runs: dict[tuple[str, str, Rates | None], list[e.Request]] = {}
        run: list[e.Request] = []
        model, rates, wake = None, None, None
        previous: e.Request | None = None
        turns: Counter[tuple[str, str]] = Counter()
        rates_of = self._prices.rates_of
        for index, step in enumerate(self._steps):
            request = step.request
            last, previous, at = previous, request, request.answered_at
            opened = _opener(step.before) if step.before else None
            if opened:
                wake = None
            if not since <= at < until or request.id in copies:
                continue
            if (now_rates := rates_of(request)) is not rates or request.model != model or not day_start <= at < day_end:
                today, model, rates = date.fromtimestamp(at), request.model, now_rates
                day, day_start, day_end = today.isoformat(), midnight(today), midnight(today + timedelta(1))
                run = runs.setdefault((day, model or "unknown", rates), [])
            run.append(request)

            hit = rewrite = None
            read, write = request.read_tokens, request.write_tokens
            if last and (last.ttl_seconds or is_claude(last.model)) and read + write and (cached := _cached(last)):
                hit = is_hit(read, cached)
                if not hit:
                    rewrite = self._rewrite(last, index, day, rates)
                    if rates and rewrite.cause == "expired":
                        self._what_if_avoided(rewrite, last, index, rates)
                if request.started_at - last.answered_at >= PAUSE_SECONDS and not self._subagent:
                    self._pause(last, step, hit)
            if opened:
                turns[day, model or "unknown"] += 1
                if opened.origin is not e.Origin.PERSON and not self._subagent:
                    wake = self._wake(opened, day, hit, rewrite, rates.request_usd(request) if rates else 0)
            if wake:
                wake.requests += 1
                wake.cache_read_tokens += read
                wake.cache_write_tokens += write
                wake.cost_usd += rates.request_usd(request) if rates else 0
                wake.unpriced_requests += not rates
        for (day, model, rates), run in runs.items():
            self._count(run, (day, model, self._subagent), rates, turns.pop((day, model), 0))

    def _count(self, run: Sequence[e.Request], key: tuple[str, str, bool], rates: Rates | None, turns: int) -> None:
        usage = _usage_of(run, rates, turns)
        usages = self._summary.usage
        usages[key] = Usage.total([usages[key], usage]) if key in usages else usage
        if rates:
            write_5m = usage.cache_write_tokens - sum(map(_WRITE_1H_TOKENS, run))
            self._with_1h_ttl(-write_5m * (rates.write_1h - rates.write_5m) / 1e6)

    def _with_1h_ttl(self, saved_usd: float) -> None:
        if self._subagent:
            self._what_if.subagent_1h_usd += saved_usd
        else:
            self._what_if.main_1h_usd += saved_usd

    def _rewrite(self, last: e.Request, index: int, day: str, rates: Rates | None) -> Rewrite:
        step, ttl_seconds = self._steps[index], last.ttl_seconds or FIVE_MINUTES
        request, before = step.request, step.before
        expires_at = expiry(last.started_at, sorted(x.at for x in before if isinstance(x, e.Refreshed)), ttl_seconds)
        if any(isinstance(event, e.Compacted) for event in before):
            cause = "compacted"
        else:
            cause = "expired" if request.started_at > expires_at else _cause_inside_ttl(last, step)
        tokens = min(request.write_tokens, _cached(last) - request.read_tokens)
        written_for = ONE_HOUR if request.write_1h_tokens else FIVE_MINUTES
        rewrite = Rewrite(
            at=request.started_at,
            day=day,
            subagent=self._subagent,
            cause=cause,
            server_reason=request.miss_reason,
            waiting_on=_waiting_on(last, step),
            pause_seconds=request.started_at - expires_at + ttl_seconds,
            ttl_seconds=ttl_seconds,
            tokens=tokens,
            cost_usd=rates.rewrite_usd(tokens, written_for) if rates else None,
        )
        self._summary.rewrites.append(rewrite)
        return rewrite

    def _what_if_avoided(self, rewrite: Rewrite, last: e.Request, index: int, rates: Rates) -> None:
        """Books what a hold, a fresh start or a 1 h TTL would have saved."""
        what_if, lost_usd, ttl_seconds = self._what_if, rewrite.cost_usd or 0, rewrite.ttl_seconds
        # After a model switch or a resume, a cache that had lasted would have been of no use.
        avoidable = not isinstance(_cause_inside_ttl(last, self._steps[index]), e.Reason)
        if not self._subagent and not last.tools:
            cache = PingEconomics(ttl_seconds, ttl_seconds, last.context_tokens, rewrite.tokens, rates)
            pings = pings_to_cover(rewrite.pause_seconds - ttl_seconds, usual_interval_seconds(ttl_seconds))
            if avoidable and pings <= Settings().hold_max_pings and pings * cache.hit_usd < lost_usd:
                what_if.hold_usd += lost_usd - pings * cache.hit_usd
                what_if.holds += 1
            if last.context_tokens >= LARGE_TOKENS and self._is_short_visit(index):
                first = self._steps[0].request
                saved_tokens = rewrite.tokens - min(first.write_tokens, LARGE_TOKENS // 2)
                what_if.fresh_start_usd += rates.rewrite_usd(max(saved_tokens, 0), ttl_seconds)
                what_if.fresh_starts += 1
        if avoidable and not is_long(ttl_seconds) and rewrite.pause_seconds <= ONE_HOUR:
            # The rewrite is charged the 1 h premium along with every other write, and would not have happened.
            self._with_1h_ttl(rates.rewrite_usd(rewrite.tokens, ONE_HOUR))

    def _is_short_visit(self, index: int) -> bool:
        """Whether a person came back, and had left again within a few requests."""
        visit = [step.request for step in self._steps[index : index + _SHORT_VISIT_REQUESTS + 1]]
        pauses = (later.started_at - one.started_at for one, later in pairwise(visit))
        left = len(visit) <= _SHORT_VISIT_REQUESTS or max(pauses) > ONE_HOUR
        return left and visit[0].origin is e.Origin.PERSON

    def _pause(self, last: e.Request, step: Step, hit: bool) -> None:
        summary = self._summary
        bar = bisect_left(PAUSE_EDGES, step.request.started_at - last.started_at)
        key = (last.ttl_seconds or FIVE_MINUTES, bar, hit)
        summary.pauses[key] = summary.pauses.get(key, 0) + 1
        summary.forecast = forecast = summary.forecast or Forecast()
        said_hit = forecasts_a_hit(last, step)
        forecast.returns += 1
        forecast.false_warm += said_hit and not hit
        forecast.false_cold += hit and not said_hit

    def _wake(self, opened: e.Opened, day: str, hit: bool | None, rewrite: Rewrite | None, cost_usd: float) -> Wakes:
        wake = self._summary.wakes.setdefault((day, opened.origin, opened.sender), Wakes())
        unknown = hit is None or not opened.at
        wake.wakes += 1
        wake.unknown_gap += unknown
        if hit and not unknown:
            wake.warm += 1
        else:
            wake.cold += 1
        # Batching saves a rewrite on a cold wake, and the whole first request of one that closely follows another.
        if opened.at and opened.at - self._woken_at.get((opened.origin, opened.sender), 0) < _BATCH_SECONDS:
            wake.batchable_usd += cost_usd
        else:
            self._woken_at[opened.origin, opened.sender] = opened.at
            wake.batchable_usd += (rewrite and rewrite.cause == "expired" and rewrite.cost_usd) or 0
        return wake


def _cached(request: e.Request) -> int:
    """With several iterations, the counts can be their sum."""
    tokens = request.read_tokens + request.write_tokens
    return tokens if tokens < request.context_tokens else request.context_tokens


def _opener(before: Sequence[object]) -> e.Opened | None:
    """The last, unless a person's prompt went with it. One that failed or was interrupted did not."""
    found, settled = None, False
    for event in before:
        if isinstance(event, e.Stopped):
            settled = False
        elif isinstance(event, e.Opened) and not settled:
            found, settled = event, event.origin is e.Origin.PERSON
    return found


def _cause_inside_ttl(last: e.Request, step: Step) -> str:
    if not same_model(last.model or "", step.request.model):
        return e.Reason.MODEL_CHANGED
    reasons = [e.Reason.RESUMED for event in step.before if isinstance(event, e.Exited)]
    reasons += [event.reason for event in step.before if isinstance(event, e.Doubted)]
    if reasons:
        return reasons[0]
    if last.fast != step.request.fast:
        return e.Reason.SETTINGS_CHANGED
    return "tools_loaded" if "ToolSearch" in last.tools else "skill_loaded" if "Skill" in last.tools else "unexplained"


def _waiting_on(last: e.Request, step: Step) -> str:
    stops = [event for event in step.before if isinstance(event, e.Stopped)]
    if last.tools and not any(stop.finished for stop in stops):
        if stops and _opener(step.before):
            return "you, after an interrupt"
        if ASKING_TOOLS.intersection(last.tools):
            return "a question or plan approval"
        return "a sub-agent" if _AGENT_TOOLS.intersection(last.tools) else "a tool or permission"
    return {e.Origin.PERSON: "you", e.Origin.TASK: "a background task"}.get(step.request.origin, "a wake")
