"""When a hold applies and what stands in its way, on plain values."""

import pytest

from tests.support.values import request, row, session
from tray_app.core import events as e
from tray_app.core.holding import Hold, Holds, hold_status, hold_terms, terms_for
from tray_app.core.ledger import Ledger
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.view import ViewInputs

T = 1_790_000_000
HOLDS = Holds({"a": Hold(since=T + 5, until=T + 7200)})
MOD = e.Mod(loaded_at=T, ask_at=T + 60)


def status(now, until):
    candidate = row(now, session("a", request(T), MOD)).candidate
    return hold_status(candidate, hold_terms(Settings(), Hold(T, until)), Ledger(), now)


@pytest.mark.parametrize(
    ("opened", "applies"),
    [
        (e.Opened(T, e.Origin.PERSON), True),
        (e.Opened(T + 9, e.Origin.SCHEDULE), True),
        (e.Opened(T + 9, e.Origin.PERSON), False),
    ],
)
def test_only_the_persons_next_prompt_ends_a_hold(opened, applies):
    terms = terms_for(session("a", opened), HOLDS, Settings(), T + 20)
    assert (terms is not None) == applies


def test_a_hold_ends_at_its_deadline():
    assert terms_for(session("a"), HOLDS, Settings(), T + 7199).until == T + 7200
    assert terms_for(session("a"), HOLDS, Settings(), T + 7200) is None


def test_sub_agents_keep_a_session_warm_only_if_the_user_asked_for_that():
    waiting = session("a", e.Timer(T, stopped=True, held_for_agents=True))
    assert terms_for(waiting, Holds(), Settings(), T) is None
    assert terms_for(waiting, Holds(), Settings(hold_for_subagents=True), T) is not None


def test_a_hold_next_changes_when_its_ping_is_due():
    held = status(T + 10, until=T + 7200)
    assert (held.decision.pings, held.changes_at) == (2, T + 3000)


def test_a_hold_that_needs_no_ping_gives_way_to_the_last_warning():
    assert status(T + 3539, until=T + 3590).changes_at == T + 3540
    assert status(T + 3540, until=T + 3590) is None


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([MOD], None),
        ([], StopReason.NO_MOD),
        ([e.Mod(T, failure="no program")], StopReason.MOD_FAILED),
        ([e.Mod(T)], StopReason.MOD_SILENT),
        ([e.Mod(T, ask_at=T + 60, clock_set_back_from=T + 100)], StopReason.CLOCK_SET_BACK),
        ([MOD, e.Compacted(T + 9)], StopReason.COLD),
        ([MOD, e.Doubted(T + 9, e.Reason.RESUMED)], StopReason.DOUBTFUL),
        ([e.Mod(T, ask_at=T + 60, can_veto=False, compacts_from_tokens=200_000)], StopReason.SUMMARY),
    ],
)
def test_a_hold_says_what_stands_in_its_way(events, reason):
    shown = row(T + 30, session("a", request(T), *events), inputs=ViewInputs(holds=HOLDS))
    assert (shown.hold.decision.reason, shown.held) == (reason, reason is None)


def test_a_resumed_session_is_warm_but_cannot_be_held_before_its_first_reply():
    resumed = session("a", request(T, version="2.1.358"), MOD, e.Doubted(T + 9, e.Reason.RESUMED))
    shown = row(T + 30, resumed, inputs=ViewInputs(holds=HOLDS))
    assert (shown.cache.state, shown.held, shown.hold.decision.reason) == ("warm", False, StopReason.NO_TURN_YET)


def test_a_mod_gets_time_to_ask_after_the_machine_wakes():
    held = session("a", request(T), MOD)
    assert not row(T + 500, held, inputs=ViewInputs(holds=HOLDS)).held
    assert row(T + 500, held, inputs=ViewInputs(holds=HOLDS, awake_at=T + 490)).held
