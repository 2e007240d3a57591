"""Reads a Messages API request: whose it is, and how to send it again as a warm."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec import Raw, Struct

from tray_app.claude.layout import checked_id
from tray_app.claude.records import UNREADABLE
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR

SESSION_HEADER, AGENT_HEADER = "x-claude-code-session-id", "x-claude-code-agent-id"
_CLASS_HEADER = "x-claude-code-request-class"


class Kind(Enum):
    MAIN = auto()
    SUBAGENT = auto()
    COMPACTION = auto()
    SIDE = auto()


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
        """Of the last marker, which covers the conversation; None if nothing is marked."""
        parts = (self.tools, self.system, *(message.content for message in self.messages))
        markers = [block.cache_control for part in parts if isinstance(part, list) for block in part]
        last = self.cache_control or next(filter(None, reversed(markers)), None)
        return (ONE_HOUR if last.ttl == "1h" else FIVE_MINUTES) if last else None


def parse_body(data: bytes) -> Body | None:
    try:
        return msgspec.json.decode(data, type=Body)
    except UNREADABLE:
        return None


def session_of(headers: Mapping[str, str], body: Body | None) -> str | None:
    """Older clients name it only in the metadata, as JSON or as "…_session_<id>"."""
    user_id = (body and body.metadata and body.metadata.user_id) or ""
    found = user_id.partition("_session_")[2] or "".join(user_id.partition('"session_id"')[2].split('"')[1:2])
    try:
        return checked_id(headers.get(SESSION_HEADER) or found)
    except ValueError:
        return None


def kind_by_headers(headers: Mapping[str, str]) -> Kind | None:
    hint = headers.get(_CLASS_HEADER)
    if hint == "auxiliary":
        return Kind.SIDE
    # Sub-agents, a workflow's agents and teammates have an agent id, and their compactions are not the main thread's.
    if hint in ("subagent", "workflow", "teammate") or AGENT_HEADER in headers:
        return Kind.SUBAGENT
    return {"main": Kind.MAIN, "compaction": Kind.COMPACTION}.get(hint, Kind.SIDE) if hint else None


def kind_by_body(body: Body) -> Kind:
    """A recap, a suggestion or /btw marks the last reply and adds an unmarked question to it."""
    marked = [m.role for m in body.messages if isinstance(m.content, list) and any(b.cache_control for b in m.content)]
    return Kind.SIDE if not body.tools or marked[-1:] == ["assistant"] else Kind.MAIN


def api_key_headers(headers: Mapping[str, str]) -> dict[str, str] | None:
    """The credential, if it is an API key. A subscription's login must never be kept or used by us."""
    key, bearer = headers.get("x-api-key"), headers.get("authorization")
    if not key or key.startswith("sk-ant-oat") or bearer not in (None, f"Bearer {key}"):
        return None
    return {"x-api-key": key} | ({"authorization": bearer} if bearer else {})


def why_not_replayable(body: Body) -> str | None:
    if body.thread:
        return "the server holds the conversation, so the request cannot be sent again"
    if body.compaction is not None:
        return "the conversation is being compacted"
    if body.thinking and body.thinking.type == "enabled":
        return "with a thinking budget the API refuses a request for no output, and a full one could be costly"
    return None if body.ttl_seconds else "prompt caching is off"


def least_output_tokens(body: Body) -> int:
    """The API refuses max_tokens 0 beside a forced tool or an output format."""
    forces_tool = body.tool_choice is not None and body.tool_choice.type in ("any", "tool")
    has_format = body.output_config is not None and body.output_config.format
    return 1 if forces_tool or has_format else 0


def as_warm(data: bytes, max_tokens: int) -> bytes:
    """Everything that the cache depends on keeps its bytes."""
    members = msgspec.json.decode(data, type=dict[str, Raw])
    members.pop("stream", None)
    members.pop("fallback_credit_token", None)  # valid only with the original body
    return msgspec.json.encode({**members, "max_tokens": max_tokens})
