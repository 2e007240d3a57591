"""Says what each version of Claude Code does to its cache."""

_FIRST_RECENT = [2, 1, 100]
# Earlier versions build the start of the prompt afresh, and it seldom comes out the same.
_RESUME_KEEPS_CACHE_FROM = [2, 1, 268]
_COMPACTS_WHEN_IDLE_FROM = [2, 1, 289]


def is_recent_client(version: str | None) -> bool:
    """Whether it shares its system prompt between sessions and loads MCP tools late. An unknown version does."""
    return not version or _numbers(version) >= _FIRST_RECENT


def resume_keeps_cache(version: str | None) -> bool:
    """Whether a resumed session sends what it sent before. An unknown version is not relied on to."""
    return _numbers(version) >= _RESUME_KEEPS_CACHE_FROM


def compacts_when_idle(version: str | None) -> bool:
    return _numbers(version) >= _COMPACTS_WHEN_IDLE_FROM


def _numbers(version: str | None) -> list[int]:
    release, _, _ = (version or "").partition("-")
    return [int(part[:9]) for part in release.split(".") if part.isdecimal()]
