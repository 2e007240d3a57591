"""Words alerts, merging those that are due together."""

from collections.abc import Sequence

from msgspec import Struct

from tray_app.core.alerts import Alert, Channel, Topic
from tray_app.core.holding import IDLE_COMPACTION_TOKENS
from tray_app.core.settings import AlertRule
from tray_app.core.view import Row
from tray_app.present import cards, wording
from tray_app.present.actions import Command

_MOST_LINES = 5

Button = tuple[str, Command]


class Message(Struct, frozen=True):
    title: str
    body: str


def compose(alerts: Sequence[Alert], now: float) -> Message:
    """One message for alerts of one channel and topic. A push leaves this machine, so it carries no title."""
    first, row = alerts[0], alerts[0].row
    if first.topic is Topic.TTL_DROP:
        body = "It was 1 hour. This usually means that usage has gone past the plan's limit."
        return Message(f"{_names(alerts)}: the cache now lasts 5 minutes", body)
    if first.topic is Topic.HOLD_HALTED and row.hold:
        body = f"Reason: {row.hold.decision.reason}."
        if row.seconds_left(now):
            body += f" The cache expires in {_left(row, now)}."
        return Message(f"{_names(alerts)}: cannot be kept warm any longer", body)
    if first.topic is Topic.STOP:
        title = _label(first) or "turn finished"
        return Message(f"{_names(alerts)}: {title}", f"The cache expires in {_left(row, now)}.")
    local = first.channel is not Channel.PUSH
    may_compact = local and any(_may_be_compacted(alert.row) for alert in alerts)
    if len(alerts) > 1:
        lines = [_line(alert.row, now, with_title=local) for alert in alerts[:_MOST_LINES]]
        if len(alerts) > _MOST_LINES:
            lines.append(f"and {len(alerts) - _MOST_LINES} more")
        if may_compact:
            lines.append(
                f"From {wording.tokens(IDLE_COMPACTION_TOKENS)} tokens, Claude Code may summarise a session first."
            )
        return Message(f"{len(alerts)} caches expire soon", "\n".join(lines))

    stake = cards.stake(row) or "the whole conversation"
    lines = [f"Reply by {_deadline(row, now)}, or {stake} will be sent again."]
    if may_compact:
        lines.append("Claude Code may summarise the session first.")
    if local:
        # The title comes last, because GNOME shows a single line.
        lines = [
            *filter(None, (_label(first), *lines, row.title and f"Session: {wording.sanitise_line(row.title, 100)}"))
        ]
    return Message(f"{_names(alerts)}: cache expires in {_left(row, now)}", "\n".join(lines))


def describe(rule: AlertRule) -> str:
    """A rule as a line in the list of alerts in force."""
    when = "when a turn ends" if isinstance(rule.at, str) else f"at {rule.at:g} s left"
    what = {"bell": wording.plural(rule.count, "bell"), "notify": "a notification", "countdown": "a tick each second"}
    limits = (
        rule.ttl_seconds and f"{wording.lifetime(rule.ttl_seconds)} cache",
        rule.min_tokens and f"from {wording.tokens(rule.min_tokens)} tokens",
        rule.min_cost and f"from {wording.dollars(rule.min_cost)}",
        rule.soonest_only and "soonest session only",
        rule.label and wording.sanitise_line(rule.label),
    )
    narrowed = ", ".join(str(limit) for limit in limits if limit)
    return f"{what.get(rule.type, 'a sound')} {when}" + (f" ({narrowed})" if narrowed else "")


def _names(alerts: Sequence[Alert]) -> str:
    return wording.sanitise_line(
        ", ".join(dict.fromkeys(wording.sanitise_line(alert.row.project.name, 30) for alert in alerts))
    )


def _label(alert: Alert) -> str | None:
    return next((wording.sanitise_line(rule.label, 100) for rule in alert.rules if rule.label), None)


def _left(row: Row, now: float) -> str:
    seconds = row.whole_seconds(now)
    return wording.plural(seconds // 60, "minute") if seconds >= 120 else wording.plural(seconds, "second")


def _deadline(row: Row, now: float) -> str:
    """A notification stays on the screen, where only a time of day stays true."""
    return wording.time_of_day(row.cache.expires_at or now, seconds=row.seconds_left(now) < 120)


def _may_be_compacted(row: Row) -> bool:
    return row.long_ttl and (row.cache.context_tokens or 0) >= IDLE_COMPACTION_TOKENS


def _line(row: Row, now: float, *, with_title: bool) -> str:
    when = f"{wording.sanitise_line(row.project.name, 30)}: {_left(row, now)} ({_deadline(row, now)})"
    return ", ".join(
        filter(None, (when, cards.stake(row), wording.sanitise_line(row.title or "", 30) if with_title else None))
    )
