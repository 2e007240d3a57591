"""Puts a plan for keeping warm into words, for the menu and the command line."""

import math

from tray_app.core.plans import Plan, Planned
from tray_app.core.stops import StopReason
from tray_app.present import wording
from tray_app.present.cards import Card


def how_many(plan: Plan) -> str:
    total = wording.plural(len(plan.kept) + len(plan.left_out), "session")
    return f"{len(plan.kept)} of {total}" if plan.left_out else total


def estimate(plan: Plan) -> str:
    """Such as ", about $0.06"; empty if a price is unknown."""
    if any(one.row.cost_at_risk_usd is None for one in plan.kept):
        return ""
    return f", {_about(plan.likely_usd)}"


def worst_case(plan: Plan) -> str:
    left = wording.dollars(plan.budget_left_usd)
    return f"At worst {wording.dollars(plan.worst_usd)}, if pings miss. Today's budget has {left} left."


def cost(one: Planned) -> str:
    """What a session that is kept will cost."""
    decision = one.decision
    if one.row.candidate.economics is None:
        return "its cost, and whether it can last that long, are known after its next reply"
    if not decision.pings:
        return "it needs no ping"
    pings = wording.plural(decision.pings, "ping")
    worst = wording.dollars(decision.worst_usd)
    if one.row.cost_at_risk_usd is None:
        return f"{pings} at an unknown price, budgeted at up to {worst}"
    return f"{pings}, {_about(decision.likely_usd)}, at worst {worst}"


def shortfall(one: Planned, now: float) -> str:
    """Why a session cannot be kept warm until the deadline, and what it would take."""
    decision = one.decision
    economics = one.row.candidate.economics
    text = str(decision.reason)
    if decision.reason in (StopReason.COLD, StopReason.DOUBTFUL):
        text = Card(one.row).why_not_warm or text
    if economics and decision.needed_budget_usd:
        needed_usd = math.ceil(decision.needed_budget_usd * 100) / 100
        miss = wording.dollars(economics.worst_usd)
        text = f"a ping that misses costs {miss}, so it needs a warm_budget_usd of {wording.dollars(needed_usd)}"
    if decision.warm_until and (decision.keeps_warm or decision.reason is StopReason.SUMMARY):
        text = f"it can last only until {wording.time_and_day(decision.warm_until, now)}: {text}"
    return text


def kept_lines(plan: Plan) -> list[str]:
    lines = [f"{Card(one.row).name}: {cost(one)}" for one in plan.kept]
    return lines + [f"{Card(row).name}: already {Card(row).kept_warm}" for row in plan.already_held]


def left_out_lines(plan: Plan) -> list[str]:
    return [f"{Card(one.row).name}: {shortfall(one, plan.hold.since)}" for one in plan.left_out]


def _about(usd: float) -> str:
    amount = wording.dollars(usd)
    return amount if amount.startswith("<") else f"about {amount}"
