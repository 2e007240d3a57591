"""Writes an instant as our files and our JSON output give it."""

import time


def timestamp(at: float) -> str:
    """UTC, to the millisecond."""
    seconds, milliseconds = divmod(round(at * 1000), 1000)
    date_and_time = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{date_and_time}.{milliseconds:03}Z"
