"""The report counts all that is billed, each part at its own price, and guesses no price."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.claude import MODEL
from tests.support.tools import report, warmtray
from tray_app.audit.period import midnight
from tray_app.present.wording import LIST_PRICE_NOTE

T = midnight(date.today() - timedelta(5)) + 3600
SONNET = "claude-sonnet-5-6"
FABLE = "claude-fable-5"


def one_pass(kind="message", *, read=0, write=0, ttl="1h", fresh=0, output=0, **more):
    counts = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    split = {f"ephemeral_{ttl}_input_tokens": write}
    return {"type": kind, **counts, "cache_creation": split, "output_tokens": output, **more}


def costs_by_model():
    return {row["model"]: row["cost_usd"] for row in report("--all")["by_model"]}


def test_an_advisor_is_billed_at_its_own_price_and_is_no_request_of_its_own(claude):
    passes = [
        one_pass(read=100_000, write=1000, output=200),
        one_pass("advisor_message", fresh=102_000, output=4000, model=MODEL),
        one_pass(read=101_000, write=1500, ttl="5m", output=300),
    ]
    session = claude.session().prompt(T, "<task-notification>")
    session.reply(T + 1, 203_500, read=201_000, output=500, model=SONNET, usage={"iterations": passes})
    assert costs_by_model() == {SONNET: pytest.approx(0.03285), MODEL: pytest.approx(0.488)}
    result = report()
    assert result["totals"].items() >= {"requests": 1, "output_tokens": 4500, "average_context_tokens": 102_500}.items()
    assert result["wakes"]["cost_usd"] == result["totals"]["cost_usd"]
    cache = session.row(T + 2).cache
    assert (cache.ttl_seconds, cache.context_tokens) == (3600, 102_500)


def test_an_advisor_with_no_known_price_is_named_and_left_out(claude):
    passes = [one_pass(write=100_000), one_pass("advisor_message", fresh=9000, model="claude-opus-9")]
    claude.session().turn(T, 100_000, output=0, usage={"iterations": passes})
    assert costs_by_model() == {MODEL: 0.8, "claude-opus-9": None}
    assert "leave out claude-opus-9" in warmtray("report").stdout


def test_a_miss_is_judged_by_the_first_pass_though_the_second_reads_it_all_back(claude):
    passes = [one_pass(write=300_000), one_pass(read=300_000)]
    claude.session().turn(T).turn(T + 4000, 600_000, read=300_000, usage={"iterations": passes})
    assert report()["expiries"].items() >= {"count": 1, "tokens": 300_000, "cost_usd": 2.34}.items()


def test_each_pass_has_the_price_for_its_own_size(claude):
    passes = [one_pass(read=90_000), one_pass(read=110_000)]
    haiku = "claude-haiku-5-5"
    claude.session().turn(T, 200_000, read=200_000, output=0, model=haiku, usage={"iterations": passes})
    assert costs_by_model() == {haiku: pytest.approx(0.0009 + 0.0055)}


def test_a_compaction_by_the_server_is_billed_and_is_no_miss(claude):
    passes = [one_pass("compaction", read=300_000, output=1000), one_pass(write=10_000)]
    session = claude.session().turn(T, output=0).prompt(T + 10)
    session.reply(T + 20, 10_000, read=0, output=0, usage={"iterations": passes})
    result = report()
    assert result["totals"]["cost_usd"] == pytest.approx(2.4 + 0.06 + 0.02 + 0.08)
    assert (result["compactions"], result["misses_inside_ttl"]["count"]) == (1, 0)
    cache = session.row(T + 30).cache
    assert (cache.state, cache.context_tokens) == ("warm", 10_000)


@pytest.mark.parametrize(
    ("output", "category", "declined"), [(2, "cyber", {FABLE: 0.4301}), (0, "bio", {FABLE: 0.43}), (0, "cyber", {})]
)
def test_an_attempt_that_was_declined_counts_if_it_is_billed(claude, output, category, declined):
    answer = one_pass("fallback_message", read=50_000, output=100, model=MODEL)
    passes = [one_pass(read=30_000, write=20_000, output=output, model=FABLE), answer]
    content = [{"type": "fallback", "trigger": {"type": "refusal", "category": category}}]
    message = {"id": "msg_1", "model": MODEL, "content": content, "usage": answer | {"iterations": passes}}
    claude.session().prompt(T).record("assistant", T + 1, message)
    assert costs_by_model() == pytest.approx({MODEL: 0.012} | declined)


@pytest.mark.parametrize("passes", [[], [one_pass(write=60_000), one_pass(write=40_000)]], ids=["one pass", "two"])
def test_each_web_search_costs_a_cent(claude, passes):
    searches = {"web_search_requests": 3, "web_fetch_requests": 5}
    claude.session().turn(T, 100_000, output=0, usage={"server_tool_use": searches, "iterations": passes})
    assert costs_by_model() == {MODEL: 0.83}


@pytest.mark.parametrize("model", ["claude-opus-4-6", "claude-opus-4-7"])
def test_fast_mode_on_the_first_models_that_had_it_cost_six_times_as_much(claude, model):
    at = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
    claude.session().turn(at, 100_000, output=1000, model=model, usage={"speed": "fast"})
    assert costs_by_model() == {model: 6.15}


@pytest.mark.parametrize(
    "modifier", [{"speed": "fast"}, {"speed": "turbo"}, {"service_tier": "priority"}, {"inference_geo": "eu"}]
)
def test_a_rate_that_we_lack_is_unknown_until_the_config_supplies_it(claude, modifier):
    session = claude.session().turn(T, 100_000, output=0, model=SONNET, usage=modifier)
    assert costs_by_model() == {SONNET: None}
    assert session.row(T + 1).cost_at_risk_usd is None
    claude.config(prices={SONNET: {"input": 1, "write_5m": 2, "write_1h": 3, "read": 1, "output": 5}})
    assert costs_by_model() == {SONNET: 0.3}
    assert session.row(T + 1).cost_at_risk_usd == 0.2


def test_the_clients_own_compaction_is_in_the_totals_and_is_no_mods_ping(claude):
    session = claude.session().turn(T, output=0).mod_call(T + 3240, plugin=None)
    result = report()
    assert (result["main"]["requests"], result["main"]["cost_usd"]) == (2, pytest.approx(2.4 + 0.06 + 0.0001))
    assert result["mod_calls"] == []
    assert session.row(T + 3300).cache.expires_at == T + 3600


def test_going_on_after_a_limit_has_its_own_label_and_no_advice_to_batch_or_hold(claude):
    session = claude.session().turn(T)
    for at in (T + 4000, T + 8000):
        session.reply(at - 3000, session.cached, model="<synthetic>", apiError="usage_limit_reached")
        session.prompt(at, isMeta=True, origin={"kind": "auto-continuation"}).reply(at + 1, read=0)
    result = report()
    assert [(row["origin"], row["sender"], row["cold"]) for row in result["wakes"]["by_sender"]] == [
        ("continuation", "after a limit", 2)
    ]
    assert [row["waiting_on"] for row in result["expiries"]["by_waiting_on"]] == ["a usage limit"]
    assert result["advice"] == []


@pytest.mark.parametrize(
    ("sessions", "has_note"),
    [([["key"], ["key"]], False), ([["key"], ["login"]], True), ([["key"], []], True), ([["login", "key"]], True)],
)
def test_the_note_on_subscriptions_goes_only_if_every_session_used_a_key(claude, home, sessions, has_note):
    for credentials in sessions:
        session = claude.session().turn(T)
        for credential in credentials:
            session.record("api-request-route", credential=credential)
        agent = claude.session(isSidechain=True).turn(T)
        claude.write(f"projects/p/{session.id}/subagents/agent-1.jsonl", agent.path.read_bytes())
        agent.path.unlink()
    assert (LIST_PRICE_NOTE in warmtray("report").stdout) == has_note
    warmtray("report", "--html", home / "page.html")
    assert (LIST_PRICE_NOTE in (home / "page.html").read_text(encoding="utf-8")) == has_note
    assert json.loads(warmtray("report", "--json").stdout)["api_key_only"] != has_note
