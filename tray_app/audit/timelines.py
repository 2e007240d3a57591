"""Lists each session's requests for the page, and folds them together where the page has no room for all."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import pairwise

from msgspec import Struct

from tray_app.audit.entries import Entry, Pause
from tray_app.audit.figures import grouped, known_cost
from tray_app.audit.findings import Finding
from tray_app.audit.record import Record
from tray_app.audit.report import SessionTotals
from tray_app.audit.usage import whole_usage
from tray_app.core.pricing import Prices

_SHARE_FOR_WORST = 0.3  # of the room: it shows the sessions that lost most in full, before the rest is shared out


class Lane(IntEnum):
    """Who sent a request."""

    MAIN = 0
    SUBAGENT = 1
    BACKGROUND = 2  # a mod, or the client for a compaction


class Stretch(Struct, gc=False):
    """A request, or several in a row in one lane."""

    lane: Lane
    started_at: float
    ended_at: float
    requests: int
    cost_usd: float | None
    context_tokens: int  # of the largest
    # Of its first request:
    is_rewrite: bool
    pause: Pause | None


class Timelines:
    """Reads the requests of a report's sessions."""

    def __init__(self, findings: Sequence[Finding], record: Record, prices: Prices) -> None:
        self._findings = grouped(findings, lambda finding: finding.session_id)
        self._record = record
        self._prices = prices

    def of_session(self, session_id: str, most: int) -> list[Stretch]:
        """In order of time. Each lane that was used gets at least one stretch."""
        stretches = [
            self._stretch(entry)
            for finding in self._findings[session_id]
            for entry in self._record.entries(finding.piece)
            if finding.period.includes(entry.request.answered_at)
        ]
        stretches.sort(key=lambda stretch: stretch.started_at)
        return _folded(stretches, most) if len(stretches) > most else stretches

    def _stretch(self, entry: Entry) -> Stretch:
        request = entry.request
        return Stretch(
            lane=_lane_of(entry),
            started_at=request.started_at,
            ended_at=request.answered_at,
            requests=1,
            cost_usd=known_cost(whole_usage(request, self._prices)),
            context_tokens=request.context_tokens,
            is_rewrite=entry.missed is not None,
            pause=entry.pause,
        )


def share_out(room: int, sessions: Sequence[SessionTotals]) -> Mapping[str, int]:
    """How many stretches each session may have, by its id, if there is room for so many in all."""
    shares = {}
    room_for_worst = room * _SHARE_FOR_WORST
    for session in sorted(sessions, key=lambda session: session.lost_total_usd or 0, reverse=True):
        if session.requests <= room_for_worst:
            shares[session.session_id] = session.requests
            room_for_worst -= session.requests
            room -= session.requests

    # The shortest go first, so that what they do not need is left for the longer ones.
    rest = sorted((one for one in sessions if one.session_id not in shares), key=lambda session: session.requests)
    for done, session in enumerate(rest):
        shares[session.session_id] = min(session.requests, room // (len(rest) - done))
        room -= shares[session.session_id]
    return shares


def _lane_of(entry: Entry) -> Lane:
    if entry.is_call:
        return Lane.BACKGROUND
    return Lane.SUBAGENT if entry.subagent else Lane.MAIN


def _folded(stretches: Sequence[Stretch], most: int) -> list[Stretch]:
    """Joins neighbours in each lane. The breaks that are kept are before rewrites, and then at the longest gaps."""
    lanes = grouped(stretches, lambda stretch: stretch.lane).values()
    neighbours = [pair for lane in lanes for pair in pairwise(lane)]
    neighbours.sort(key=lambda pair: (pair[1].is_rewrite, pair[1].started_at - pair[0].ended_at), reverse=True)
    begins_anew = {id(later) for _earlier, later in neighbours[: max(0, most - len(lanes))]}

    folded = []
    for first, *others in lanes:
        folded.append(first)
        for stretch in others:
            if id(stretch) in begins_anew:
                folded.append(stretch)
            else:
                _absorb(folded[-1], stretch)
    return sorted(folded, key=lambda stretch: stretch.started_at)


def _absorb(stretch: Stretch, later: Stretch) -> None:
    stretch.ended_at = max(stretch.ended_at, later.ended_at)
    stretch.requests += later.requests
    stretch.context_tokens = max(stretch.context_tokens, later.context_tokens)
    if later.cost_usd is not None:
        stretch.cost_usd = (stretch.cost_usd or 0) + later.cost_usd
