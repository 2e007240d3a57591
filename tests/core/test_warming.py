"""The decision and the ledger, on plain values."""

from collections import Counter
from datetime import date
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tray_app.core.holding import Hold
from tray_app.core.ledger import (
    Day,
    Episode,
    Ledger,
    Outcome,
    Reservation,
    Result,
    reserve,
    result_of_error,
    settle,
    with_claim,
)
from tray_app.core.pings import PingEconomics
from tray_app.core.plans import plan_away
from tray_app.core.pricing import Rates
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.warming import Candidate, Step, Terms, decide
from tray_app.hold.booking import reserved

MIDNIGHT = 1_790_035_200
T = MIDNIGHT + 3600
OPUS, FABLE = Rates(4, 5, 8, 0.2, 20), Rates(8, 10, 16, 0.2, 40)


def candidate(name="a", tokens=300_000, ttl=3600, at=T, *, rates=OPUS, **more):
    return Candidate(name, PingEconomics(at + ttl, ttl, tokens, tokens, rates), worked_at=at, **more)


def terms(seconds=7200, budget=10, most_pings=30, since=T):
    return Terms(budget_usd=budget, most_pings=most_pings, since=since, until=since + seconds)


def renewed(one, at):
    return replace(one, economics=replace(one.economics, expires_at=at + one.economics.ttl_seconds))


def after_one_ping(outcome, one=None):
    one = one or candidate()
    ledger, booked = reserved(Ledger(), one, T + 3000)
    return settle(ledger, booked.id, outcome)


def live_through(holds, until, answer_seconds=3):
    """Runs senders that ask once a second, and whose pings all hit. Gives the last expiries, and the ledger."""
    ledger, flying, holds = Ledger(), {}, dict(holds)
    for now in range(T, until):
        for name, (one, asked) in holds.items():
            if name in flying and now >= flying[name][1] + answer_seconds:
                ping_id, sent_at = flying.pop(name)
                ledger = settle(ledger, ping_id, Outcome(Result.HIT, one.economics.hit_usd))
                holds[name] = (one := renewed(one, sent_at)), asked
            if name not in flying and now >= asked.since:
                decision = decide(one, asked, ledger, now)
                ledger = with_claim(ledger, name, decision.claim, now)
                if decision.step is Step.PING:
                    ledger, booked = reserved(ledger, one, now)
                    flying[name] = booked.id, now
    return {name: one.economics.expires_at for name, (one, _) in holds.items()}, ledger


@pytest.mark.parametrize(("ttl", "due"), [(300, 270), (3600, 3000)])
def test_it_pings_shortly_before_the_expiry_and_never_after(ttl, due):
    steps = [decide(candidate(ttl=ttl), terms(), Ledger(), T + at).step for at in (due - 1, due, ttl - 6, ttl - 5)]
    assert steps == [Step.WAIT, Step.PING, Step.PING, Step.STOP]


@pytest.mark.parametrize(
    ("asked", "pings", "reason"),
    [
        (terms(1000), 3, None),
        (terms(80_000, most_pings=2), 2, StopReason.PING_LIMIT),
        (terms(80_000, budget=1.95), 4, StopReason.BUDGET),
        (terms(80_000), 23, StopReason.UNPROFITABLE),
    ],
)
def test_it_goes_exactly_as_far_as_it_promised(asked, pings, reason):
    promise = decide(candidate(ttl=300), asked, Ledger(), T)
    expiries, ledger = live_through({"a": (candidate(ttl=300), asked)}, T + 7000)
    assert (promise.pings, promise.reason, ledger.day(T).warms) == (pings, reason, pings)
    assert promise.warm_until == min(expiries["a"], asked.until)
    assert promise.likely_usd == pytest.approx(ledger.day(T).spent_usd)


def test_a_session_whose_worst_case_does_not_fit_is_refused_with_the_budget_that_would_do():
    large = candidate(tokens=900_000, rates=FABLE)
    refusal = decide(large, terms(6000), Ledger(), T)
    assert (refusal.step, refusal.reason, round(refusal.needed_budget_usd, 2)) == (Step.STOP, StopReason.BUDGET, 14.9)
    assert decide(large, terms(6000, budget=14.91), Ledger(), T + 3000).step is Step.PING


def test_ten_pings_that_do_not_fit_together_take_turns_and_all_are_in_time():
    holds = {str(number): (candidate(str(number), ttl=300), terms(900, budget=5)) for number in range(10)}
    expiries, _ = live_through(holds, T + 900, answer_seconds=14)
    assert min(expiries.values()) >= T + 900


