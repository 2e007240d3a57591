"""A session in words."""

from collections.abc import Sequence

from tray_app.core.events import Activity, Reason
from tray_app.core.view import Look, Row
from tray_app.present.wording import dollars, plural, sanitise_line, time_of_day, tokens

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


def time_left(row: Row, now: float, *, by_second: bool = False) -> str:
    """One of "47 min", "4:32", "HOT" or "COLD", with a "?" when the cache is doubtful."""
    if row.look in _LOOK_WORDS:
        return _LOOK_WORDS[row.look]
    seconds, doubt = row.whole_seconds(now), "?" if row.cache.reason else ""
    if by_second or row.shows_seconds:
        return f"{seconds // 60}:{_TWO_DIGITS[seconds % 60]}{doubt}"
    return f"{seconds // 60} min{doubt}"


def symbol(row: Row) -> str:
    return _SYMBOLS[row.look]


def cost(row: Row) -> str | None:
    if row.cost_at_risk_usd is not None:
        return dollars(row.cost_at_risk_usd)
    return "price unknown" if row.tokens_at_risk and row.cache.ttl_seconds else None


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


def total_at_risk(rows: Sequence[Row]) -> str:
    if not rows:
        return "No warm sessions"
    known = [row.cost_at_risk_usd for row in rows if row.cost_at_risk_usd is not None]
    if not known:
        return f"{plural(len(rows), 'session')}, cost unknown"
    at_least = "At least " if len(known) < len(rows) else ""
    return f"{at_least}{dollars(sum(known))} at risk in {plural(len(rows), 'session')}"


def around_time(row: Row) -> tuple[str, str]:
    """What comes before and after the time in a one-line display."""
    priced = row.counting and row.cost_at_risk_usd is not None
    note = "ended" if row.activity is Activity.ENDED else kept_warm(row)
    after = f" {cost(row)}" if priced else ""
    after += f" {sanitise_line(row.project.name)}"
    if note:
        after += f" ({note})"
    return symbol(row) + " ", after


def line(row: Row, now: float) -> str:
    """Such as "🟢 4:32 $1.15 myapp"."""
    return time_left(row, now, by_second=True).join(around_time(row))
