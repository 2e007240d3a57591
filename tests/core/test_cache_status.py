"""Expiry and doubt, on plain values."""

import pytest

from tests.support.values import request, session
from tray_app.core import events as e
from tray_app.core.cache_status import State, cache_status, is_hit

T = 1_790_000_000

HARM = [
    (e.Compacted(T + 10), State.COLD, e.Reason.COMPACTED),
    (e.ModelSwitched(T + 10, "claude-sonnet-5"), State.COLD, e.Reason.MODEL_CHANGED),
    (e.Doubted(T + 10, e.Reason.SETTINGS_CHANGED), State.DOUBTFUL, e.Reason.SETTINGS_CHANGED),
    (e.Doubted(T + 10, e.Reason.RESUMED), State.DOUBTFUL, e.Reason.RESUMED),
    (e.Exited(T + 10), State.DOUBTFUL, e.Reason.EXITED),
    (e.Exited(T + 10, cleared=True), State.DOUBTFUL, e.Reason.CLEARED),
]


def status(now, *events):
    return cache_status(session("a", *events), now, assumed_ttl_seconds=295)


def on_client(version):
    return e.Located("/projects/a", headless=False, version=version)


def test_a_hit_reads_back_at_least_nine_tenths_of_what_was_cached():
    assert is_hit(90_000, 100_000)
    assert not is_hit(89_999, 100_000)
    assert not is_hit(0, 0)


def test_a_cache_is_warm_up_to_one_ttl_after_its_request_began():
    slow = request(T, ttl=300, answered_at=T + 100)
    assert status(T + 299.9, slow).state is State.WARM
    assert status(T + 300, slow).reason is e.Reason.EXPIRED


@pytest.mark.parametrize(("event", "state", "reason"), HARM)
def test_what_harms_a_cache_counts_until_the_next_reply(event, state, reason):
    harmed = status(T + 30, request(T), event)
    assert (harmed.state, harmed.reason) == (state, reason)
    assert status(T + 30, event, e.Sent(T + 20), request(T + 20)).state is State.WARM


@pytest.mark.parametrize(
    "event", [e.Exited(T + 10), e.Exited(T + 10, cleared=True), e.Doubted(T + 10, e.Reason.RESUMED)]
)
@pytest.mark.parametrize(
    ("version", "state"),
    [("2.1.99", State.DOUBTFUL), ("2.1.267", State.DOUBTFUL), ("2.1.268", State.WARM), ("3.0.0-beta.1", State.WARM)],
)
def test_a_restart_is_doubted_only_on_the_clients_that_then_miss(event, version, state):
    assert status(T + 30, request(T, version=version), event).state is state


@pytest.mark.parametrize(("version", "reason"), [("2.1.358", None), (None, None), ("2.1.359", e.Reason.RESUMED)])
def test_a_resume_by_another_version_is_doubtful(version, reason):
    process = e.Process(1, alive=True, started_at=T + 10, activity=e.Activity.IDLE, activity_at=T + 10, version=version)
    assert status(T + 30, request(T, version="2.1.358"), process).reason is reason


def test_an_upgrade_is_still_doubted_once_the_new_client_has_written_a_record():
    resumed = [request(T, version="2.1.358"), e.Doubted(T + 10, e.Reason.RESUMED), on_client("2.1.359")]
    assert status(T + 30, *resumed).reason is e.Reason.RESUMED


FAST_ON = e.FastModeSet(T + 20, on=True)


@pytest.mark.parametrize(
    ("events", "state"),
    [
        pytest.param([request(T), FAST_ON], State.DOUBTFUL, id="the first time"),
        pytest.param([request(T), FAST_ON, e.FastModeSet(T + 25, on=False)], State.WARM, id="off again unused"),
        pytest.param([request(T, fast=True), FAST_ON], State.WARM, id="already fast"),
        pytest.param([request(T), request(T - 9, fast=True), FAST_ON], State.WARM, id="fast before"),
        pytest.param(
            [request(T - 9, fast=True), e.Compacted(T - 5), request(T), FAST_ON], State.DOUBTFUL, id="compacted since"
        ),
        pytest.param(
            [request(T - 9, fast=True), e.Exited(T - 5), request(T), FAST_ON], State.DOUBTFUL, id="restarted since"
        ),
    ],
)
def test_only_a_conversations_first_fast_request_misses(events, state):
    assert status(T + 30, *events).state is state


def test_a_resume_does_not_lift_another_doubt():
    login = e.Doubted(T + 5, e.Reason.SETTINGS_CHANGED)
    assert status(T + 30, request(T, version="2.1.358"), login, e.Exited(T + 10)).reason is login.reason


def test_a_doubtful_cache_still_expires():
    assert status(T + 3600, request(T), e.Exited(T + 10)).state is State.COLD


@pytest.mark.parametrize(
    ("refreshed_after", "expires_after"), [([1], 300), ([200], 500), ([200, 450], 750), ([301, 400], 300)]
)
def test_a_refresh_counts_if_it_is_another_request_and_the_cache_is_still_warm(refreshed_after, expires_after):
    refreshes = [e.Refreshed(T + seconds) for seconds in refreshed_after]
    assert status(T, request(T, ttl=300), *refreshes).expires_at == T + expires_after


def test_a_ping_that_read_the_cache_back_restarts_the_clock():
    assert status(T, request(T), e.Pinged(request(T + 3000, read=300_000))).expires_at == T + 6600


@pytest.mark.parametrize(
    "ping",
    [
        pytest.param(request(T + 3000, read=200_000), id="read two thirds"),
        pytest.param(request(T + 3000, read=300_000, write_tokens=300_000), id="missed, then read its own write"),
        pytest.param(request(T + 3000, read=300_000, model="claude-sonnet-5"), id="went to another model"),
    ],
)
def test_a_ping_that_missed_renews_nothing_even_if_the_status_line_says_so(ping):
    assert status(T, request(T), e.Pinged(ping), e.Refreshed(T + 3001)).expires_at == T + 3600


def test_a_claude_request_with_no_ttl_on_record_is_assumed_to_last_five_minutes():
    assumed = status(T, request(T, ttl=None))
    assert (assumed.expires_at, assumed.ttl_assumed) == (T + 300, True)


def test_a_request_that_neither_read_nor_wrote_leaves_no_cache():
    assert status(T, request(T, write_tokens=0)).reason is e.Reason.NOT_CACHED


def test_a_timer_file_starts_a_countdown_only_where_there_is_no_transcript():
    timer = e.Timer(T, stopped=True)
    assert status(T, timer).expires_at == T + 295
    assert status(T, timer, e.Sent(T)).expires_at is None
