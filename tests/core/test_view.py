"""Rows and the view, on plain values."""

import pytest

from tests.support.values import request, row, session, view
from tray_app.core import events as e
from tray_app.core.holding import Hold, Holds
from tray_app.core.projects import Mutes, Project, labels
from tray_app.core.settings import Settings
from tray_app.core.view import Look, ViewInputs

T = 1_790_000_000
A_IS_HELD = ViewInputs(holds=Holds({"a": Hold(T, T + 1000)}))
WORKING_MOD = e.Mod(loaded_at=T, ask_at=T + 1000)


def ids(rows):
    return [one.session_id for one in rows]


@pytest.mark.parametrize(("ttl", "amber", "red", "cold"), [(300, 151, 241, 300), (3600, 3000, 3480, 3600)])
def test_a_row_says_when_it_next_changes_and_so_goes_through_every_colour(ttl, amber, red, cold):
    quiet = session("a", request(T, ttl=ttl))
    now = T
    seen = []
    while (shown := row(now, quiet)).listed:
        seen.append((now - T, shown.look))
        now = shown.changes_at
    assert seen == [(0, Look.GREEN), (amber, Look.AMBER), (red, Look.RED), (cold, Look.COLD)]
    assert now == T + cold + Settings().cold_ttl


def test_a_working_session_is_hot_until_its_cache_runs_low():
    working = session("a", request(T, ttl=300, tools=("Bash",)))
    assert [row(T + seconds, working).look for seconds in (10, 200)] == [Look.HOT, Look.AMBER]


def test_a_held_session_stays_green():
    held = session("a", request(T, ttl=300), WORKING_MOD)
    assert row(T + 260, held).look is Look.RED
    assert row(T + 260, held, inputs=A_IS_HELD).look is Look.GREEN


def test_the_time_left_is_never_below_zero_or_above_the_ttl():
    shown = row(T, session("a", request(T, ttl=300)))
    assert [shown.seconds_left(T + seconds) for seconds in (-50, 100, 400)] == [300, 200, 0]


def test_a_long_countdown_ticks_by_the_minute_unless_asked_otherwise():
    shown = row(T + 10, session("a", request(T)))
    assert shown.next_tick_at(T + 10, by_second=False) == T + 61
    assert shown.next_tick_at(T + 10, by_second=True) == T + 11


def test_the_shared_prefix_is_at_risk_only_after_a_change_of_model():
    events = [request(T), e.SharedPrefix(20_000)]
    assert row(T + 9, session("a", *events)).cost_at_risk_usd == pytest.approx(2.184)
    assert row(T + 9, session("a", *events, e.ModelSwitched(T + 5, "claude-sonnet-5"))).tokens_at_risk == 300_000


def test_a_session_that_has_done_nothing_is_in_no_view():
    assert view(T, session("a")).rows == ()


def test_a_cleared_session_leaves_the_list_at_once():
    shown = view(T + 9, session("a", request(T), e.Exited(T + 5, cleared=True)))
    assert (ids(shown.rows), ids(shown.listed)) == (["a"], [])


def test_live_caches_come_first_by_expiry_and_then_the_most_recently_lost():
    sessions = [session(str(age), request(T - age, ttl=300)) for age in (10, 500, 200, 400)]
    assert ids(view(T, *sessions).listed) == ["200", "10", "400", "500"]


def test_the_lead_is_the_soonest_expiry_that_needs_the_person():
    sooner = session("a", request(T, ttl=300), WORKING_MOD)
    later = session("b", request(T))
    assert view(T + 9, sooner, later).lead.session_id == "a"
    assert view(T + 9, sooner, later, inputs=A_IS_HELD).lead.session_id == "b"


@pytest.mark.parametrize(("muted", "lead"), [("/work/app", "b"), ("/work", "b"), ("/work/other", "a")])
def test_a_session_in_or_under_a_muted_folder_is_listed_but_does_not_lead(muted, lead):
    sooner = session("a", request(T, ttl=300), e.Located("/work/app", headless=False))
    shown = view(T + 9, sooner, session("b", request(T)), inputs=ViewInputs(Mutes(frozenset({muted}))))
    assert (ids(shown.listed), shown.lead.session_id) == (["a", "b"], lead)


def test_the_view_changes_when_a_snooze_ends():
    inputs = ViewInputs(Mutes(snoozed_until=T + 60))
    assert view(T, inputs=inputs).changes_at == T + 60
    assert view(T + 60, inputs=inputs).snoozed_until is None


def test_namesakes_get_as_much_of_their_paths_as_tells_them_apart():
    projects = [Project("/x/src/app", "app"), Project("C:\\y\\src\\app", "app"), Project("/x/lib", "lib")]
    assert list(labels(projects).values()) == ["app (x/src)", "app (y/src)", "lib"]


def test_what_has_not_happened_is_none_in_a_row():
    shown = row(T, session("a"))
    assert [shown.active_at, shown.last_reply_at, shown.turn_ended_at, shown.ttl_dropped_at] == [None] * 4
