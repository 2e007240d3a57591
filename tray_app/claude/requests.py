"""Works out a conversation's requests from their replies: when each was sent, its TTL and its tokens.

A reply is written as several lines, one for each block of its content, and each repeats the usage. A cache's life runs
from the request's start, which recent clients record. With older ones it is the time of the prompt or tool result.
"""

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude.granted_ttl import granted_ttl_seconds
from tray_app.claude.records import Message, Record, Usage
from tray_app.claude.usage import last_context_tokens
from tray_app.core.events import Origin, Request
from tray_app.core.models import is_claude
from tray_app.core.ttl import ONE_HOUR, TTLS

_FINAL_STOPS = frozenset({"end_turn", "stop_sequence", "max_tokens", "refusal"})
_REMEMBERED_REPLIES = 32  # another reply can come between a reply's lines
_OUT_OF_ORDER_SECONDS = 1  # how much earlier a line can be dated than the one before it


class _Attempt(Struct, array_like=True, gc=False):
    """The client's record of sending a request."""

    id: str | None
    sent_at: float


class _Reply(Struct, array_like=True, gc=False):
    """What a reply's earlier lines said."""

    started_at: float
    origin: Origin
    send_recorded: bool
    tools: tuple[str, ...] = ()
    miss_reason: str | None = None


class Requests(Struct, array_like=True, gc=False):
    """Is told of all that can set off a request, and turns each line of a reply into a `Request`."""

    # Of the latest reply
    model: str | None = None
    answered_at: float | None = None
    ttl_seconds: int | None = None
    start_known: bool = False  # what set it off has been read too
    _requested_ttl: str | None = None
    _replies: dict[str, _Reply] = {}
    # Of the next request
    _origin: Origin | None = None  # None until the opening of a turn has been read
    _asked_at: float | None = None
    _attempt: _Attempt | None = None
    _sent_at: float | None = None
    _running_tools: int = 0

    def turn_opened(self, origin: Origin) -> None:
        self._origin = origin

    def asked(self, at: float) -> None:
        """Notes a prompt, a tool result or anything else on the user's side."""
        if self._asked_at is None or at > self._asked_at:
            self._asked_at = at

    def tools_finished(self, count: int, at: float) -> None:
        self._running_tools -= count
        if self._running_tools <= 0:  # the last tool to finish sets off the next request
            self._sent(at)

    def attempted(self, record: Record, at: float) -> None:
        """Notes the client's own record of sending a request."""
        self._attempt = _Attempt(record.id, at)
        is_a_subagents = (record.querySource or "").startswith("agent")
        if not is_a_subagents:
            self._sent(at)

    def take_sent_at(self) -> float | None:
        """When the latest request left, if one has since the last call."""
        sent_at = self._sent_at
        self._sent_at = None
        return sent_at

    def start_of(self, record: Record) -> float | None:
        """When the request was sent, given its reply's first line."""
        attempt = self._attempt_called(record.requestRef)
        return attempt.sent_at if attempt else self._asked_at

    def has_begun(self, request_id: str) -> bool:
        """Whether a line of this request's reply has been read."""
        return request_id in self._replies

    def answered(self, request_id: str, record: Record, message: Message, at: float) -> Request:
        """The request as far as it is known, with this line of its reply."""
        usage = message.usage or Usage()
        reply = self._replies.get(request_id)
        if reply is None:
            reply = self._begin_reply(request_id, record, at)
        elif self._asked_at and at < self._asked_at < at + _OUT_OF_ORDER_SECONDS:
            # This line follows a tool's result but is dated just before it, so the result would look unanswered.
            at = self._asked_at
        self.answered_at = at
        if isinstance(message.content, list):
            for block in message.content:
                if block.type == "tool_use":
                    reply.tools += (block.name or "",)
                    self._running_tools += 1
        if message.diagnostics and message.diagnostics.cache_miss_reason:
            reply.miss_reason = message.diagnostics.cache_miss_reason.type
        write_1h_tokens = self._note_ttl(message.model, usage, record.promptCacheRequested)

        request = Request(
            id=request_id,
            started_at=reply.started_at,
            answered_at=at,
            model=message.model,
            ttl_seconds=self.ttl_seconds,
            context_tokens=last_context_tokens(usage),
            read_tokens=usage.cache_read_input_tokens or 0,
            write_tokens=usage.cache_creation_input_tokens or 0,
            write_1h_tokens=write_1h_tokens,
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            tools=reply.tools,
            ends_turn=message.stop_reason in _FINAL_STOPS,
            origin=reply.origin,
            send_recorded=reply.send_recorded,
        )
        # The rare fields are set apart: Python passes more than 15 keywords through a dict, which slows a report by 6%.
        fast = usage.speed == "fast"
        us_only = usage.inference_geo == "us"
        if fast or us_only or reply.miss_reason:
            return replace(request, fast=fast, us_only=us_only, miss_reason=reply.miss_reason)
        return request

    def _sent(self, at: float) -> None:
        if self._sent_at is None or at > self._sent_at:
            self._sent_at = at

    def _attempt_called(self, reference: str | None) -> _Attempt | None:
        if reference is not None and self._attempt and self._attempt.id == reference:
            return self._attempt
        return None

    def _begin_reply(self, request_id: str, record: Record, at: float) -> _Reply:
        attempt = self._attempt_called(record.requestRef) if self._attempt else None
        started_at = attempt.sent_at if attempt else self._asked_at
        send_recorded = attempt is not None
        # Reading can begin in the middle of a reply, at a tool's result between its lines. That is not its start.
        read_from_before = self._origin is not None or self.answered_at is not None
        self.start_known = send_recorded or (started_at is not None and read_from_before)
        if started_at is None or started_at > at:
            started_at = at
        self._asked_at = None
        self._running_tools = 0
        if len(self._replies) >= _REMEMBERED_REPLIES:
            latest = self._replies.popitem()
            self._replies = dict([latest])
        reply = _Reply(started_at, self._origin or Origin.PERSON, send_recorded)
        self._replies[request_id] = reply
        return reply

    def _note_ttl(self, model: str | None, usage: Usage, requested: str | None) -> int:
        """Updates the TTL, which a pure read leaves as it was. Returns the tokens that were written for an hour."""
        if model != self.model:
            self.model = model
            if not is_claude(model):
                self.ttl_seconds = None
        asks_for_another = requested is not None and requested != self._requested_ttl
        self._requested_ttl = requested
        if written := usage.cache_creation:
            granted = granted_ttl_seconds(written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens)
            if granted:
                self.ttl_seconds = granted
                return written.ephemeral_1h_input_tokens or 0
        if not requested:
            return 0
        # The server has not said, so we go by what the client asked for. It asks even of models that have no cache.
        write_tokens = usage.cache_creation_input_tokens or 0
        if write_tokens or (asks_for_another and is_claude(model)):
            self.ttl_seconds = TTLS.get(requested)
        return write_tokens if self.ttl_seconds == ONE_HOUR else 0
