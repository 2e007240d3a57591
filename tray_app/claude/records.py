"""Decodes a transcript line into the few fields that we use. Every field may be absent or null."""

import re
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, MsgspecError, Raw, Struct, field
from msgspec.json import Decoder

MAX_LINE_BYTES = 32 * 2**20
_NO_TEXT = Raw(b'""')

Count = Annotated[int, Meta(ge=0, le=10**10)]


class _Part(Struct, gc=False):
    pass


class CacheCreation(_Part):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class Tokens(_Part):
    type: str | None = None
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class Usage(Tokens):
    output_tokens: Count | None = None
    cache_creation: CacheCreation | None = None
    iterations: list[Tokens] | None = None
    speed: str | None = None
    inference_geo: str | None = None


class Block(_Part):
    type: str | None = None
    name: str | None = None
    text: Raw = _NO_TEXT  # left undecoded: it can be long, and only prompts are looked at


class Tagged(_Part):
    type: str | None = None
    hookName: str | None = None


class Diagnostics(_Part):
    cache_miss_reason: Tagged | None = None


class Message(_Part):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class TurnOrigin(_Part):
    kind: str | None = None
    name: str | None = None
    address: str | None = field(default=None, name="from")


class Record(_Part):
    type: str | None = None
    subtype: str | None = None
    timestamp: datetime | None = None
    isSidechain: bool | None = None
    agentId: str | None = None
    sessionId: str | None = None
    cwd: str | None = None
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
    # What opened a turn
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    origin: TurnOrigin | None = None
    turnOrigin: str | None = None
    wakeupSource: str | None = None
    scheduledTaskId: str | None = None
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
    try:
        return _decode_several(line)
    except UNREADABLE:
        return [record] if (record := _mended(line)) else []


def _mended(line: bytes) -> Record | None:
    """A side field of another type costs that field, not the record."""
    # JavaScript writes half a surrogate pair where it cuts text short.
    line = re.sub(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", lambda found: found[1] or rb"\ufffd", line)
    try:
        fields = msgspec.json.decode(line, type=dict[str, Raw])
    except UNREADABLE:
        return None
    kept = {}
    for name in fields.keys() & set(Record.__struct_fields__):
        try:
            kept[name] = getattr(_decode_loosely(b'{"%b":%b}' % (name.encode(), fields[name])), name)
        except UNREADABLE:
            if name in ("type", "timestamp", "isSidechain") or (name == "message" and b'"usage"' in line):
                return None
    return Record(**kept)


def text_of(record: Record) -> str:
    """The record's first text, without leading space."""
    content = record.message.content if record.message else None
    if isinstance(content, str):
        return content.lstrip()
    raw = next((block.text for block in content if block.type == "text"), _NO_TEXT) if content else record.content
    try:
        return _decode_text(raw).lstrip()
    except UNREADABLE:
        return ""
