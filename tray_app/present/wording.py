"""Numbers, times and users' text, as every display writes them."""

import re
from datetime import date, datetime

from tray_app.core.ledger import Day

LIST_PRICE_NOTE = "On a subscription, dollars are list-price equivalents."
# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitise_line(text: str, most: int = 60) -> str:
    """A user's text as one short line that cannot steer a terminal or reorder a row."""
    text = text[: most + 1]
    if not text.isprintable():
        text = _UNPRINTABLE.sub(" ", text)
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


def lifetime(ttl_seconds: int) -> str:
    return f"{ttl_seconds} s" if ttl_seconds % 60 else duration(ttl_seconds)


def time_of_day(at: float, *, seconds: bool = False) -> str:
    return datetime.fromtimestamp(at).strftime("%H:%M:%S" if seconds else "%H:%M")


def time_and_day(at: float, now: float) -> str:
    """For an instant in the next 24 hours."""
    is_today = date.fromtimestamp(at) == date.fromtimestamp(now)
    return time_of_day(at) if is_today else f"{time_of_day(at)} tomorrow"


def warming_result(total: Day) -> str:
    amounts = f"{dollars(total.spent_usd)} spent, {dollars(total.saved_usd)} saved, net {dollars(total.net_usd)}"
    return f"{plural(total.warms, 'warm')}, {amounts}"
