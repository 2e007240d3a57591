"""Sorts the relayed traffic by session and kind, for each session's keeper."""

import asyncio
import time
from collections.abc import Callable

from tray_app.proxy import calls
from tray_app.proxy.calls import Kind
from tray_app.proxy.keeper import Keeper
from tray_app.proxy.relay import Exchange

_MOST_SESSIONS = 4


class Observer:
    """Its work is put off to the event loop, so that neither its time nor its faults reach real traffic."""

    def __init__(self, new_keeper: Callable[[str], Keeper]) -> None:
        self.keepers: dict[str, Keeper] = {}
        self.session_ids: set[str] = set()  # of all that have come through
        self._new_keeper = new_keeper

    def began(self, exchange: Exchange) -> None:
        asyncio.get_running_loop().call_soon(self._began, exchange)

    def ended(self, exchange: Exchange) -> None:
        asyncio.get_running_loop().call_soon(self._ended, exchange)

    def _began(self, exchange: Exchange) -> None:
        session_id = exchange.headers.get(calls.SESSION_HEADER, "")
        self.session_ids.add(session_id)
        if _is_message(exchange) and (keeper := self.keepers.get(session_id)):
            keeper.demand.in_flight.add(exchange)
            keeper.credential = calls.api_key_headers(exchange.headers)

    def _ended(self, exchange: Exchange) -> None:
        try:
            if _is_message(exchange):
                self._sort(exchange)
        finally:
            exchange.body = b""  # the server's own objects can keep the exchange until the next garbage collection

    def _sort(self, exchange: Exchange) -> None:
        headers, reply = exchange.headers, exchange.reply
        for one in self.keepers.values():
            one.demand.in_flight.discard(exchange)
        kind = calls.kind_by_headers(headers)
        needs_body = kind in (None, Kind.MAIN) or calls.SESSION_HEADER not in headers
        body = calls.parse_body(exchange.body) if needs_body else None
        if not (session_id := calls.session_of(headers, body)):
            return
        keeper = self._keeper(session_id)
        keeper.credential = keeper.credential or calls.api_key_headers(headers)
        kind = kind or (calls.kind_by_body(body) if body else Kind.MAIN)
        if body and body.max_tokens in (0, 1):
            return  # a warm, from a proxy that runs inside this one
        if kind is Kind.SUBAGENT:
            finished = reply is not None and reply.stop_reason == "end_turn"
            keeper.demand.agent_seen(headers.get(calls.AGENT_HEADER, ""), time.time(), finished=finished)
        elif exchange.status != 200 or reply is None:
            return  # a failed request leaves the cache as it was
        elif kind is Kind.COMPACTION:
            keeper.drop()
        elif kind is Kind.MAIN and not body:
            keeper.drop("the request is too large to keep, or is not plain JSON")
        elif kind is Kind.MAIN and body and reply.usage:
            keeper.main_answered(exchange, body, reply.usage)
        elif reply.usage:
            keeper.side_answered(exchange, reply.usage)

    def _keeper(self, session_id: str) -> Keeper:
        keeper = self.keepers.pop(session_id) if session_id in self.keepers else self._new_keeper(session_id)
        self.keepers[session_id] = keeper  # the most recent last
        if len(self.keepers) > _MOST_SESSIONS:
            # A `claude -p` that a tool starts comes through here too, and must not push out its parent.
            older = list(self.keepers)[:-1]
            idle = next((one for one in older if not self.keepers[one].demand.has_work(time.time())), None)
            self.keepers.pop(idle or older[0]).drop(None if idle else f"more than {_MOST_SESSIONS} sessions need it")
        return keeper


def _is_message(exchange: Exchange) -> bool:
    return exchange.path.partition("?")[0] == "/v1/messages"
