"""Tells the kinds and versions of Claude Code apart."""

import re

_FIRST_RECENT_VERSION = [2, 1, 100]


def is_recent_client(version: str | None) -> bool:
    """Whether it shares its system prompt between sessions and loads MCP tools late. An unknown version does."""
    if not version:
        return True
    numbers = [int(number) for number in re.findall(r"\d+", version)]
    return numbers >= _FIRST_RECENT_VERSION


def is_headless(entrypoint: str | None) -> bool:
    """Whether it is `-p` or an SDK. Only the transcript can show that a person types in an app built on an SDK."""
    return entrypoint is not None and entrypoint.startswith("sdk")
