"""Decides what a session's waiter does next: ping, wait or leave. The waiter runs it as a program."""

import json
import os
import sys
import time
from typing import Any

from tray_app.app.engine import Engine
from tray_app.core import warming
from tray_app.core.activity import is_compacting
from tray_app.core.events import Activity, Origin, Request
from tray_app.core.expiry import State
from tray_app.core.pricing import CEILING_RATES, Prices
from tray_app.core.warming import Ledger
from tray_app.exchange.paths import stamp_of
from tray_app.sources.lines import RecordReader
from tray_app.sources.transcript import Conversation
from tray_app.system.names import HOLDS
from tray_app.system.places import Places
from tray_app.system.stores import Stores
from tray_app.warming.booking import book_ping, end_hold_if_prompted, end_overtaken, settle

_RETRY_SECONDS = 3


def next_step(places: Places, session_id: str, transcript: str, pid: int, now: float) -> dict[str, Any]:
    watched = [places.state(HOLDS), places.config]
    stamps = [stamp_of(path) for path in watched]
    stores = Stores(places)
    end_hold_if_prompted(stores.holds, session_id, transcript, now)
    engine = Engine.for_session(places, session_id, transcript, pid, now, stores)
    session = engine.tracker.sessions.get(session_id)
    has_proxy = session and session.timer and session.timer.has_proxy
    if stores.ledger.value.episode(session_id).transcript_offset is not None:
        settle(stores.ledger, lambda ledger: _settled(ledger, session_id, transcript, engine.config.prices))
    elif session and session.request and not has_proxy:
        end_overtaken(stores.ledger, session_id, session.request.started_at)

    def wait(until: float) -> dict[str, Any]:
        return {"step": "wait", "until": until, "watch": watched, "stamps": stamps}

    row = engine.row(session_id, now)
    if not row or not row.attended:
        return {"step": "leave"}
    if row.in_flight:
        return wait(now + _RETRY_SECONDS)
    if not (cache := row.cache) or row.clock.state is State.COLD:
        return {"step": "leave"}
    if now < cache.warm_at:
        return wait(cache.warm_at)
    if not row.holding or row.clock.state is not State.WARM or not engine.config.is_applied:
        return wait(cache.expires_at)
    # In a turn or behind a dialog the text would be queued, and land in the middle of real work. A proxy may give up.
    if row.mid_turn or row.activity is Activity.WAITING or (session and is_compacting(session)) or has_proxy:
        return wait(now + _RETRY_SECONDS)
    halted = book_ping(stores.ledger, session_id, cache, row.holding.limits, now, os.path.getsize(transcript))
    if halted is warming.Halt.UNBOOKED:
        return wait(now + _RETRY_SECONDS)
    return wait(cache.expires_at) if halted else {"step": "ping", "until": cache.expires_at}


def _settled(ledger: Ledger, session_id: str, transcript: str, prices: Prices) -> Ledger:
    """Books what followed the last ping: its own usage, and the first real request."""
    conversation = Conversation()
    with open(transcript, "rb") as file:
        for record in RecordReader(ledger.episode(session_id).transcript_offset or 0).records(file):
            if not record.isSidechain:
                conversation.read(record)
    requests = list({event.id: event for event in conversation.events if isinstance(event, Request)}.values())
    if pings := [request for request in requests if request.origin is Origin.HOLD]:
        cost_usd = sum((prices.rates_of(ping) or CEILING_RATES).request_usd(ping) for ping in pings)
        ledger = warming.pinged(ledger, session_id, pings[0].read_tokens, cost_usd)
    if real := next((request for request in requests if request.origin is not Origin.HOLD), None):
        ledger = warming.returned(ledger, session_id, real.started_at, real.read_tokens)
    return ledger


if __name__ == "__main__":
    claude_dir, session_id, transcript, pid = sys.argv[1:]
    print(json.dumps(next_step(Places.of(claude_dir), session_id, transcript, int(pid), time.time())))
