"""Tells from a reply's usage which TTL the server granted. The hook imports this, so it imports nothing."""

SHORT_TTL_SECONDS = 5 * 60
LONG_TTL_SECONDS = 60 * 60


def granted_ttl_seconds(written_5m: int | None, written_1h: int | None) -> int | None:
    """The TTL of the tokens written to the cache, or None if the usage shows no write.

    With writes of both kinds, the conversation's end has the shorter one, and the cache is whole only that long.
    """
    if written_5m:
        return SHORT_TTL_SECONDS
    if written_1h:
        return LONG_TTL_SECONDS
    return None
