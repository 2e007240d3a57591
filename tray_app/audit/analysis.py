"""Judges each request of a transcript by its recorded tokens, and makes an entry of it."""

import math
from collections.abc import Sequence
from copy import copy

from msgspec.structs import replace

from tray_app.audit import estimates
from tray_app.audit.entries import Arrival, Entry, Missed, Pause, Wake
from tray_app.audit.steps import MAIN, Past, Step, Thread, Transcript
from tray_app.audit.summary import PAUSE_SECONDS
from tray_app.audit.turns import opening_of, waiting_on
from tray_app.claude.requests import with_lasting_id
from tray_app.core.cache_status import State, cache_status, renewals
from tray_app.core.events import Opened, Origin, Pinged, Refreshed, Request
from tray_app.core.misses import cached_tokens, explain_miss, session_after, was_hit
from tray_app.core.ttl import FIVE_MINUTES

# A reply's last line can come this many requests late, and an estimate looks a few ahead.
_OPEN_STEPS = 32
# Wakes from one sender that are closer together than this could have been one.
_BATCH_SECONDS = 25 * 60


def take_entries(transcript: Transcript) -> list[Entry]:
    """An entry for each step and call. The transcript keeps only the last steps, which lines to come may change."""
    entries = []
    for name, thread in transcript.threads.items():
        pings = transcript.pings if name == MAIN else []
        entries += _take_from_thread(thread, pings, is_subagent=name != MAIN)
    for call in transcript.mod_calls:
        entries.append(Entry(call.request, not call.on_main_thread, is_call=True, plugin=call.plugin))
    transcript.mod_calls = []
    return entries


def forecasts_a_hit(previous: Request, step: Step) -> bool:
    """Whether the tray's own clock said "warm" just before the step's request."""
    session = session_after(previous, step.before)
    return cache_status(session, step.request.started_at, FIVE_MINUTES).state is State.WARM


def _take_from_thread(thread: Thread, pings: list[Request], *, is_subagent: bool) -> list[Entry]:
    steps = list(thread.steps.values())
    first_open = max(0, len(steps) - _OPEN_STEPS)
    thread.steps = {step.request.id: step for step in steps[first_open:]}
    if pings:
        steps = _with_renewals(thread.past.request, steps, pings)

    entries = _Judge(thread.past, steps, is_subagent=is_subagent).entries(range(first_open))
    # The open steps will be judged again, so they must leave no trace in the thread's past.
    entries += _Judge(copy(thread.past), steps, is_subagent=is_subagent).entries(range(first_open, len(steps)))

    if entries and _awaits_its_counts(entries[-1].request):
        entries.pop()
    if last_settled := thread.past.request:
        pings[:] = [ping for ping in pings if ping.started_at > last_settled.started_at]
    return entries


def _awaits_its_counts(request: Request) -> bool:
    """Some gateways give none before a reply's last line. Without its size the record could not know it again."""
    return not (request.context_tokens or request.output_tokens or request.ends_turn)


class _Judge:
    """Goes through a thread's steps in order, and notes in `past` what later steps depend on."""

    def __init__(self, past: Past, steps: Sequence[Step], *, is_subagent: bool) -> None:
        self._past = past
        self._steps = steps
        self._is_subagent = is_subagent

    def entries(self, indexes: range) -> list[Entry]:
        return [self._entry(index) for index in indexes]

    def _entry(self, index: int) -> Entry:
        step = self._steps[index]
        request = step.request
        previous = self._past.request
        self._past.request = request
        entry = Entry(with_lasting_id(request), self._is_subagent)

        hit = None
        if previous is None:
            self._past.first_write_tokens = request.write_tokens
        else:
            entry.previous_tokens = previous.context_tokens
            hit = was_hit(previous, request)
            if hit is False:
                entry.missed = self._missed(previous, index)
            has_paused = request.started_at - previous.answered_at >= PAUSE_SECONDS
            if has_paused and hit is not None and not self._is_subagent:
                entry.pause = _pause(previous, step, hit=hit)

        if step.before and (opening := opening_of(step)):
            entry.opens_turn = True
            entry.wake = self._open_turn(opening, hit=hit)
        else:
            entry.wake = self._past.wake
        return entry

    def _missed(self, previous: Request, index: int) -> Missed:
        step = self._steps[index]
        request = step.request
        miss = explain_miss(previous, step.before, request)
        return Missed(
            cause=miss.cause,
            waiting_on=waiting_on(previous, step),
            pause_seconds=miss.pause_seconds,
            ttl_seconds=miss.ttl_seconds,
            tokens=min(request.write_tokens, cached_tokens(previous) - request.read_tokens),
            is_avoidable=miss.is_avoidable,
            is_between_turns=not self._is_subagent and not previous.tools,
            fresh_start_tokens=estimates.tokens_of_fresh_start(
                previous, self._steps, index, self._past.first_write_tokens
            ),
        )

    def _open_turn(self, opening: Opened, *, hit: bool | None) -> Wake | None:
        """The wake that begins here, unless a person opened the turn."""
        if opening.origin is Origin.PERSON or self._is_subagent:
            self._past.wake = None
            return None
        self._past.wake = Wake(opening.origin, opening.sender)
        if hit is None or not opening.at:
            arrival = Arrival.UNKNOWN
        elif hit:
            arrival = Arrival.WARM
        else:
            arrival = Arrival.COLD
        return Wake(opening.origin, opening.sender, arrival, self._joins_a_batch(opening))

    def _joins_a_batch(self, opening: Opened) -> bool:
        """Puts a wake in its sender's current batch, or begins a new one."""
        sender = (opening.origin, opening.sender)
        began_at = self._past.batch_began_at.get(sender, -math.inf)
        if opening.at and opening.at - began_at < _BATCH_SECONDS:
            return True
        # A new dict, since a copy of the past shares the old one.
        self._past.batch_began_at = self._past.batch_began_at | {sender: opening.at}
        return False


def _pause(previous: Request, step: Step, *, hit: bool) -> Pause:
    return Pause(
        seconds=step.request.started_at - previous.started_at,
        ttl_seconds=previous.ttl_seconds or FIVE_MINUTES,
        hit=hit,
        forecast_hit=forecasts_a_hit(previous, step),
        waiting_on=waiting_on(previous, step),
    )


def _with_renewals(previous: Request | None, steps: Sequence[Step], pings: Sequence[Request]) -> list[Step]:
    """Adds to each step the renewals that mods' pings made since the request before it."""
    result = []
    for step in steps:
        refreshes = _renewals_between(previous, step.request, pings) if previous else []
        result.append(replace(step, before=(*step.before, *refreshes)))
        previous = step.request
    return result


def _renewals_between(previous: Request, request: Request, pings: Sequence[Request]) -> list[Refreshed]:
    between = [Pinged(ping) for ping in pings if previous.started_at < ping.started_at < request.started_at]
    return [Refreshed(at) for at in renewals(session_after(previous, between))]
