"""Sorts the relayed traffic by session and kind, for each session's warmer."""

import asyncio
import time
from collections.abc import Callable
from http import HTTPStatus

from tray_app.proxy import requests
from tray_app.proxy.relay import Exchange
from tray_app.proxy.requests import Body, Kind
from tray_app.proxy.session_warmer import SessionWarmer

_MOST_SESSIONS = 4


class TrafficRouter:
    """Tells each session's warmer of the requests that the relay has passed on.

    The work is put off to the event loop, so that neither its time nor its faults reach real traffic.
    """

    def __init__(self, new_warmer: Callable[[str], SessionWarmer]) -> None:
        self.warmers: dict[str, SessionWarmer] = {}  # by session id, the most recently used last
        self.session_ids: set[str] = set()  # of all that have come through
        self._new_warmer = new_warmer

    def began(self, exchange: Exchange) -> None:
        asyncio.get_running_loop().call_soon(self._began, exchange)

    def ended(self, exchange: Exchange) -> None:
        asyncio.get_running_loop().call_soon(self._ended, exchange)

    def _began(self, exchange: Exchange) -> None:
        session_id = exchange.headers.get(requests.SESSION_HEADER, "")
        self.session_ids.add(session_id)
        warmer = self.warmers.get(session_id)
        if warmer and _is_message(exchange):
            warmer.trigger.in_flight.add(exchange)
            warmer.credential = requests.api_key_headers(exchange.headers)

    def _ended(self, exchange: Exchange) -> None:
        for warmer in self.warmers.values():
            warmer.trigger.in_flight.discard(exchange)
        try:
            if _is_message(exchange):
                self._route(exchange)
        finally:
            exchange.body = b""  # the server's own objects can keep the exchange until the next garbage collection

    def _route(self, exchange: Exchange) -> None:
        headers = exchange.headers
        labelled_kind = requests.kind_by_headers(headers)
        body = None
        # Parsing takes time, and the headers say all that matters of most other requests.
        if labelled_kind in (None, Kind.MAIN) or requests.SESSION_HEADER not in headers:
            body = requests.parse_body(exchange.body)
        session_id = requests.session_of(headers, body)
        if session_id is None:
            return

        warmer = self._warmer_for(session_id)
        if warmer.credential is None:
            warmer.credential = requests.api_key_headers(headers)
        if body and requests.is_warm(body):
            return  # from a proxy that runs inside this one
        kind = labelled_kind or requests.kind_by_body(body)
        if kind is Kind.SUBAGENT:
            _tell_of_agent(warmer, exchange)
        else:
            _tell_of_answer(warmer, exchange, kind, body)

    def _warmer_for(self, session_id: str) -> SessionWarmer:
        warmer = self.warmers.pop(session_id, None) or self._new_warmer(session_id)
        if len(self.warmers) >= _MOST_SESSIONS:
            self._make_room()
        self.warmers[session_id] = warmer
        return warmer

    def _make_room(self) -> None:
        """Drops the oldest session that needs no warms, or failing that the oldest.

        A `claude -p` that a tool starts comes through here too, and must not push out its waiting parent.
        """
        for session_id, warmer in self.warmers.items():
            if not warmer.trigger.has_work(time.time()):
                self.warmers.pop(session_id).drop()
                return
        oldest = next(iter(self.warmers))
        self.warmers.pop(oldest).drop(f"more than {_MOST_SESSIONS} sessions need it")


def _tell_of_agent(warmer: SessionWarmer, exchange: Exchange) -> None:
    agent_id = exchange.headers.get(requests.AGENT_HEADER, "")
    finished = exchange.reply is not None and exchange.reply.stop_reason == "end_turn"
    warmer.trigger.agent_seen(agent_id, time.time(), finished=finished)


def _tell_of_answer(warmer: SessionWarmer, exchange: Exchange, kind: Kind, body: Body | None) -> None:
    if exchange.status != HTTPStatus.OK or exchange.reply is None:
        return  # a failed request leaves the cache as it was
    usage = exchange.reply.usage
    if kind is Kind.COMPACTION:
        warmer.drop()
    elif kind is Kind.SIDE:
        if usage:
            warmer.side_answered(exchange, usage)
    elif body is None:
        warmer.drop("the request is too large to keep, or is not plain JSON")
    elif usage:
        warmer.main_answered(exchange, body, usage)


def _is_message(exchange: Exchange) -> bool:
    path, _, _query = exchange.path.partition("?")
    return path == "/v1/messages"
