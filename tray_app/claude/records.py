"""Decodes a transcript line into the few fields that we use. Every field may be absent or null."""

import re
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, MsgspecError, Raw, Struct, field
from msgspec.json import Decoder

MAX_LINE_BYTES = 32 * 2**20
_NO_TEXT = Raw(b'""')
_ESSENTIAL_FIELDS = ("type", "timestamp", "isSidechain")

Count = Annotated[int, Meta(ge=0, le=10**10)]  # of tokens; any other number is a fault in the file


class _Part(Struct, gc=False):
    """A piece of a record. It is part of no cycle, so the garbage collector need not track it."""


class CacheCreation(_Part):
    """The tokens written to the cache, by TTL."""

    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class Tokens(_Part):
    """The counts of a request, or of one of its passes."""

    type: str | None = None
    model: str | None = None
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation: CacheCreation | None = None


class ServerToolUse(_Part):
    """The uses of those server tools that are charged for."""

    web_search_requests: Count | None = None


class Usage(Tokens):
    """What the server says that a request used."""

    iterations: list[Tokens] | None = None
    server_tool_use: ServerToolUse | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None


class Refusal(_Part):
    """Why a model declined, so that another had to answer."""

    category: str | None = None


class Block(_Part):
    """A piece of a message's content: text, a tool's use or its result."""

    type: str | None = None
    name: str | None = None
    text: Raw = _NO_TEXT  # left undecoded: it can be long, and only prompts are looked at
    trigger: Refusal | None = None


class Tagged(_Part):
    """An object of which only the kind matters."""

    type: str | None = None
    hookName: str | None = None


class Diagnostics(_Part):
    """The server's own account of a cache miss."""

    cache_miss_reason: Tagged | None = None


class Message(_Part):
    """A prompt, or a line of a reply."""

    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class TurnOrigin(_Part):
    """Who sent a prompt, as the client states it."""

    kind: str | None = None
    name: str | None = None
    address: str | None = field(default=None, name="from")


class QuotaLimits(_Part):
    """Comes with a request that a usage limit has refused."""

    resetsAt: float | None = None


class Record(_Part):
    """One line of a transcript. The fields have the client's names."""

    type: str | None = None
    subtype: str | None = None
    timestamp: datetime | None = None
    isSidechain: bool | None = None
    agentId: str | None = None
    sessionId: str | None = None
    cwd: str | None = None
    gitBranch: str | None = None
    entrypoint: str | None = None
    version: str | None = None
    message: Message | None = None
    content: Raw = _NO_TEXT
    # Requests and replies
    id: str | None = None
    querySource: str | None = None
    requestId: str | None = None
    requestRef: str | None = None
    promptCacheRequested: str | None = None
    credential: str | None = None
    apiError: str | None = None
    quotaLimits: QuotaLimits | None = None
    # What opened a turn
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    origin: TurnOrigin | None = None
    turnOrigin: str | None = None
    wakeupSource: str | None = None
    scheduledTaskId: str | None = None
    # Where the session has gone
    continuedInSessionId: str | None = None
    relocatedCwd: str | None = None
    # Hook runs and titles
    preventContinuation: bool | None = None
    attachment: Tagged | None = None
    data: Tagged | None = None
    customTitle: str | None = None
    agentName: str | None = None
    aiTitle: str | None = None


UNREADABLE = (MsgspecError, UnicodeDecodeError, RecursionError)
decode_record = Decoder(Record).decode
_decode_several = Decoder(Record).decode_lines
_decode_loosely = Decoder(Record, strict=False).decode
_decode_text = Decoder(str).decode


def decode_again(line: bytes) -> list[Record]:
    """A second try at a line that was refused. It may hold several records, if their line ends are CR or missing."""
    if not line.rstrip().endswith(b"}"):
        return []
    try:
        return _decode_several(line)
    except UNREADABLE:
        record = _decode_field_by_field(line)
        return [record] if record else []


def _decode_field_by_field(line: bytes) -> Record | None:
    """The record without those of its fields that have an unexpected type, unless it means nothing without them."""
    line = _without_half_surrogates(line)
    try:
        fields = msgspec.json.decode(line, type=dict[str, Raw])
    except UNREADABLE:
        return None
    is_reply = b'"usage"' in line
    kept = {}
    for name in fields.keys() & set(Record.__struct_fields__):
        field_alone = b'{"%b":%b}' % (name.encode(), fields[name])
        try:
            kept[name] = getattr(_decode_loosely(field_alone), name)
        except UNREADABLE:
            if name in _ESSENTIAL_FIELDS or (is_reply and name == "message"):
                return None
    return Record(**kept)


def _without_half_surrogates(line: bytes) -> bytes:
    """JavaScript leaves half a surrogate pair where it cuts text short, and the decoder refuses that."""
    sound = rb"\\\\|\\ud[89ab]..\\ud[c-f].."  # an escaped backslash, or a whole pair
    half = rb"\\ud[89a-f].."
    return re.sub(rb"(?i)(?P<sound>%b)|%b" % (sound, half), lambda found: found["sound"] or rb"\ufffd", line)


def text_of(record: Record) -> str:
    """The record's first text, without leading space."""
    content = record.message.content if record.message else None
    if isinstance(content, str):
        return content.lstrip()
    undecoded = _first_text(content) if content else record.content
    try:
        return _decode_text(undecoded).lstrip()
    except UNREADABLE:
        return ""


def _first_text(blocks: list[Block]) -> Raw:
    for block in blocks:
        if block.type == "text":
            return block.text
    return _NO_TEXT


def tool_results_in(record: Record) -> int:
    """How many tools' results the record holds."""
    content = record.message.content if record.message else None
    if not isinstance(content, list):
        return 0
    return [block.type for block in content].count("tool_result")
