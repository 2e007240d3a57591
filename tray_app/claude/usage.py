"""Reads the token counts in a reply's usage.

One request can make several passes, listed under `iterations`: around a server tool, to an advisor, for a compaction,
or to a second model when the first declines. Its top-level counts are then the sum of some passes, or only the last.
So the bill comes from the list, and a size from one pass: the first for what was sent, the last for what it became.
"""

from msgspec.structs import replace

from tray_app.claude.granted_ttl import granted_ttl_seconds
from tray_app.claude.records import Tokens, Usage
from tray_app.core.events import Request
from tray_app.core.ttl import is_long

_FALLBACK = "fallback_message"
_ADVISOR = "advisor_message"
_COMPACTION = "compaction"
_CONVERSATION_PASSES = (None, "message", _FALLBACK)  # the others have a context of their own

# The values that leave the price as it is listed
_PLAIN_SPEEDS = frozenset({None, "", "standard"})
_PLAIN_TIERS = frozenset({None, "", "standard"})
_PLAIN_REGIONS = frozenset({None, "", "global", "not_available"})

# Anthropic's refusal pricing, January 2027: an attempt that is declined before any output is free, except for these.
BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def is_plain(usage: Usage) -> bool:
    """Whether it is one pass at the listed price with no other charge, so that its top-level counts say it all."""
    passes = usage.iterations
    return (
        (not passes or (len(passes) == 1 and passes[0].type in _CONVERSATION_PASSES))
        and usage.speed in _PLAIN_SPEEDS
        and usage.service_tier in _PLAIN_TIERS
        and usage.inference_geo in _PLAIN_REGIONS
        and not (usage.server_tool_use and usage.server_tool_use.web_search_requests)
    )


def first_pass(usage: Usage) -> Tokens:
    """The pass that shows whether the request found the cache, and for how long it renewed it."""
    return _conversation_passes(usage)[0]


def first_cached_tokens(usage: Usage) -> int:
    """The cached part of the request as it was sent, which is what sending it again would read."""
    first = first_pass(usage)
    return (first.cache_read_input_tokens or 0) + (first.cache_creation_input_tokens or 0)


def last_context_tokens(usage: Usage) -> int:
    """The size of the conversation as the request left it, which is what the next request builds on."""
    return context_tokens_of(_conversation_passes(usage)[-1])


def context_tokens_of(one: Tokens) -> int:
    return (one.input_tokens or 0) + (one.cache_read_input_tokens or 0) + (one.cache_creation_input_tokens or 0)


def was_compacted(usage: Usage) -> bool:
    """Whether the server replaced the conversation by a summary before it answered."""
    return any(one.type == _COMPACTION for one in usage.iterations or ())


def granted_ttl_of(usage: Tokens) -> int | None:
    """The TTL that the server granted, or None if the usage does not say."""
    written = usage.cache_creation
    if written is None:
        return None
    return granted_ttl_seconds(written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens)


def with_charges(request: Request, usage: Usage, *, refusal_is_billed: bool = False) -> Request:
    """The request with all else that its price depends on. What the usage does not say stays as it is."""
    is_listed = (
        (usage.speed in _PLAIN_SPEEDS or usage.speed == "fast")
        and (usage.inference_geo in _PLAIN_REGIONS or usage.inference_geo == "us")
        and usage.service_tier in _PLAIN_TIERS
    )
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else None
    request = replace(
        request,
        fast=usage.speed == "fast" if usage.speed else request.fast,
        us_only=usage.inference_geo == "us" if usage.inference_geo else request.us_only,
        unlisted_rate=not is_listed,
        web_searches=searches or 0,
    )
    billed = _conversation_passes(usage)
    if refusal_is_billed:
        billed += _declined_at_once(usage)
    billed += [one for one in usage.iterations or () if one.type not in _CONVERSATION_PASSES]
    if len(billed) == 1:
        return request
    first, *others = [_as_request(one, request) for one in billed]
    return replace(request, passes=(replace(first, web_searches=request.web_searches), *others))


def lone_request(usage: Usage, *, like: Request, at: float) -> Request:
    """A `Request` that can be priced, for one that no transcript holds, such as a ping.

    What the usage does not say is taken from `like`, the request that it repeats.
    """
    request = replace(_as_request(usage, like), started_at=at, answered_at=at)
    return with_charges(request, usage)


def _conversation_passes(usage: Usage) -> list[Tokens]:
    """The passes that worked on the conversation. Unless there are several, the top-level counts are the one."""
    declined = _declined_at_once(usage)
    listed = [one for one in usage.iterations or () if one.type in _CONVERSATION_PASSES and one not in declined]
    return listed if len(listed) > 1 else [usage]


def _declined_at_once(usage: Usage) -> list[Tokens]:
    """The attempts that gave no output before another model took over."""
    if not usage.iterations or usage.iterations[-1].type != _FALLBACK:
        return []
    return [one for one in usage.iterations[:-1] if one.type in _CONVERSATION_PASSES and one.output_tokens == 0]


def _as_request(one: Tokens, like: Request) -> Request:
    """These counts alone, with the time, the rates and any other thing that they lack taken from `like`."""
    write_tokens = one.cache_creation_input_tokens or 0
    if one.cache_creation and granted_ttl_of(one):
        write_1h_tokens = one.cache_creation.ephemeral_1h_input_tokens or 0
    elif is_long(like.ttl_seconds):
        write_1h_tokens = write_tokens
    else:
        write_1h_tokens = 0
    return Request(
        id=like.id,
        started_at=like.started_at,
        answered_at=like.answered_at,
        model=one.model or like.model,
        ttl_seconds=like.ttl_seconds,
        context_tokens=context_tokens_of(one),
        read_tokens=one.cache_read_input_tokens or 0,
        write_tokens=write_tokens,
        write_1h_tokens=write_1h_tokens,
        input_tokens=one.input_tokens or 0,
        output_tokens=one.output_tokens or 0,
        fast=like.fast and one.type != _ADVISOR,  # the speed is that of the model that answers
        us_only=like.us_only,
        unlisted_rate=like.unlisted_rate,
    )
