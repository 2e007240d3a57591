"""What the report estimates that a change would have saved."""

import pytest

from tests.support.histories import START as T
from tests.support.histories import mixed_history
from tests.support.tools import report, warmtray


def test_no_advice_rests_on_a_cache_that_would_have_been_lost_anyway(claude):
    claude.session().turn(T, ttl=300).turn(T + 900, ttl=300, read=0, model="claude-sonnet-5-6")
    claude.session().turn(T, ttl=300).record("cost-state").turn(T + 900, ttl=300, read=0)
    result = report()
    assert (result["expiries"]["count"], result["estimates"]["holds"]) == (2, 0)
    assert result["estimates"]["main_1h_usd"] < 0


def test_advice_comes_from_the_history_or_says_that_there_is_none(claude):
    session = claude.session().turn(T, ttl=300).turn(T + 100, ttl=300)
    assert "Nothing is worth changing" in warmtray("report").stdout
    session.turn(T + 2000, ttl=300, read=0).turn(T + 4000, ttl=300, read=0)
    # Two rewrites of $1.44 saved, less the dearer first write.
    (advice,) = [row for row in report()["advice"] if "1 h" in row["text"]]
    assert advice["estimated_saving_usd"] == 1.98
    assert advice["setting"] == f'"promptCacheTtl": "1h" in {claude.path / "settings.json"}'


def test_holding_saves_the_rewrite_less_the_pings_and_is_not_advised_for_a_long_absence(claude):
    claude.session().turn(T).turn(T + 4000, read=0)
    claude.session().turn(T - 9 * 86400).turn(T, read=0)
    estimates = report()["estimates"]
    assert estimates["holds"] == 1
    assert estimates["hold_usd"] == pytest.approx(2.34 - 0.06, abs=0.01)


def test_batching_saves_the_first_request_of_a_wake_within_25_minutes_of_another(claude):
    session = claude.session().turn(T)
    for minutes in (10, 34, 36):
        session.prompt(T + minutes * 60, isMeta=True, turnOrigin="scheduled").reply(T + minutes * 60 + 1, output=0)
    assert report()["wakes"]["batchable_usd"] == pytest.approx(0.06)


@pytest.mark.parametrize(("requests", "fresh_starts"), [(3, 1), (4, 0)])
def test_a_fresh_start_is_advised_only_for_a_visit_of_up_to_three_requests(claude, requests, fresh_starts):
    session = claude.session().turn(T).turn(T + 4000, read=0)
    for number in range(1, requests):
        session.turn(T + 4000 + number)
    assert report()["estimates"]["fresh_starts"] == fresh_starts


def advised():
    return [row["text"].split()[0] for row in report()["advice"]]


def test_what_is_set_up_is_not_advised_and_a_large_loss_gets_no_all_clear(claude):
    claude.session().turn(T, ttl=300).turn(T + 1000, ttl=300, read=0)
    assert sorted(advised()) == ["Hold", "Start", "Use"]
    (claude.path / "warmtray-mod").mkdir()
    claude.config(cold_send="confirm")
    claude.write("settings.json", {"promptCacheTtl": "1h"})
    assert advised() == []
    said = warmtray("report").stdout
    assert "Already set up: a 1 h cache for the main thread, holding" in said
    assert "Expired while waiting for you: $1.44" in said and "Nothing is worth" not in said


@pytest.mark.parametrize("variables", [{"CLAUDE_CODE_PROMPT_CACHE_TTL": "1h"}, {"ENABLE_PROMPT_CACHING_1H": 1}])
def test_a_1h_cache_can_be_set_up_by_a_variable(claude, variables):
    claude.session().turn(T, ttl=300).turn(T + 1000, ttl=300, read=0)
    claude.write("settings.json", {"env": variables})
    assert "Use" not in advised()


@pytest.mark.parametrize(
    ("limits", "holds"),
    [({}, 2), ({"hold_max_pings": 0}, 0), ({"hold_max_pings": 1}, 1), ({"warm_budget_usd": 0.1}, 1)],
)
def test_holding_is_advised_within_the_users_limits(claude, limits, holds):
    claude.config(**limits)
    claude.session().turn(T).turn(T + 4000, read=0).turn(T + 14_000, read=0)
    result = report()
    assert result["estimates"]["holds"] == holds
    assert any(row["text"].startswith("Hold") for row in result["advice"]) == bool(holds)


def test_repeated_misses_are_pointed_to_as_an_upper_bound(claude):
    claude.session("once").turn(T).turn(T + 9, read=0)
    often = claude.session("often").turn(T).turn(T + 9, read=0).turn(T + 19, read=0)
    (advice,) = report()["advice"]
    assert (advice["estimated_saving_usd"], advice["session_id"]) == (7.02, often.id)
    assert "upper bound" in warmtray("report").stdout


def test_the_terminal_gives_the_smaller_advice_too(claude):
    mixed_history(claude)
    claude.session().turn(T, ttl=300).turn(T + 400, ttl=300, read=0)
    advice = [one["text"] for one in report()["advice"]]
    said = warmtray("report").stdout
    assert len(advice) > 3 and all(text in said for text in advice)
