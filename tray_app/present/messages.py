"""Words alerts. Those that are due together make one message."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from tray_app.core.alert_rules import Channel, is_running_out
from tray_app.core.alerts import Alert, Topic
from tray_app.core.events import Activity
from tray_app.core.holding import IDLE_COMPACTION_TOKENS
from tray_app.core.settings import WAITING_SECONDS, AlertRule
from tray_app.core.view import Row
from tray_app.present import wording
from tray_app.present.cards import Card

_MOST_LINES = 5
_MOMENTS = {
    "stop": "when a turn ends",
    "waiting": f"when a session has waited {wording.duration(WAITING_SECONDS)} for you",
}


class Message(Struct, frozen=True):
    """The text of a notification or a push."""

    title: str
    body: str


def compose(alerts: Sequence[Alert], now: float) -> Message:
    """One message for alerts of one channel and topic."""
    first = alerts[0]
    card = Card(first.row)
    who = card.heading if len(alerts) == 1 else f"{len(alerts)} sessions"
    match first.topic:
        case Topic.EXPIRY if len(alerts) > 1:
            return _warning_for_several(alerts, now)
        case Topic.EXPIRY:
            return _warning(first, now)
        case Topic.WAITING if len(alerts) > 1:
            return Message(f"{who} are waiting for you", _listing(alerts, lambda alert: Card(alert.row).need))
        case Topic.WAITING:
            return Message(f"{who}: {card.need}", _label(first) or _since_when_it_waits(card, now))
        case Topic.TURN_END:
            title = _label(first) or "turn finished"
            return Message(f"{who}: {title}", f"Reply by {card.deadline(now)}.")
        case Topic.TTL_DROP:
            body = "It was 1 hour. This usually means that usage has gone past the plan's limit."
            return Message(f"{who}: the cache now lasts 5 minutes", body)
        case Topic.HOLD_STOPPED if len(alerts) > 1:
            return Message(f"{who} cannot be kept warm any longer", _listing(alerts, _hold_reason))
        case Topic.HOLD_STOPPED:
            return Message(f"{who}: cannot be kept warm any longer", _why_the_hold_stopped(first, now))


def describe(rule: AlertRule) -> str:
    """A rule as a line in the list of alerts in force."""
    what = {
        "bell": wording.plural(rule.count, "bell"),
        "sound": "a sound",
        "countdown": "a tick each second",
        "notify": "a notification",
    }[rule.type]
    when = _MOMENTS[rule.at] if isinstance(rule.at, str) else f"at {rule.at:g} s left"
    limits = []
    if rule.ttl_seconds:
        limits.append(f"{wording.lifetime(rule.ttl_seconds)} cache")
    if rule.min_tokens:
        or_cost = f" or {wording.dollars(rule.or_from_cost)}" if rule.or_from_cost else ""
        limits.append(f"from {wording.tokens(rule.min_tokens)} tokens{or_cost}")
    if rule.min_cost:
        limits.append(f"from {wording.dollars(rule.min_cost)}")
    if rule.soonest_only:
        limits.append("soonest session only")
    if rule.label:
        limits.append(wording.sanitise_line(rule.label))
    return f"{what} {when} ({', '.join(limits)})" if limits else f"{what} {when}"


def _warning(alert: Alert, now: float) -> Message:
    """It gives a time of day, which stays true for as long as it is on the screen."""
    card = Card(alert.row)
    sentences = []
    if label := _label(alert):
        sentences.append(f"{label}.")
    if card.need:
        sentences.append(f"It {card.need}.")
    elif card.row.activity is Activity.WORKING:
        sentences.append("It is still working.")
    sentences.append(f"After that {card.after_the_deadline}.")
    if _stays_here(alert) and _may_be_summarised(alert.row):
        sentences.append("Claude Code may summarise the session first.")
    return Message(f"{_who(alert)}: {card.reply_by(now)}", " ".join(sentences))


def _warning_for_several(alerts: Sequence[Alert], now: float) -> Message:
    def what(alert: Alert) -> str:
        card = Card(alert.row)
        pieces = (card.need, f"by {card.deadline(now)}", card.stake)
        return ", ".join(piece for piece in pieces if piece)

    body = _listing(alerts, what)
    if any(_stays_here(alert) and _may_be_summarised(alert.row) for alert in alerts):
        body += f"\nFrom {wording.tokens(IDLE_COMPACTION_TOKENS)} tokens, Claude Code may summarise a session first."
    return Message(f"{len(alerts)} sessions: reply by {Card(alerts[0].row).deadline(now)}", body)


def _listing(alerts: Sequence[Alert], what: Callable[[Alert], str | None]) -> str:
    lines = [f"{_who(alert)}: {what(alert)}" for alert in alerts[:_MOST_LINES]]
    if len(alerts) > _MOST_LINES:
        lines.append(f"and {len(alerts) - _MOST_LINES} more")
    return "\n".join(lines)


def _since_when_it_waits(card: Card, now: float) -> str:
    row = card.row
    assert row.need
    text = f"It has been waiting since {wording.time_and_day(row.need.since, now)}."
    if is_running_out(row):
        text += f" After {card.deadline(now)} your next prompt {card.consequence}."
    return text


def _why_the_hold_stopped(alert: Alert, now: float) -> str:
    text = f"Reason: {_hold_reason(alert)}."
    if alert.row.seconds_left(now):
        text += f" The cache expires at {Card(alert.row).deadline(now)}."
    return text


def _hold_reason(alert: Alert) -> str:
    assert alert.row.hold
    return str(alert.row.hold.decision.reason)


def _who(alert: Alert) -> str:
    card = Card(alert.row)
    return card.heading if _stays_here(alert) else card.project


def _stays_here(alert: Alert) -> bool:
    """A push leaves this machine, so it names only the project, and never a title or a branch."""
    return alert.channel is not Channel.PUSH


def _may_be_summarised(row: Row) -> bool:
    """For a session whose client we cannot see. Of any other, the row knows."""
    if row.need or row.live_pid or row.summary_at:
        return False
    return row.long_ttl and (row.cache.context_tokens or 0) >= IDLE_COMPACTION_TOKENS


def _label(alert: Alert) -> str | None:
    labels = [rule.label for rule in alert.rules if rule.label]
    return wording.sanitise_line(labels[0], 100) if labels else None
