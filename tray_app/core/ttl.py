"""The two lifetimes that a prompt cache can have."""

FIVE_MINUTES = 300
ONE_HOUR = 3600
TTLS = {"5m": FIVE_MINUTES, "1h": ONE_HOUR}
_LONGEST_SHORT_SECONDS = 1200


def is_long(ttl_seconds: int | None) -> bool:
    """Whether to treat it as a 1 h cache. An assumed TTL can be of any length."""
    return ttl_seconds is not None and ttl_seconds > _LONGEST_SHORT_SECONDS
