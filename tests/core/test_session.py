"""Folding events into a session, on plain values."""

from itertools import permutations
from typing import get_args

import pytest

from tests.support.values import request, session
from tray_app.core import events as e
from tray_app.core.session import Session, apply

T = 1_790_000_000

ONE_OF_EACH_KIND = [
    e.Billed(by_subscription=True),
    e.LimitReached(T, T + 9000),
    e.ContinuationCancelled(T),
    e.ClientSettings(200_000, continues_after_limit=True),
    request(T),
    e.Sent(T),
    e.Opened(T, e.Origin.PERSON),
    e.Stopped(T),
    e.Refreshed(T),
    e.Pinged(request(T)),
    e.Compacted(T),
    e.FastModeSet(T, on=True),
    e.ModelSwitched(T, "claude-sonnet-5"),
    e.Doubted(T, e.Reason.SETTINGS_CHANGED),
    e.Exited(T),
    e.Titled("Tidy up", by_person=False),
    e.Located("/projects/app", headless=False),
    e.Relocated("/projects/other"),
    e.Continued(T, "another"),
    e.SharedPrefix(20_000),
    e.Timer(T, stopped=True),
    e.Mod(T),
    e.Process(pid=1, alive=True, started_at=T, activity=e.Activity.IDLE, activity_at=T),
    e.StatusLine(cwd=None, model=None, context_tokens=None, ttl_seconds=300, expires_at=T),
]


@pytest.mark.parametrize("kind", get_args(e.Event))
def test_every_kind_of_event_counts_and_counts_only_once(kind):
    (event,) = [one for one in ONE_OF_EACH_KIND if isinstance(one, kind)]
    once = apply(Session("a"), event)
    assert once != Session("a")
    assert apply(once, event) == once


@pytest.mark.parametrize(
    "event_at",
    [
        request,
        e.Sent,
        e.Stopped,
        e.Compacted,
        e.Exited,
        lambda at: e.Opened(at, e.Origin.PERSON),
        lambda at: e.Stopped(at, finished=True),
        lambda at: e.ModelSwitched(at, "claude-sonnet-5"),
        lambda at: e.FastModeSet(at, on=True),
        lambda at: e.Doubted(at, e.Reason.RESUMED),
        lambda at: e.Doubted(at, e.Reason.SETTINGS_CHANGED),
    ],
)
def test_an_old_fact_that_is_read_late_undoes_nothing(event_at):
    newest_only = session("a", event_at(T + 5))
    assert session("a", event_at(T + 5), event_at(T)) == newest_only
    assert session("a", event_at(T), event_at(T + 5)) == newest_only


def test_only_renewals_since_the_last_request_are_kept_in_whatever_order_they_come():
    events = [e.Refreshed(T - 5), e.Pinged(request(T - 5)), request(T), e.Refreshed(T + 9), e.Refreshed(T + 5)]
    for order in permutations(events):
        folded = session("a", *order)
        assert (folded.refreshes, folded.pings) == ((T + 5, T + 9), ())


def test_a_turn_that_no_person_opened_is_not_a_persons_prompt():
    folded = session("a", e.Opened(T, e.Origin.SCHEDULE))
    assert (folded.sent_at, folded.person_at) == (T, None)


def test_zero_in_an_event_means_never():
    folded = session("a", e.Sent(0), e.Stopped(0, finished=True), e.Timer(T, stopped=True, person_at=0))
    assert [folded.sent_at, folded.stopped_at, folded.finished_at, folded.person_at] == [None] * 4


def test_a_title_that_the_person_chose_is_not_replaced_by_a_made_up_one():
    folded = session("a", e.Titled("Mine", by_person=True), e.Titled("Made up", by_person=False))
    assert folded.title.title == "Mine"


def test_a_session_stays_in_the_folder_where_it_was_launched():
    folded = session("a", e.Located("/projects/app", headless=False), e.Located("/projects/app/src", headless=True))
    assert folded.location == e.Located("/projects/app", headless=True)
