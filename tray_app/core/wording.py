"""The words and number formats that every display shares."""

from collections.abc import Sequence
from datetime import date, datetime

from tray_app.core.events import Activity, Reason
from tray_app.core.ledger import Day
from tray_app.core.view import Look, Row

LIST_PRICE_NOTE = "On a subscription, dollars are list-price equivalents."
REASONS = {
    Reason.EXPIRED: "the cache ran out",
    Reason.COMPACTED: "the conversation was compacted",
    Reason.MODEL_CHANGED: "the model was switched",
    Reason.RESUMED: "a resumed session usually misses",
    Reason.EXITED: "it exited, and a resume usually misses",
    Reason.CLEARED: "it was cleared",
    Reason.SETTINGS_CHANGED: "a setting changed that usually loses the cache",
    Reason.NOT_CACHED: "nothing is cached",
    Reason.CLOCK_SKEW: "its transcript is dated in the future",
    Reason.NO_TTL: "this model records no cache lifetime",
}
ACTIVITIES = {Activity.WORKING: "working", Activity.WAITING: "waiting for you", Activity.ENDED: "ended"}
_LOOK_WORDS = {Look.HOT: "HOT", Look.COLD: "COLD", Look.UNTIMED: "?"}
_TWO_DIGITS = tuple(f"{number:02}" for number in range(60))
_SYMBOLS = {Look.GREEN: "🟢", Look.AMBER: "🟡", Look.RED: "🔴", Look.HOT: "🔥", Look.COLD: "❄️", Look.UNTIMED: "❓"}
# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = ((0, 0x20), (0x7F, 0xA0), (0x2028, 0x202F), (0x2066, 0x206A), (0xD800, 0xE000))


def plain(text: str, most: int = 60) -> str:
    """A user's text as one short line that cannot steer a terminal or reorder a row."""
    text = text[: most + 1]
    if not text.isprintable():
        text = "".join(" " if any(low <= ord(c) < high for low, high in _UNPRINTABLE) else c for c in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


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
    minutes = int(seconds // 60)
    if minutes >= 48 * 60:
        return f"{minutes // 1440} days"
    if minutes >= 60:
        return f"{minutes // 60} h" + (f" {minutes % 60} min" if minutes % 60 else "")
    return f"{minutes} min" if minutes else f"{int(seconds)} s"


def lifetime(ttl_seconds: int) -> str:
    return f"{ttl_seconds} s" if ttl_seconds % 60 else duration(ttl_seconds)


def time_of_day(at: float, *, seconds: bool = False) -> str:
    return datetime.fromtimestamp(at).strftime("%H:%M:%S" if seconds else "%H:%M")


def time_and_day(at: float, now: float) -> str:
    """For an instant in the next 24 hours."""
    is_today = date.fromtimestamp(at) == date.fromtimestamp(now)
    return time_of_day(at) if is_today else f"{time_of_day(at)} tomorrow"


def time_left(row: Row, now: float, *, by_second: bool = False) -> str:
    """One of "47 min", "4:32", "HOT" or "COLD", with a "?" when the cache is doubtful."""
    if row.look in _LOOK_WORDS:
        return _LOOK_WORDS[row.look]
    seconds, doubt = row.whole_seconds(now), "?" if row.clock.reason else ""
    if by_second or row.shows_seconds:
        return f"{seconds // 60}:{_TWO_DIGITS[seconds % 60]}{doubt}"
    return f"{seconds // 60} min{doubt}"


def symbol(row: Row) -> str:
    return _SYMBOLS[row.look]


def cost(row: Row) -> str | None:
    if row.cost_at_risk_usd is not None:
        return dollars(row.cost_at_risk_usd)
    return "price unknown" if row.tokens_at_risk and row.clock.ttl_seconds else None


def stake(row: Row) -> str | None:
    """Such as "300k tokens ($2.34)"."""
    if not row.tokens_at_risk:
        return None
    return f"{tokens(row.tokens_at_risk)} tokens" + (f" ({price})" if (price := cost(row)) else "")


def kept_warm(row: Row) -> str | None:
    """What every display says of a held session."""
    if not row.held:
        return None
    return f"kept warm until {time_of_day(row.held_until)}" if row.held_until else "kept warm for its sub-agents"


def hold_details(row: Row) -> str | None:
    if row.hold is None:
        return None
    status = kept_warm(row)
    if status is None:
        return f"Not kept warm: {row.hold.decision.reason}"
    episode = row.hold.episode
    if episode.warms:
        status += f": {plural(episode.warms, 'warm')}, {dollars(episode.spent_usd)}"
    return status.capitalize()


def warming_result(total: Day) -> str:
    amounts = f"{dollars(total.spent_usd)} spent, {dollars(total.saved_usd)} saved, net {dollars(total.net_usd)}"
    return f"{plural(total.warms, 'warm')}, {amounts}"


def total_at_risk(rows: Sequence[Row]) -> str:
    if not rows:
        return "No warm sessions"
    known = [row.cost_at_risk_usd for row in rows if row.cost_at_risk_usd is not None]
    if not known:
        return f"{plural(len(rows), 'session')}, cost unknown"
    at_least = "At least " if len(known) < len(rows) else ""
    return f"{at_least}{dollars(sum(known))} at risk in {plural(len(rows), 'session')}"


def cut_utf16(text: str, most_units: int) -> str:
    """Windows counts its limits in UTF-16 units."""
    data = text.encode("utf-16-le")
    return text if len(data) <= 2 * most_units else data[: 2 * most_units - 2].decode("utf-16-le", "ignore") + "…"


def around_time(row: Row) -> tuple[str, str]:
    """What comes before and after the time in a one-line display."""
    priced = row.counting and row.cost_at_risk_usd is not None
    note = "ended" if row.activity is Activity.ENDED else kept_warm(row)
    after = f" {cost(row)}" if priced else ""
    after += f" {plain(row.project.name)}"
    if note:
        after += f" ({note})"
    return symbol(row) + " ", after


def line(row: Row, now: float) -> str:
    """Such as "🟢 4:32 $1.15 myapp"."""
    return time_left(row, now, by_second=True).join(around_time(row))
