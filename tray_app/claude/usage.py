"""Reads the token counts in a reply's usage.

A request that uses server tools makes several passes, listed under `iterations`, and its top-level counts can be
their sum. So a conversation's size is taken from one pass: the first for what was sent, the last for what it became.
"""

from tray_app.claude.granted_ttl import granted_ttl_seconds
from tray_app.claude.records import Tokens, Usage
from tray_app.core.events import Request
from tray_app.core.ttl import is_long

_CONVERSATION_PASSES = (None, "message")  # the others, such as a compaction, have a context of their own


def first_cached_tokens(usage: Usage) -> int:
    """The cached part of the request as it was sent, which is what sending it again would read."""
    first = _passes(usage)[0]
    return (first.cache_read_input_tokens or 0) + (first.cache_creation_input_tokens or 0)


def last_context_tokens(usage: Usage) -> int:
    """The size of the conversation as the request left it, which is what the next request builds on."""
    last = _passes(usage)[-1] if usage.iterations else usage
    return (last.input_tokens or 0) + (last.cache_read_input_tokens or 0) + (last.cache_creation_input_tokens or 0)


def _passes(usage: Usage) -> list[Tokens]:
    """The passes over the conversation. If none is listed, the usage itself is the only one."""
    listed = [one for one in usage.iterations or () if one.type in _CONVERSATION_PASSES]
    return listed or [usage]


def granted_ttl_of(usage: Usage) -> int | None:
    """The TTL that the server granted, or None if the usage does not say."""
    written = usage.cache_creation
    if written is None:
        return None
    return granted_ttl_seconds(written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens)


def lone_request(usage: Usage, *, like: Request, at: float) -> Request:
    """A `Request` that can be priced, for one that no transcript holds, such as a ping.

    What the usage does not say is taken from `like`, the request that it repeats.
    """
    input_tokens = usage.input_tokens or 0
    read_tokens = usage.cache_read_input_tokens or 0
    write_tokens = usage.cache_creation_input_tokens or 0
    if usage.cache_creation and granted_ttl_of(usage):
        write_1h_tokens = usage.cache_creation.ephemeral_1h_input_tokens or 0
    elif is_long(like.ttl_seconds):
        write_1h_tokens = write_tokens
    else:
        write_1h_tokens = 0
    return Request(
        id=like.id,
        started_at=at,
        answered_at=at,
        model=like.model,
        ttl_seconds=like.ttl_seconds,
        context_tokens=input_tokens + read_tokens + write_tokens,
        read_tokens=read_tokens,
        write_tokens=write_tokens,
        write_1h_tokens=write_1h_tokens,
        input_tokens=input_tokens,
        output_tokens=usage.output_tokens or 0,
        fast=usage.speed == "fast" if usage.speed else like.fast,
        us_only=usage.inference_geo == "us" if usage.inference_geo else like.us_only,
    )
