"""Reads the model calls that a session made outside its turns: those of mods, and the client's own compactions.

The client keeps them beside the transcript. Each has a record as it is sent, and another as its usage comes back.
"""

import os
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tray_app.claude.dating import seconds
from tray_app.claude.records import MAX_LINE_BYTES, UNREADABLE, Usage
from tray_app.claude.usage import lone_request
from tray_app.core.events import Request


class ModelCall(Struct, array_like=True, gc=False):
    """A request that a mod or the client made, and that was answered."""

    request: Request
    plugin: str | None  # None for the client's own
    on_main_thread: bool  # it sent the main conversation again, and not a sub-agent's or a prompt of its own

    @property
    def is_ping(self) -> bool:
        return self.on_main_thread and self.plugin is not None


class _Sent(Struct):
    model: str | None = None
    origin: dict[str, Any] | None = field(default=None, name="from")


class _Came(Struct):
    usage: Usage | None = None


class _Attachment(Struct):
    plugin: str | None = None  # the client's own compactions have none
    sent: _Sent | None = None
    came: _Came | None = None


class _Line(Struct, rename="camel"):
    uuid: str
    parent_uuid: str | None = None
    timestamp: datetime | None = None
    attachment: _Attachment | None = None


class _Unanswered(Struct):
    sent: _Sent
    sent_at: float


class CallReader(Struct, array_like=True):
    """Follows one file. Calls can overlap, so an answer is traced to its sending through the records' parents."""

    _offset: int = 0
    _unanswered: dict[str, _Unanswered] = {}  # by the id of each call's latest record

    def read(self, path: str) -> list[ModelCall]:
        """The calls that have been answered since the last time."""
        calls = []
        with open(path, "rb") as file:
            has_shrunk = os.fstat(file.fileno()).st_size < self._offset
            if has_shrunk:
                self._offset = 0
            file.seek(self._offset)
            while data := file.readline(MAX_LINE_BYTES):
                if not data.endswith(b"\n") and len(data) < MAX_LINE_BYTES:
                    break  # it is still being written
                self._offset += len(data)
                if call := self._call_ended_by(data):
                    calls.append(call)
        return calls

    def _call_ended_by(self, data: bytes) -> ModelCall | None:
        try:
            line = msgspec.json.decode(data, type=_Line)
        except UNREADABLE:
            return None
        attachment = line.attachment or _Attachment()
        if attachment.sent and line.timestamp:
            self._unanswered[line.uuid] = _Unanswered(attachment.sent, seconds(line.timestamp))
            return None
        call = self._unanswered.pop(line.parent_uuid or "", None)
        if call is None:
            return None
        if attachment.came is None:  # a record between the sending and the answer
            self._unanswered[line.uuid] = call
            return None
        # The record's own id names the call, because a gateway can give many calls one request id.
        request = _request(call, line.uuid, attachment.came.usage or Usage())
        if not request.context_tokens:  # it failed, or was cut off
            return None
        origin = call.sent.origin
        on_main_thread = origin is not None and "agentId" not in origin
        return ModelCall(request=request, plugin=attachment.plugin or None, on_main_thread=on_main_thread)


def _request(call: _Unanswered, request_id: str, usage: Usage) -> Request:
    as_sent = Request(
        id=request_id,
        started_at=call.sent_at,
        answered_at=call.sent_at,
        model=call.sent.model,
        ttl_seconds=None,
        context_tokens=0,
    )
    return replace(lone_request(usage, like=as_sent, at=call.sent_at), send_recorded=True)
