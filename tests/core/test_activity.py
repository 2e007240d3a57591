"""What a session is doing, on plain values."""

import pytest

from tests.support.values import request, session
from tray_app.core import events as e
from tray_app.core.activity import activity, agents_gone_at, flight_ends_at, is_compacting, turn_finished_at
from tray_app.core.events import Activity

T = 1_790_000_000


def process(doing, at, *, alive=True):
    return e.Process(pid=1, alive=alive, started_at=T - 100, activity=doing, activity_at=at)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], Activity.UNKNOWN),
        ([request(T)], Activity.IDLE),
        ([request(T), e.Sent(T + 5)], Activity.WORKING),
        ([e.Sent(T - 300)], Activity.UNKNOWN),
        ([request(T, tools=("Bash",))], Activity.WORKING),
        ([request(T, tools=("Bash",)), e.Stopped(T + 5)], Activity.IDLE),
        ([request(T, tools=("AskUserQuestion",))], Activity.WAITING),
        ([request(T), process(Activity.WAITING, T + 5)], Activity.WAITING),
        ([request(T), e.Exited(T + 5)], Activity.ENDED),
        ([request(T), e.Exited(T + 5), e.Doubted(T + 6, e.Reason.RESUMED)], Activity.IDLE),
        ([e.Sent(T + 5), process(Activity.WORKING, T, alive=False)], Activity.ENDED),
        ([e.Sent(T + 5), process(Activity.IDLE, T, alive=False)], Activity.WORKING),
    ],
)
def test_the_latest_evidence_says_what_a_session_is_doing(events, expected):
    assert activity(session("a", *events), 300, T + 10) is expected


@pytest.mark.parametrize(
    ("events", "ends_at"),
    [([], T + 300), ([e.Stopped(T + 9)], T + 9.5), ([request(T + 1)], None), ([e.Exited(T + 9)], None)],
)
def test_a_flight_ends_with_a_reply_a_stop_an_exit_or_the_ttl(events, ends_at):
    assert flight_ends_at(session("a", e.Sent(T), *events), 300) == ends_at


def test_a_turn_has_finished_only_if_its_last_reply_ended_it():
    assert turn_finished_at(session("a", request(T))) == T
    assert turn_finished_at(session("a", request(T, tools=("Bash",)))) is None
    assert turn_finished_at(session("a", request(T), e.Sent(T + 1))) is None


def test_a_client_that_is_busy_after_a_finished_turn_is_compacting_unless_it_has_agents():
    events = [request(T), e.Stopped(T, finished=True), process(Activity.WORKING, T + 60)]
    assert is_compacting(session("a", *events))
    assert not is_compacting(session("a", *events, e.Timer(T, stopped=True, background_agents=1)))


def test_agents_are_gone_only_when_a_finished_turn_left_none():
    none_left = e.Timer(T, stopped=True, background_agents=0)
    assert agents_gone_at(session("a", none_left, e.Stopped(T, finished=True))) == T
    assert agents_gone_at(session("a", none_left, e.Stopped(T))) is None