@settings(max_examples=25)
@given(
    sessions=st.lists(st.tuples(st.integers(50_000, 800_000), st.integers(0, 230)), min_size=2, max_size=10),
    budget=st.floats(2, 10),
    seconds=st.integers(300, 1800),
)
def test_every_session_that_a_plan_keeps_reaches_the_deadline(sessions, budget, seconds):
    candidates = [candidate(str(number), size, 300, T - age) for number, (size, age) in enumerate(sessions)]
    rows = [SimpleNamespace(session_id=one.session_id, candidate=one, held_until=None) for one in candidates]
    view = SimpleNamespace(settings=Settings(warm_budget_usd=budget), ledger=Ledger())
    plan = plan_away(rows, view, Hold(T, T + seconds))
    holds = {one.row.session_id: (one.row.candidate, terms(seconds, budget)) for one in plan.kept}
    expiries, _ = live_through(holds, T + seconds)
    assert all(expires_at >= T + seconds for expires_at in expiries.values())


def test_a_ping_that_is_due_waits_for_a_request_that_is_under_way():
    decision = decide(candidate(busy=True), terms(), Ledger(), T + 3000)
    assert (decision.step, decision.ask_at) == (Step.WAIT, T + 3001)


def test_pings_that_fit_together_are_not_sent_early():
    ledger = with_claim(Ledger(), "b", decide(candidate("b"), terms(), Ledger(), T).claim, T)
    assert [decide(candidate(), terms(budget=usd), ledger, T).ask_at - T for usd in (10, 4)] == [3000, 2985]


def test_a_later_hold_takes_nothing_from_an_earlier_one():
    first, second = terms(3000, budget=2.7), terms(3000, budget=2.7, since=T + 5)
    expiries, _ = live_through({"a": (candidate(ttl=300), first), "b": (candidate("b", ttl=300), second)}, T + 3000)
    assert T + 300 < expiries["b"] < T + 3000 <= expiries["a"]


def test_a_ping_after_midnight_has_the_new_days_budget():
    spent = Ledger(days={date.fromtimestamp(MIDNIGHT - 1).isoformat(): Day(spent_usd=10)})
    for at, step in ((MIDNIGHT - 600, Step.WAIT), (MIDNIGHT - 3100, Step.STOP)):
        assert decide(candidate(at=at), terms(since=at), spent, at).step is step


@pytest.mark.parametrize(
    ("outcome", "spent", "reason"),
    [
        (Outcome(Result.MISS, 2.4), 2.4, StopReason.MISS),
        (Outcome(Result.UNKNOWN), 2.62, StopReason.ERROR),
        (Outcome(Result.REFUSED), 0, StopReason.ERROR),
        (Outcome(Result.UNSENT), 0, None),
        (Outcome(Result.BUSY), 0, None),
    ],
)
def test_what_a_ping_that_did_not_hit_leaves_behind(outcome, spent, reason):
    ledger = after_one_ping(outcome)
    decision = decide(candidate(), terms(), ledger, T + 3010)
    assert (round(ledger.day(T).spent_usd, 2), decision.reason) == (spent, reason)
    assert decision.step is (Step.STOP if reason else Step.PING)


def test_a_ping_that_is_never_settled_stays_booked_at_its_worst_and_is_not_repeated():
    ledger, _ = reserved(Ledger(), candidate(), T + 3000)
    assert [decide(candidate(), terms(), ledger, T + at).step for at in (3001, 3100)] == [Step.WAIT, Step.STOP]
    assert ledger.day(T).spent_usd == pytest.approx(candidate().economics.worst_usd)


def test_a_busy_server_is_tried_again_when_it_says_and_for_as_long_as_there_is_time():
    ledger, tries = after_one_ping(Outcome(Result.BUSY, retry_at=T + 3020)), []
    for now in range(T + 3001, T + 3600):
        if (decision := decide(candidate(), terms(), ledger, now)).step is Step.PING:
            ledger, booked = reserved(ledger, candidate(), now)
            ledger = settle(ledger, booked.id, Outcome(Result.BUSY))
            tries.append(now - T)
    assert (tries[:4], tries[-2:]) == ([3020, 3024, 3032, 3048], [3500, 3560])
    assert (decision.reason, ledger.day(T).spent_usd) == (StopReason.ERROR, 0)


def test_a_hold_that_has_had_its_last_ping_is_held_for_as_long_as_that_lasts():
    ledger, one = after_one_ping(Outcome(Result.HIT, 0.06)), renewed(candidate(), T + 3000)
    early, late = (decide(one, terms(most_pings=1), ledger, T + at) for at in (3240, 6000))
    assert (early.step, early.warm_until, late.step) == (Step.WAIT, T + 6600, Step.STOP)


