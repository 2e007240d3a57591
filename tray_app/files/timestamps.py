"""Writes an instant as our files and our JSON output give it."""

import time


def timestamp(at: float) -> str:
    """UTC, to the millisecond."""
    whole, milliseconds = divmod(round(at * 1000), 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + f".{milliseconds:03}Z"
