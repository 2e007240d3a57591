"""Requests that leave no reply in the transcript: mods' pings, recaps and suggestions."""

import time

import pytest

from tests.support.tools import report
from tray_app.hook.hook import handle

T = 1_790_000_000


@pytest.mark.parametrize(
    ("call", "renews"),
    [
        ({}, True),
        ({"plugin": "another", "origin": {"lastRowUuid": "x"}}, True),
        ({"read": 20_000, "write": 280_000}, False),
        ({"read": 300_000, "write": 300_000}, False),
        ({"origin": {"agentId": "a1"}}, False),
        ({"origin": None}, False),
        ({"model": "claude-sonnet-5-6"}, False),
        ({"plugin": None}, False),
    ],
    ids=["ours", "theirs", "miss", "miss and retry", "a sub-agent's", "unrelated", "other model", "compaction"],
)
def test_a_mods_call_moves_the_clock_only_if_it_read_the_conversation_back(claude, call, renews):
    session = claude.session().turn(T)
    running = claude.engine(T + 10)
    session.mod_call(T + 3000, **call)
    running.scan(T + 3050, every_transcript=False)
    for engine in (running, claude.engine(T + 3050)):
        assert engine.row(session.id, T + 3050).cache.expires_at == T + (6600 if renews else 3600)


def test_the_status_line_does_not_turn_a_ping_that_missed_into_a_renewal(claude):
    session = claude.session().turn(T).mod_call(T + 3000, read=0, write=300_000)
    claude.write(f"state/statusline-data-{session.id}.json", {"prompt_cache": {"ttl": "1h", "expires_at": T + 6601}})
    assert session.row(T + 3050).cache.expires_at == T + 3600


def test_the_report_prices_every_mods_pings_and_expects_the_warm_return(claude):
    start = time.time() - 9000
    session = claude.session().turn(start)
    before = report("--all")["totals"]["cost_usd"]
    session.mod_call(start + 3000, plugin="another")
    assert report("--all")["totals"]["cost_usd"] == pytest.approx(before + 0.06, abs=0.001)
    session.mod_call(start + 6000).turn(start + 8000)
    result = report("--all")
    assert [(row["plugin"], row["requests"]) for row in result["mod_calls"]] == [("another", 1), ("warmtray", 1)]
    assert (result["main"]["requests"], result["forecast"]["returns"], result["forecast"]["wrong"]) == (4, 1, 0)


@pytest.mark.parametrize(("ended", "earliest_start"), [(220.5, 180.5), (290, 180.5), (100, 0)])
def test_a_recap_is_dated_by_its_earliest_start(claude, ended, earliest_start):
    session = claude.session().turn(T, ttl=300).record("system", T + ended, subtype="away_summary")
    assert session.row(T + 295).cache.expires_at == T + earliest_start + 300


def test_a_recap_on_request_is_dated_by_its_command(claude):
    session = claude.session().turn(T, ttl=300).prompt(T + 100, "<command-name>/recap</command-name>")
    session.prompt(T + 140, "<local-command-stdout>So far</local-command-stdout>")
    assert session.row(T + 150).cache.expires_at == T + 400


def test_a_hidden_request_that_the_hook_alone_hears_of_is_dated_by_the_end_of_the_turn(claude):
    session = claude.session().prompt(T).reply(T + 30, ttl=300)
    handle(session.payload("Stop"), str(claude.path), T + 31)
    handle(session.payload("SubagentStop", agent_type=""), str(claude.path), T + 71)
    assert session.row(T + 80).cache.expires_at == T + 331
