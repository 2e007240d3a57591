"""Replays a Claude folder's transcripts through the alert rules: `python -m tests.benchmarks.alerts FOLDER`.

All sessions are played together, on the transcripts' own clock. An interruption is one moment with a sound or a
notification; a run of ticks counts once. A loss is warned of if a warning came between the last reply and the rewrite.
"""

import argparse
import math
from collections import defaultdict
from functools import cache, partial
from typing import NamedTuple

import msgspec

from tray_app.audit.analysis import take_entries
from tray_app.audit.steps import read_transcript
from tray_app.audit.summing import summarise
from tray_app.claude import layout
from tray_app.claude.lines import RecordReader
from tray_app.claude.transcript import Conversation
from tray_app.core.alerts import Circumstances, Topic, due_alerts
from tray_app.core.events import Request
from tray_app.core.misses import Cause
from tray_app.core.pricing import Prices, PriceTable
from tray_app.core.rows import build_row
from tray_app.core.session import Session, apply
from tray_app.core.settings import Settings
from tray_app.core.view import ViewInputs, build_view
from tray_app.files.bundled import bundled
from tray_app.host.git_roots import find_project
from tray_app.sources.head import shared_prefix

POLICIES = ("quiet", "escalating")
JUST_AFTER_SECONDS = 0.002
TICK_GAP_SECONDS = 1.5


class Happening(NamedTuple):
    at: float
    session_id: str
    events: list


class Loss(NamedTuple):
    session_id: str
    paused_at: float
    at: float
    usd: float


class Score(NamedTuple):
    interruptions: int
    only_for_a_wait: int  # of those, the ones that say only that a session is waiting for the person
    warned_usd: float
    lost_usd: float


def scores(claude_dir):
    with open(bundled("assets", "prices.json"), "rb") as file:
        prices = Prices(msgspec.json.decode(file.read(), type=PriceTable), {})
    happenings, losses = read_history(claude_dir, prices)
    return {policy: score(replay(happenings, Settings(alerts=policy), prices), losses) for policy in POLICIES}


def read_history(claude_dir, prices):
    happenings = []
    losses = []
    seen_requests = set()
    for path in sorted(layout.transcripts(claude_dir)):
        if layout.is_agent_file(path):
            continue
        session_id = layout.transcript_session_id(path)
        own = list(happenings_in(path, session_id))
        entries = take_entries(read_transcript(path, None, ()))
        summary = summarise([entry for entry in entries if entry.request.id not in seen_requests], prices)
        for rewrite in summary.rewrites:
            if rewrite.cause is Cause.EXPIRED and not rewrite.subagent:
                losses.append(Loss(session_id, rewrite.at - rewrite.pause_seconds, rewrite.at, rewrite.cost_usd or 0))
        # A fork repeats its parent's requests, whose losses count once.
        seen_requests.update(event.id for one in own for event in one.events if isinstance(event, Request))
        happenings += own
    return sorted(happenings, key=lambda one: one.at), losses


def happenings_in(path, session_id):
    conversation = Conversation()
    is_first = True
    with open(path, "rb") as file:
        for record in RecordReader().records(file):
            if not record.isSidechain:
                conversation.read(record)
            events = conversation.take_events()
            requests = [event for event in events if isinstance(event, Request)]
            if requests and is_first:
                events.append(shared_prefix(requests[0], conversation.version))
                is_first = False
            if events and conversation.dating.latest_at:
                yield Happening(conversation.dating.latest_at, session_id, events)


def replay(happenings, settings, prices):
    """Yields each instant at which alerts are due, with them. Like the tray, it wakes only when something can be."""
    inputs = ViewInputs()
    row_of = partial(build_row, find_project=cache(find_project), stored=inputs, settings=settings, prices=prices)
    sessions = {}
    rows = {}
    sent = {}
    wake_at = math.inf
    position = 0
    while position < len(happenings) or wake_at < math.inf:
        now = min(wake_at, happenings[position].at if position < len(happenings) else math.inf)
        changed = {session_id for session_id, row in rows.items() if row.changes_at <= now}
        while position < len(happenings) and happenings[position].at <= now:
            _, session_id, events = happenings[position]
            for event in events:
                sessions[session_id] = apply(sessions.get(session_id) or Session(session_id), event)
            changed.add(session_id)
            position += 1
        rows |= {session_id: row_of(sessions[session_id], now=now) for session_id in changed}
        rows = {session_id: row for session_id, row in rows.items() if row.listed}
        view = build_view(rows.values(), inputs, settings, (), now)
        due = due_alerts(view, sent, Circumstances(now, started_at=0, has_desktop=True))
        sent = due.sent
        wake_at = min(due.next_at, view.changes_at) + JUST_AFTER_SECONDS
        if due.alerts:
            yield now, due.alerts


def score(moments, losses):
    interruptions = 0
    only_for_a_wait = 0
    ticked_at = -math.inf
    warnings = defaultdict(list)
    for now, alerts in moments:
        is_tick = all({rule.type for rule in alert.rules} == {"countdown"} for alert in alerts)
        if not (is_tick and now - ticked_at < TICK_GAP_SECONDS):
            interruptions += 1
        if all(alert.topic is Topic.WAITING for alert in alerts):
            only_for_a_wait += 1
        if is_tick:
            ticked_at = now
        for alert in alerts:
            if alert.topic is Topic.EXPIRY:
                warnings[alert.row.session_id].append(now)
    warned = [loss for loss in losses if any(loss.paused_at < at < loss.at for at in warnings[loss.session_id])]
    return Score(interruptions, only_for_a_wait, sum(loss.usd for loss in warned), sum(loss.usd for loss in losses))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a Claude folder, with its transcripts in projects/")
    print(f"{'alerts':<12}{'interruptions':>14}{'for a wait':>12}  warned of")
    for policy, one in scores(parser.parse_args().folder).items():
        dollars = f"${one.warned_usd:,.2f} of ${one.lost_usd:,.2f}"
        print(f"{policy:<12}{one.interruptions:>14}{one.only_for_a_wait:>12}  {dollars}")


if __name__ == "__main__":
    main()
