"""Works out a conversation's requests from their replies: when each was sent, its TTL and its tokens.

A reply is written as several lines, one for each block of its content, and each repeats the usage. A cache's life runs
from the request's start, which recent clients record. With older ones it is the time of the prompt or tool result.

No id in a record is enough to know a request by. A copy of a reply can have another request id, and a gateway can leave
that out, or give every reply one message id. So a request's `id` is made of its message id and its size, and also of
its occasion if the message id may be made up.
"""

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude.granted_ttl import granted_ttl_seconds
from tray_app.claude.records import CacheCreation, Message, Record, Usage
from tray_app.claude.usage import (
    BILLED_REFUSALS,
    context_tokens_of,
    first_pass,
    is_plain,
    last_context_tokens,
    with_charges,
)
from tray_app.core.events import Origin, Request
from tray_app.core.models import is_claude
from tray_app.core.ttl import ONE_HOUR, TTLS

_FINAL_STOPS = frozenset({"end_turn", "stop_sequence", "max_tokens", "refusal"})
_REMEMBERED_REPLIES = 32  # another reply can come between a reply's lines
_OUT_OF_ORDER_SECONDS = 1  # how much earlier a line can be dated than the one before it
_SHORTEST_RANDOM_ID = 20


class _Attempt(Struct, array_like=True, gc=False):
    """The client's record of sending a request."""

    id: str | None
    sent_at: float


class _Reply(Struct, array_like=True, gc=False):
    """What a reply's earlier lines said."""

    id: str
    sent_tokens: int
    started_at: float
    origin: Origin
    send_recorded: bool
    is_complete: bool = False  # a line has had its stop reason, and so its final counts
    refusal_is_billed: bool = False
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
    _replies: dict[str, _Reply] = {}  # by label
    # Of the next request
    _origin: Origin | None = None  # None until the opening of a turn has been read
    _turn_opened_at: float | None = None
    _asked_at: float | None = None
    _attempt: _Attempt | None = None
    _sent_at: float | None = None
    _running_tools: int = 0

    def turn_opened(self, origin: Origin, at: float) -> None:
        self._origin = origin
        self._turn_opened_at = at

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

    def has_begun(self, record: Record, message: Message, usage: Usage) -> bool:
        """Whether a line of this reply has been read."""
        reply = self._replies.get(self._label(record, message))
        return reply is not None and not _is_another_reply(reply, context_tokens_of(first_pass(usage)))

    def answered(self, record: Record, message: Message, usage: Usage, at: float) -> Request:
        """The request as far as it is known, with this line of its reply."""
        has_one_price = is_plain(usage)
        first = usage if has_one_price else first_pass(usage)
        input_tokens = first.input_tokens or 0
        read_tokens = first.cache_read_input_tokens or 0
        write_tokens = first.cache_creation_input_tokens or 0
        sent_tokens = input_tokens + read_tokens + write_tokens
        label = self._label(record, message)
        reply = self._replies.get(label)
        if reply is None or _is_another_reply(reply, sent_tokens):
            reply = self._begin_reply(label, sent_tokens, record, at)
        elif self._asked_at and at < self._asked_at < at + _OUT_OF_ORDER_SECONDS:
            # This line follows a tool's result but is dated just before it, so the result would look unanswered.
            at = self._asked_at
        self.answered_at = at
        if message.stop_reason and sent_tokens:
            reply.is_complete = True
            reply.sent_tokens = sent_tokens
        blocks = message.content if isinstance(message.content, list) else ()
        for block in blocks:
            if block.type == "tool_use":
                reply.tools += (block.name or "",)
                self._running_tools += 1
            elif block.trigger:
                reply.refusal_is_billed = block.trigger.category in BILLED_REFUSALS
        if message.diagnostics and message.diagnostics.cache_miss_reason:
            reply.miss_reason = message.diagnostics.cache_miss_reason.type
        written = first.cache_creation or usage.cache_creation
        write_1h_tokens = self._note_ttl(message.model, written, write_tokens, record.promptCacheRequested)

        request = Request(
            reply.id,
            reply.started_at,
            at,
            model=message.model,
            ttl_seconds=self.ttl_seconds,
            context_tokens=sent_tokens,
            read_tokens=read_tokens,
            write_tokens=write_tokens,
            write_1h_tokens=write_1h_tokens,
            input_tokens=input_tokens,
            output_tokens=usage.output_tokens or 0,
            tools=reply.tools,
            ends_turn=message.stop_reason in _FINAL_STOPS,
            origin=reply.origin,
            send_recorded=reply.send_recorded,
            version=record.version,
        )
        # The rare fields are set apart: Python passes any more keywords through a dict, which slows a report by 6%.
        if has_one_price and not reply.miss_reason:
            return request
        request = replace(request, context_tokens=last_context_tokens(usage), miss_reason=reply.miss_reason)
        return with_charges(request, usage, refusal_is_billed=reply.refusal_is_billed)

    def _label(self, record: Record, message: Message) -> str:
        """What the lines of one reply have in common."""
        message_id = message.id or ""
        if len(message_id) >= _SHORTEST_RANDOM_ID or (record.requestId and message_id.startswith("msg_")):
            return message_id
        occasion = record.requestRef or record.requestId or self._turn_opened_at
        return f"{message_id} {occasion}"

    def _sent(self, at: float) -> None:
        if self._sent_at is None or at > self._sent_at:
            self._sent_at = at

    def _attempt_called(self, reference: str | None) -> _Attempt | None:
        if reference is not None and self._attempt and self._attempt.id == reference:
            return self._attempt
        return None

    def _begin_reply(self, label: str, sent_tokens: int, record: Record, at: float) -> _Reply:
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
        reply = _Reply(f"{label} {sent_tokens}", sent_tokens, started_at, self._origin or Origin.PERSON, send_recorded)
        self._replies[label] = reply
        return reply

    def _note_ttl(
        self, model: str | None, written: CacheCreation | None, write_tokens: int, requested: str | None
    ) -> int:
        """Updates the TTL, which a pure read leaves as it was. Returns the tokens that were written for an hour."""
        if model != self.model:
            self.model = model
            if not is_claude(model):
                self.ttl_seconds = None
        asks_for_another = requested is not None and requested != self._requested_ttl
        self._requested_ttl = requested
        if written:
            granted = granted_ttl_seconds(written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens)
            if granted:
                self.ttl_seconds = granted
                return written.ephemeral_1h_input_tokens or 0
        if not requested:
            return 0
        # The server has not said, so we go by what the client asked for. It asks even of models that have no cache.
        if write_tokens or (asks_for_another and is_claude(model)):
            self.ttl_seconds = TTLS.get(requested)
        return write_tokens if self.ttl_seconds == ONE_HOUR else 0


def with_lasting_id(request: Request) -> Request:
    """If a reply's first line had no counts, its id depends on whether that line was read. This one does not."""
    if not request.id.endswith(" 0"):
        return request
    sent_tokens = request.input_tokens + request.read_tokens + request.write_tokens
    return replace(request, id=f"{request.id.removesuffix(' 0')} {sent_tokens}")


def _is_another_reply(known: _Reply, sent_tokens: int) -> bool:
    """For a line with a known reply's label. Counts can change only until a reply is complete."""
    return known.is_complete and sent_tokens != known.sent_tokens
