"""Tells the kinds of Claude Code apart."""


def is_headless(entrypoint: str | None) -> bool:
    """Whether it is `-p` or an SDK. Only the transcript can show that a person types in an app built on an SDK."""
    return entrypoint is not None and entrypoint.startswith("sdk")
