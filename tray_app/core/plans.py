"""Plans holds for one session or many, so that together they fit the day's budget."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.holding import Hold, hold_terms
from tray_app.core.ledger import Claim, with_claim
from tray_app.core.view import Row, View
from tray_app.core.warming import Decision, decide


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
    decisions: dict[str, Decision] = {}
    kept = rows = sorted(rows, key=_dearest_first)
    # Twice, because a session that joins the plan can move the turns of those before it forward.
    for _ in range(2):
        for row in kept:
            decisions[row.session_id] = decision = decide(row.candidate, terms, ledger, hold.since)
            claim = _with_a_spare_ping(decision) if _is_kept(decision, whole_way) else None
            # A session that is left out goes on under the hold that it had.
            ledger = with_claim(ledger, row.session_id, claim or view.ledger.claims.get(row.session_id), hold.since)
        kept = [row for row in kept if _is_kept(decisions[row.session_id], whole_way)]
    planned = [Planned(row, decisions[row.session_id]) for row in rows]
    return Plan(
        hold=hold,
        kept=tuple(one for one in planned if _is_kept(one.decision, whole_way)),
        left_out=tuple(one for one in planned if not _is_kept(one.decision, whole_way)),
        already_held=tuple(already_held),
        budget_left_usd=max(0, terms.budget_usd - ledger.day(hold.since).spent_usd),
    )


def _is_kept(decision: Decision, whole_way: bool) -> bool:
    return decision.keeps_warm and not (whole_way and decision.reason)


def _with_a_spare_ping(decision: Decision) -> Claim | None:
    """As the budget runs down the pings come to take turns, and one that goes early can need one more."""
    claim = decision.claim
    return claim and replace(claim, likely_usd=claim.likely_usd / decision.pings * (decision.pings + 1))


def _dearest_first(row: Row) -> tuple[float, str]:
    """The order in which `decide` shares out the budget among holds that began together."""
    cache = row.candidate.economics
    return -cache.worst_usd if cache else 0, row.session_id
