"""Numbers, times and users' text, as every display writes them."""

import re
from datetime import date, datetime

from tray_app.core.ledger import Day

LIST_PRICE_NOTE = "On a subscription, dollars are list-price equivalents."
# Control characters, line separators, direction overrides and lone surrogates.
# It is left to `re` to compile on first use, because that is slow and most runs never need it.
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def sanitise_line(text: str, most: int = 60) -> str:
    """A user's text as one short line that cannot steer a terminal or reorder a row."""
    text = text[: most + 1]
    if not text.isprintable():
        text = re.sub(_UNPRINTABLE, " ", text)
    return text if len(text) <= most else text[: most - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def tokens(count: float) -> str:
    if count >= 999_500_000:
        return f"{count / 1e9:.1f}B"
    if count >= 999_500:
        return f"{count / 1e6:.1f}M"
    return f"{count / 1000:.0f}k" if count >= 1000 else f"{count:.0f}"


def dollars(amount: float) -> str:
    if 0 < amount < 0.005:
        return "<$0.01"
    return f"-${-amount:,.2f}" if amount <= -0.005 else f"${abs(amount):,.2f}"


def duration(seconds: float) -> str:
    hours, minutes = divmod(int(seconds // 60), 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours and minutes:
        return f"{hours} h {minutes} min"
    if hours:
        return f"{hours} h"
    return f"{minutes} min" if minutes else f"{int(seconds)} s"


def short_duration(seconds: int, *, to_the_second: bool) -> str:
    """Such as "47m", "4m36" or "42s"."""
    minutes, rest = divmod(seconds, 60)
    if not minutes:
        return f"{rest}s"
    return f"{minutes}m{rest:02}" if to_the_second else f"{minutes}m"


def age(seconds: float) -> str:
    """Such as "3 h ago", in the largest unit alone."""
    if seconds < 60:
        return "just now"
    unit_seconds = 3600 if seconds >= 3600 else 60
    return f"{duration(seconds - seconds % unit_seconds)} ago"


def lifetime(ttl_seconds: int) -> str:
    return f"{ttl_seconds} s" if ttl_seconds % 60 else duration(ttl_seconds)


def time_of_day(at: float, *, seconds: bool = False) -> str:
    return datetime.fromtimestamp(at).strftime("%H:%M:%S" if seconds else "%H:%M")


def time_and_day(at: float, now: float) -> str:
    day = date.fromtimestamp(at)
    days_ahead = (day - date.fromtimestamp(now)).days
    which_day = {-1: " yesterday", 0: "", 1: " tomorrow"}.get(days_ahead, f" on {day.isoformat()}")
    return time_of_day(at) + which_day


def warming_result(total: Day) -> str:
    amounts = f"{dollars(total.spent_usd)} spent, {dollars(total.saved_usd)} saved, net {dollars(total.net_usd)}"
    return f"{plural(total.warms, 'ping')}, {amounts}"
