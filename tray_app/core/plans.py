"""Plans holds for one session or many, so that together they fit the day's budget."""

from collections.abc import Iterable

from msgspec import Struct

from tray_app.core.holding import Hold, hold_terms
from tray_app.core.ledger import with_claim
from tray_app.core.view import Row, View
from tray_app.core.warming import Decision, Step, decide


class Planned(Struct, frozen=True):
    row: Row
    decision: Decision


class Plan(Struct, frozen=True):
    hold: Hold
    kept: tuple[Planned, ...]
    left_out: tuple[Planned, ...]
    already_held: tuple[Row, ...]  # until the deadline or later
    budget_left_usd: float

    @property
    def likely_usd(self) -> float:
        return sum(one.decision.likely_usd for one in self.kept)

    @property
    def worst_usd(self) -> float:
        return min(sum(one.decision.worst_usd for one in self.kept), self.budget_left_usd)


def plan_away(rows: Iterable[Row], view: View, hold: Hold) -> Plan:
    """Keeps the sessions that can last until the deadline. Pings that stop short of it would be wasted."""
    wanted, already_held = [], []
    for row in rows:
        if (row.held_until or 0) >= hold.until:
            already_held.append(row)
        else:
            wanted.append(row)
    return _plan(wanted, already_held, view, hold, whole_way=True)


def plan_one(row: Row, view: View, hold: Hold) -> Plan:
    """Keeps the session for as much of the time as the limits allow."""
    return _plan([row], [], view, hold, whole_way=False)


def _plan(rows: list[Row], already_held: list[Row], view: View, hold: Hold, *, whole_way: bool) -> Plan:
    terms = hold_terms(view.settings, hold)
    ledger = view.ledger
    kept, left_out = [], []
    for row in sorted(rows, key=_dearest_first):
        decision = decide(row.candidate, terms, ledger, hold.since)
        if decision.step is Step.STOP or (whole_way and decision.reason):
            left_out.append(Planned(row, decision))
        else:
            kept.append(Planned(row, decision))
            ledger = with_claim(ledger, row.session_id, decision.claim, hold.since)
    return Plan(
        hold=hold,
        kept=tuple(kept),
        left_out=tuple(left_out),
        already_held=tuple(already_held),
        budget_left_usd=max(0, terms.budget_usd - ledger.day(hold.since).spent_usd),
    )


def _dearest_first(row: Row) -> tuple[float, str]:
    """The order in which `decide` shares out the budget among holds that began together."""
    cache = row.candidate.cache
    return -cache.worst_usd if cache else 0, row.session_id
