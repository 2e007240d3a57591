"""Tells from a reply's usage which TTL the server granted. It takes plain numbers, so that the hook can load it."""

from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR


def granted_ttl_seconds(written_5m: int | None, written_1h: int | None) -> int | None:
    """The TTL of the tokens written to the cache, or None if the usage shows no write.

    With writes of both kinds, the conversation's end has the shorter one, and the cache is whole only that long.
    """
    if written_5m:
        return FIVE_MINUTES
    if written_1h:
        return ONE_HOUR
    return None
