"""Reads a Messages API request: whose it is, and how to send it again as a warm."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec import Raw, Struct

from tray_app.claude.layout import checked_id
from tray_app.claude.records import UNREADABLE
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

SESSION_HEADER = "x-claude-code-session-id"
AGENT_HEADER = "x-claude-code-agent-id"
_CLASS_HEADER = "x-claude-code-request-class"
_SUBSCRIPTION_TOKEN_PREFIX = "sk-ant-oat"


class Kind(Enum):
    """Which part of a session sent a request."""

    MAIN = auto()
    SUBAGENT = auto()
    COMPACTION = auto()
    SIDE = auto()  # such as a title, a recap or /btw


class _Marker(Struct):
    ttl: str | None = None


class _Block(Struct):
    cache_control: _Marker | None = None


class _Message(Struct):
    role: str = ""
    content: str | list[_Block] = ""


class _Typed(Struct):
    type: str | None = None


class _OutputConfig(Struct):
    format: Any = None


class _Metadata(Struct):
    user_id: str | None = None


class Body(Struct):
    """The parts of a request that warming depends on."""

    model: str
    messages: list[_Message]
    max_tokens: int | None = None
    system: str | list[_Block] | None = None
    tools: list[_Block] | None = None
    cache_control: _Marker | None = None
    thinking: _Typed | None = None
    tool_choice: _Typed | None = None
    output_config: _OutputConfig | None = None
    metadata: _Metadata | None = None
    speed: str | None = None
    inference_geo: str | None = None
    thread: Any = None
    compaction: Any = None

    @property
    def ttl_seconds(self) -> int | None:
        """The TTL of the last cache marker, which covers the conversation. None if nothing is marked."""
        message = self.last_marked_message
        in_messages = _last_marker(message.content) if message else None
        marker = self.cache_control or in_messages or _last_marker(self.system) or _last_marker(self.tools)
        if marker is None:
            return None
        return ONE_HOUR if marker.ttl == "1h" else FIVE_MINUTES

    @property
    def last_marked_message(self) -> _Message | None:
        for message in reversed(self.messages):
            if _last_marker(message.content):
                return message
        return None


def _last_marker(content: str | list[_Block] | None) -> _Marker | None:
    if isinstance(content, list):
        for block in reversed(content):
            if block.cache_control:
                return block.cache_control
    return None


def parse_body(data: bytes) -> Body | None:
    try:
        return msgspec.json.decode(data, type=Body)
    except UNREADABLE:
        return None


def session_of(headers: Mapping[str, str], body: Body | None) -> str | None:
    """The session's id, if the request has one that is safe as part of a file name."""
    try:
        return checked_id(headers.get(SESSION_HEADER) or _session_in_metadata(body))
    except ValueError:
        return None


def _session_in_metadata(body: Body | None) -> str | None:
    """Older clients name the session only inside the user id, as "…_session_<id>" or as JSON."""
    if body is None or body.metadata is None:
        return None
    user_id = body.metadata.user_id or ""
    found = re.search(r"_session_(.+)", user_id) or re.search(r'"session_id"\s*:\s*"([^"]+)"', user_id)
    return found[1] if found else None


def kind_by_headers(headers: Mapping[str, str]) -> Kind | None:
    """None if the client has not labelled the request."""
    label = headers.get(_CLASS_HEADER)
    if label == "auxiliary":
        return Kind.SIDE
    # Sub-agents, a workflow's agents and teammates have an agent id, and their compactions are not the main thread's.
    if label in ("subagent", "workflow", "teammate") or AGENT_HEADER in headers:
        return Kind.SUBAGENT
    if label == "main":
        return Kind.MAIN
    if label == "compaction":
        return Kind.COMPACTION
    return Kind.SIDE if label else None


def kind_by_body(body: Body | None) -> Kind:
    """Tells the kind of a request that has no label. One that cannot be read may be the main thread's."""
    if body is None:
        return Kind.MAIN
    if not body.tools:
        return Kind.SIDE
    # A recap, a suggestion or /btw marks the last reply and adds an unmarked question to it.
    marked = body.last_marked_message
    if marked and marked.role == "assistant":
        return Kind.SIDE
    return Kind.MAIN


def api_key_headers(headers: Mapping[str, str]) -> dict[str, str] | None:
    """The credential, if it is an API key. A subscription's login must never be kept or used by us."""
    key = headers.get("x-api-key")
    if not key or key.startswith(_SUBSCRIPTION_TOKEN_PREFIX):
        return None
    authorization = headers.get("authorization")
    if authorization is None:
        return {"x-api-key": key}
    if authorization == f"Bearer {key}":
        return {"x-api-key": key, "authorization": authorization}
    return None  # any other token may be a login


def why_not_replayable(body: Body) -> str | None:
    if body.thread:
        return "the server holds the conversation, so the request cannot be sent again"
    if body.compaction is not None:
        return "the conversation is being compacted"
    if body.thinking and body.thinking.type == "enabled":
        return "with a thinking budget the API refuses a request for no output, and a full one could be costly"
    if body.ttl_seconds is None:
        return "prompt caching is off"
    return None


def least_output_tokens(body: Body) -> int:
    """The lowest max_tokens for this request. The API refuses 0 beside a forced tool or an output format."""
    if body.tool_choice and body.tool_choice.type in ("any", "tool"):
        return 1
    if body.output_config and body.output_config.format:
        return 1
    return 0


def is_warm(body: Body) -> bool:
    return body.max_tokens in (0, 1)


def as_warm(data: bytes, max_tokens: int) -> bytes:
    """The request with no streaming and the least output. Everything that the cache depends on keeps its bytes."""
    members = msgspec.json.decode(data, type=dict[str, Raw])
    members.pop("stream", None)
    members.pop("fallback_credit_token", None)  # valid only with the original body
    return msgspec.json.encode({**members, "max_tokens": max_tokens})
