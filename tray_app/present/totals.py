"""Puts into words what holds for all sessions together: the total at risk, and the usage limits."""

import os
from collections.abc import Sequence

from tray_app.core.events import LimitReading
from tray_app.core.view import Row, View
from tray_app.present import wording

_WINDOWS = {"five_hour": "5 h limit", "seven_day": "Weekly limit"}
_SUBSCRIBER_NOTE = "Dollars are API list prices, which your plan does not charge."


def total_at_risk(rows: Sequence[Row]) -> str:
    """A session that will be summarised loses no money, so it is counted apart."""
    to_expire = [row for row in rows if not row.summary_at]
    parts = [_at_risk(to_expire)] if to_expire else []
    if len(to_expire) < len(rows):
        parts.append(f"{wording.plural(len(rows) - len(to_expire), 'session')} will be summarised")
    return "; ".join(parts) or "No warm sessions"


def dollars_note(rows: Sequence[Row]) -> str | None:
    """What the dollars mean. None if these sessions are known to pay them."""
    if any(row.subscriber for row in rows):
        return _SUBSCRIBER_NOTE
    return None if any(row.subscriber is False for row in rows) else wording.LIST_PRICE_NOTE


def limit_lines(view: View, now: float) -> list[str]:
    """Such as "5 h limit: 87%, resets 18:43 (read 3 min ago)"."""
    has_several_accounts = len({reading.claude_dir for reading in view.limits}) > 1
    return [_limit_line(reading, now, names_account=has_several_accounts) for reading in view.limits]


def limits_beside_an_offer(rows: Sequence[Row], view: View, now: float) -> list[str]:
    """A ping draws on a subscription's limits, so whoever is offered one should see them."""
    return limit_lines(view, now) if any(row.subscriber is not False for row in rows) else []


def after_the_limit(view: View, now: float) -> str | None:
    """Such as "3 sessions go on at 19:53 and send 900k tokens again"."""
    rows = [row for row in view.listed if row.rewrites_after_limit]
    resets = [row.limit_wait.resets_at for row in rows if row.limit_wait and row.limit_wait.continues]
    if len(resets) < 2 or len(resets) < len(rows):
        return None  # their own rows say it
    tokens = wording.tokens(sum(row.cache.context_tokens or 0 for row in rows))
    return f"{len(rows)} sessions go on from {wording.time_and_day(min(resets), now)} and send {tokens} tokens again"


def _at_risk(rows: Sequence[Row]) -> str:
    sessions = wording.plural(len(rows), "session")
    known = [row.cost_at_risk_usd for row in rows if row.cost_at_risk_usd is not None]
    dollars = wording.dollars(sum(known))
    if len(known) < len(rows):
        dollars = f"at least {dollars}"
    tokens = sum(row.cache.context_tokens or 0 for row in rows)
    if tokens and any(row.subscriber for row in rows):
        text = f"{wording.tokens(tokens)} tokens at risk in {sessions}"
        return f"{text} ({dollars})" if known else text
    return f"{dollars} at risk in {sessions}".capitalize() if known else f"{sessions}, cost unknown"


def _limit_line(reading: LimitReading, now: float, *, names_account: bool) -> str:
    name = _WINDOWS[reading.window]
    if names_account:
        name += f" of {wording.sanitise_line(os.path.basename(reading.claude_dir), 30)}"
    resets = wording.time_and_day(reading.resets_at, now)
    return f"{name}: {reading.used_percentage:.0f}%, resets {resets} (read {wording.age(now - reading.read_at)})"
