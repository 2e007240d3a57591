"""Says which versions of Claude Code find their cache again after a restart."""

import re

# Earlier versions build the start of the prompt afresh, and it seldom comes out the same.
_RESUME_KEEPS_CACHE_FROM = [2, 1, 268]


def resume_keeps_cache(version: str | None) -> bool:
    """Whether a resumed session sends what it sent before. An unknown version is not relied on to."""
    numbers = [int(number) for number in re.findall(r"\d{1,9}", version or "")]
    return numbers >= _RESUME_KEEPS_CACHE_FROM
