"""Words alerts. Those that are due together make one message."""

from collections.abc import Sequence

from msgspec import Struct

from tray_app.core.alerts import Alert, Channel, Topic
from tray_app.core.holding import IDLE_COMPACTION_TOKENS
from tray_app.core.settings import AlertRule
from tray_app.core.view import Row
from tray_app.present import wording
from tray_app.present.cards import Card

_MOST_LINES = 5


class Message(Struct, frozen=True):
    """The text of a notification or a push."""

    title: str
    body: str


def compose(alerts: Sequence[Alert], now: float) -> Message:
    """One message for alerts of one channel and topic."""
    first = alerts[0]
    card = Card(first.row)
    projects = _projects(alerts)
    match first.topic:
        case Topic.TTL_DROP:
            body = "It was 1 hour. This usually means that usage has gone past the plan's limit."
            return Message(f"{projects}: the cache now lasts 5 minutes", body)
        case Topic.HOLD_STOPPED:
            return Message(f"{projects}: cannot be kept warm any longer", _why_the_hold_stopped(card, now))
        case Topic.TURN_END:
            title = _label(first) or "turn finished"
            return Message(f"{projects}: {title}", f"The cache expires in {card.time_left_in_words(now)}.")
        case Topic.EXPIRY if len(alerts) > 1:
            return _warning_for_several(alerts, now)
        case Topic.EXPIRY:
            return _warning(first, now)


def describe(rule: AlertRule) -> str:
    """A rule as a line in the list of alerts in force."""
    what = {
        "bell": wording.plural(rule.count, "bell"),
        "sound": "a sound",
        "countdown": "a tick each second",
        "notify": "a notification",
    }[rule.type]
    when = "when a turn ends" if rule.threshold_seconds is None else f"at {rule.threshold_seconds:g} s left"
    limits = []
    if rule.ttl_seconds:
        limits.append(f"{wording.lifetime(rule.ttl_seconds)} cache")
    if rule.min_tokens:
        limits.append(f"from {wording.tokens(rule.min_tokens)} tokens")
    if rule.min_cost:
        limits.append(f"from {wording.dollars(rule.min_cost)}")
    if rule.soonest_only:
        limits.append("soonest session only")
    if rule.label:
        limits.append(wording.sanitise_line(rule.label))
    return f"{what} {when} ({', '.join(limits)})" if limits else f"{what} {when}"


def _warning(alert: Alert, now: float) -> Message:
    card = Card(alert.row)
    lines = []
    if label := _label(alert):
        lines.append(label)
    lines.append(f"Reply by {card.deadline(now)}, or {card.stake or 'the whole conversation'} will be sent again.")
    if _stays_here(alert) and _may_be_summarised(alert.row):
        lines.append("Claude Code may summarise the session first.")
    if _stays_here(alert) and alert.row.title:
        lines.append(f"Session: {card.title(100)}")  # last, because GNOME shows a single line
    return Message(f"{card.project}: cache expires in {card.time_left_in_words(now)}", "\n".join(lines))


def _warning_for_several(alerts: Sequence[Alert], now: float) -> Message:
    lines = [_one_of_several(alert, now) for alert in alerts[:_MOST_LINES]]
    if len(alerts) > _MOST_LINES:
        lines.append(f"and {len(alerts) - _MOST_LINES} more")
    if any(_stays_here(alert) and _may_be_summarised(alert.row) for alert in alerts):
        size = wording.tokens(IDLE_COMPACTION_TOKENS)
        lines.append(f"From {size} tokens, Claude Code may summarise a session first.")
    return Message(f"{len(alerts)} caches expire soon", "\n".join(lines))


def _one_of_several(alert: Alert, now: float) -> str:
    card = Card(alert.row)
    pieces = [f"{card.project}: {card.time_left_in_words(now)} ({card.deadline(now)})", card.stake]
    if _stays_here(alert):
        pieces.append(card.title(30))
    return ", ".join(piece for piece in pieces if piece)


def _why_the_hold_stopped(card: Card, now: float) -> str:
    assert card.row.hold
    text = f"Reason: {card.row.hold.decision.reason}."
    if card.row.seconds_left(now):
        text += f" The cache expires in {card.time_left_in_words(now)}."
    return text


def _stays_here(alert: Alert) -> bool:
    """A push leaves this machine, so it carries only the project, the time, the size and the cost."""
    return alert.channel is not Channel.PUSH


def _may_be_summarised(row: Row) -> bool:
    return row.long_ttl and (row.cache.context_tokens or 0) >= IDLE_COMPACTION_TOKENS


def _projects(alerts: Sequence[Alert]) -> str:
    names = dict.fromkeys(Card(alert.row).project for alert in alerts)
    return wording.sanitise_line(", ".join(names))


def _label(alert: Alert) -> str | None:
    labels = [rule.label for rule in alert.rules if rule.label]
    return wording.sanitise_line(labels[0], 100) if labels else None
