"""Turns the usage of a request that no transcript holds, such as a ping, into a `Request` that can be priced."""

from tray_app.claude.records import Usage
from tray_app.core.events import Request
from tray_app.core.ttl import is_long


def lone_request(usage: Usage, *, like: Request, at: float) -> Request:
    """What the usage does not say is taken from `like`, the request that it repeats."""
    fresh = usage.input_tokens or 0
    read = usage.cache_read_input_tokens or 0
    write = usage.cache_creation_input_tokens or 0
    split = usage.cache_creation
    if split and (split.ephemeral_1h_input_tokens or split.ephemeral_5m_input_tokens):
        write_1h = split.ephemeral_1h_input_tokens or 0
    else:
        write_1h = write if is_long(like.ttl_seconds) else 0
    return Request(
        id=like.id,
        started_at=at,
        answered_at=at,
        model=like.model,
        ttl_seconds=like.ttl_seconds,
        context_tokens=fresh + read + write,
        read_tokens=read,
        write_tokens=write,
        write_1h_tokens=write_1h,
        input_tokens=fresh,
        output_tokens=usage.output_tokens or 0,
        fast=usage.speed == "fast" if usage.speed else like.fast,
        us_only=usage.inference_geo == "us" if usage.inference_geo else like.us_only,
    )