def test_the_claim_of_a_sender_that_has_gone_soon_lapses():
    ledger = with_claim(Ledger(), "b", decide(candidate("b", 700_000), terms(budget=6.2), Ledger(), T).claim, T)
    steps = [decide(candidate(), terms(budget=6.2, since=T + at), ledger, T + at).step for at in (60, 240)]
    assert steps == [Step.STOP, Step.WAIT]


def test_only_the_apis_own_errors_are_free():
    results = [result_of_error(status) for status in (None, 200, 504, 401, 429, 529)]
    assert results == [Result.UNKNOWN] * 3 + [Result.REFUSED] + [Result.BUSY] * 2


def test_real_work_or_a_new_hold_is_a_fresh_chance():
    ledger = after_one_ping(Outcome(Result.REFUSED))
    assert decide(candidate(), terms(since=T + 3005), ledger, T + 3010).step is Step.PING
    assert decide(candidate(at=T + 3005), terms(), ledger, T + 3010).step is Step.WAIT


def test_a_ping_is_settled_on_the_day_that_booked_it():
    ledger = reserve(Ledger(), "p", Reservation("a", MIDNIGHT - 1, 3, MIDNIGHT + 60), Episode())
    ledger = settle(ledger, "p", Outcome(Result.MISS, 2))
    assert (ledger.day(MIDNIGHT - 1).spent_usd, ledger.day(MIDNIGHT).spent_usd) == (2, 0)
    assert settle(ledger, "p", Outcome(Result.MISS, 2)) == ledger


SESSIONS = st.integers(0, 5)
ACTIONS = st.one_of(
    st.tuples(st.just("ask"), SESSIONS),
    st.tuples(st.just("ask all"), st.none()),
    st.tuples(st.sampled_from(["hit", "miss", "kill", "lose", "refuse", "work"]), SESSIONS),
    st.tuples(st.just("wait"), st.sampled_from([1, 20, 90, 275])),
)


class Senders:
    """Six sessions that share a ledger. The bill is kept apart from it, and charges the most that a ping could cost."""

    def __init__(self, budget, sizes, now):
        self.budget = budget
        self.sizes = sizes
        self.now = now
        self.ledger = Ledger()
        self.billed = Counter()  # by whether the ping left after midnight
        self.flying = {number: [] for number in range(6)}
        self.sessions = [self.due(number) for number in range(6)]

    def due(self, number):
        return replace(candidate(str(number), self.sizes[number], 300, self.now - 270), worked_at=self.now)

    def ask(self, number):
        asked = terms(86_400, self.budget, since=MIDNIGHT - 1000)
        decision = decide(self.sessions[number], asked, self.ledger, self.now)
        self.ledger = with_claim(self.ledger, str(number), decision.claim, self.now)
        if decision.step is Step.PING:
            self.ledger, booked = reserved(self.ledger, self.sessions[number], self.now)
            self.flying[number].append((booked.id, self.now))

    def end_ping(self, number, ending):
        ping_id, sent_at = self.flying[number].pop(0)
        hit_usd, miss_usd = (self.sizes[number] * rate / 1e6 + 8000 * 20 / 1e6 for rate in (0.2, 5))
        self.billed[sent_at >= MIDNIGHT] += {"hit": hit_usd, "refuse": 0}.get(ending, miss_usd)
        outcomes = {
            "hit": Outcome(Result.HIT, hit_usd),
            "miss": Outcome(Result.MISS, miss_usd),
            "lose": Outcome(Result.UNKNOWN),
            "refuse": Outcome(Result.BUSY),
        }
        if ending in outcomes:
            self.ledger = settle(self.ledger, ping_id, outcomes[ending])
        if ending == "hit":
            self.sessions[number] = renewed(self.sessions[number], sent_at)


@settings(max_examples=500)
@given(
    budget=st.floats(0, 25),
    sizes=st.lists(st.integers(20_000, 1_000_000), min_size=6, max_size=6),
    seconds_to_midnight=st.integers(0, 900),
    actions=st.lists(ACTIONS, min_size=20, max_size=80),
)
def test_no_order_of_pings_misses_kills_and_midnight_takes_a_day_over_its_budget(
    budget, sizes, seconds_to_midnight, actions
):
    senders = Senders(budget, sizes, MIDNIGHT - seconds_to_midnight)
    for action, argument in actions:
        if action == "wait":
            senders.now += argument
        elif action == "work":
            senders.sessions[argument] = senders.due(argument)
        elif action == "ask":
            senders.ask(argument)
        elif action == "ask all":
            for number in range(6):
                senders.ask(number)
        elif senders.flying[argument]:
            senders.end_ping(argument, action)
        for at in (MIDNIGHT - 1, MIDNIGHT):
            assert senders.billed[at >= MIDNIGHT] - 1e-6 <= senders.ledger.day(at).spent_usd <= budget + 1e-6
