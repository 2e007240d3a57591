"""Plans holds for one session or many, so that together they fit the day's budget."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.holding import Hold, hold_terms
from tray_app.core.instants import is_after
from tray_app.core.ledger import Claim, with_claim
from tray_app.core.view import Row, View
from tray_app.core.warming import Decision, decide


class Planned(Struct, frozen=True):
    """A session, and what the hold would do for it."""

    row: Row
    decision: Decision


class Plan(Struct, frozen=True):
    """What a hold would keep warm and what that would cost, to be shown before it starts."""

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
    wanted = []
    already_held = []
    for row in rows:
        if is_after(hold.until, row.held_until):
            wanted.append(row)
        else:
            already_held.append(row)
    plan = _plan(wanted, view, hold, whole_way=True)
    return replace(plan, already_held=tuple(already_held))


def plan_one(row: Row, view: View, hold: Hold) -> Plan:
    """Keeps the session for as much of the time as the limits allow."""
    return _plan([row], view, hold, whole_way=False)


def _plan(rows: list[Row], view: View, hold: Hold, *, whole_way: bool) -> Plan:
    rows = sorted(rows, key=_dearest_first)
    decisions = _decide_together(rows, view, hold, whole_way=whole_way)
    planned = [Planned(row, decisions[row.session_id]) for row in rows]
    spent_usd = view.ledger.day(hold.since).spent_usd
    return Plan(
        hold=hold,
        kept=tuple(one for one in planned if _is_kept(one.decision, whole_way=whole_way)),
        left_out=tuple(one for one in planned if not _is_kept(one.decision, whole_way=whole_way)),
        already_held=(),
        budget_left_usd=max(0, view.settings.warm_budget_usd - spent_usd),
    )


def _decide_together(rows: list[Row], view: View, hold: Hold, *, whole_way: bool) -> dict[str, Decision]:
    """Each session's decision, by its id, when the others have made their claims on the budget."""
    terms = hold_terms(view.settings, hold)
    ledger = view.ledger
    decisions = {}
    # Twice, because a session that joins the plan can move the turns of those before it forward.
    for _ in range(2):
        still_kept = []
        for row in rows:
            decision = decide(row.candidate, terms, ledger, hold.since)
            decisions[row.session_id] = decision
            claim = view.ledger.claims.get(row.session_id)  # if left out, it goes on under the hold that it had
            if _is_kept(decision, whole_way=whole_way):
                still_kept.append(row)
                claim = _with_a_spare_ping(decision) or claim
            ledger = with_claim(ledger, row.session_id, claim, hold.since)
        rows = still_kept
    return decisions


def _is_kept(decision: Decision, *, whole_way: bool) -> bool:
    stops_short = decision.reason is not None
    return decision.keeps_warm and not (whole_way and stops_short)


def _with_a_spare_ping(decision: Decision) -> Claim | None:
    """The decision's claim, with money for one ping more.

    As the budget runs down the pings come to take turns, and a session that pings early can need another.
    """
    if decision.claim is None:
        return None
    one_ping_usd = decision.claim.likely_usd / decision.pings
    return replace(decision.claim, likely_usd=one_ping_usd * (decision.pings + 1))


def _dearest_first(row: Row) -> tuple[float, str]:
    """The order in which `decide` shares out the budget among holds that began together."""
    cache = row.candidate.economics
    worst_usd = cache.worst_usd if cache else 0
    return -worst_usd, row.session_id
