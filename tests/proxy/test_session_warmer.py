"""When warms go out, what they cost and save, and what stops them."""

import asyncio
import json
import time

import msgspec
import pytest

from tests.proxy.programs import (
    CONTROL_PROMPT,
    KEY,
    journal,
    left_open,
    summary,
    warms_when_stopped,
)
from tests.support.holds import booked, hold
from tests.support.tools import until
from tray_app.claude.records import Usage
from tray_app.core.ledger import Day
from tray_app.core.stops import StopReason
from tray_app.proxy.relay import Exchange
from tray_app.proxy.requests import parse_body
from tray_app.proxy.session_warmer import SessionWarmer
from tray_app.proxy.setup import Schedule, Setup
from tray_app.proxy.upstream import Upstream
from tray_app.storage.user_state import UserState


@pytest.mark.parametrize(("ttl", "age", "warms"), [(None, 280, 1), ("1h", 280, 0), ("1h", 3010, 1), ("1h", 3599, 0)])
def test_the_schedule_follows_the_ttl(api, claude, ttl, age, warms):
    def waiting_session(session_id, upstream, prompt, ttl, age):
        content = [{"text": prompt, "cache_control": {"type": "ephemeral", "ttl": ttl}}]
        body = {"model": "claude-opus-5-6", "max_tokens": 9, "messages": [{"role": "user", "content": content}]}
        data = json.dumps(body).encode()
        schedule = Schedule(idle_seconds=None, interval_seconds=None, max_cycles=4, subagent_window_seconds=540)
        setup = Setup(str(claude.path), schedule, api.url, settings_environment={}, compacts_from_tokens=None)
        warmer = SessionWarmer(session_id, paths=claude.paths, upstream=upstream, setup=setup, say=print)
        warmer.credential = {"x-api-key": KEY}
        warmer.trigger.agent_seen("a1", time.time(), finished=False)
        exchange = Exchange("/v1/messages", warmer.credential, data, started_at=time.time() - age)
        warmer.main_answered(exchange, parse_body(data), msgspec.convert(api.usage(body), Usage))
        return warmer

    async def run_until_the_control_is_warmed():
        upstream = Upstream(api.url, {})
        tested = waiting_session("s1", upstream, "@big 200000", ttl, age)
        control = waiting_session("control", upstream, CONTROL_PROMPT, ttl=None, age=275)
        await asyncio.to_thread(until, lambda: control.journal.totals.warms_fired and not tested.is_warming)
        await upstream.close()

    asyncio.run(run_until_the_control_is_warmed())
    assert [warm.prompt for warm in api.warms].count("@big 200000") == warms


def test_a_short_interval_is_still_bound_by_the_budget(start, api, claude):
    claude.config(warm_budget_usd=1.1)
    run = start("--idle", "0.01", "--interval", "0.01", "-n", "auto")
    run.send()
    run.agent()
    assert warms_when_stopped(api, claude, StopReason.BUDGET) == 3
    assert booked(claude) == Day(3, 0.12, 0)


def next_warm_due_at(claude):
    return UserState(claude.paths).ledger.value.claims["s1"].due_at


def test_warms_come_once_per_lifetime_and_save_one_rewrite_between_them(start, api, claude, clock):
    run = start("-n", "4", **clock.env)
    run.send()
    hold(claude)
    run.catch_up()
    for count, seconds in enumerate((275, 550), 1):
        clock.set(seconds)
        until(lambda count=count: len(claude.read_timer("s1").get("refreshes", ())) == count)
        until(lambda seconds=seconds: next_warm_due_at(claude) > time.time() + seconds + 200)
        assert len(api.warms) == count
    assert booked(claude) == Day(2, 0.08, 0)
    assert claude.read_timer("s1")["refreshes"][-1] > time.time() + 540
    run.send()
    assert until(lambda: booked(claude).saved_usd) == 0.96


def test_a_warm_that_reads_nothing_is_not_counted_or_repeated(start, api, claude):
    run = start()
    run.send()
    api.cache.clear()
    run.agent()
    assert warms_when_stopped(api, claude, StopReason.MISS) == 1
    assert "warm_failed" in journal(claude) and summary(claude)["warms_fired"] == 0
    assert summary(claude)["net_savings_usd"] == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("status", [429, 500, 529])
def test_a_busy_server_costs_nothing_and_is_tried_again(start, api, claude, status):
    run = start()
    api.refuse_warms = status
    run.send()
    run.agent()
    until(lambda: "warm_failed" in journal(claude))
    api.refuse_warms = None
    assert until(lambda: booked(claude) == Day(2, 0.08, 0))


@pytest.mark.parametrize(
    ("more", "spent"),
    [
        ({"cache_creation": {"ephemeral_5m_input_tokens": 200_000}}, 1),
        ({"cache_creation": {"ephemeral_1h_input_tokens": 200_000}}, 1.6),
        ({"inference_geo": "us"}, 1.76),
        ({"speed": "fast"}, 3.2),
    ],
)
def test_a_warm_is_priced_by_its_own_usage(start, api, claude, more, spent):
    run = start()
    run.send(ttl="1h")
    run.catch_up()
    api.usage = lambda body: {"cache_creation_input_tokens": 200_000, **more}
    run.agent()
    until(lambda: "warm_failed" in journal(claude))
    assert booked(claude) == Day(0, spent, 0)


def test_pings_that_the_mod_left_open_count_for_nothing_after_real_work(start, api, claude):
    left_open(claude, "s1", time.time() - 600)
    run = start()
    run.send()
    run.agent()
    assert warms_when_stopped(api, claude) == 2
    run.send()
    run.finish()
    assert booked(claude).saved_usd == 0


def test_a_return_that_a_recap_would_have_kept_warm_is_no_saving(start, api, claude, clock):
    run = start("-n", "4", **clock.env)
    run.send()
    hold(claude)
    clock.set(180)
    run.send(headers={"x-claude-code-request-class": "auxiliary"})
    clock.set(275)
    until(lambda: booked(claude).warms)
    clock.set(400)
    run.send()
    run.finish()
    assert (booked(claude), summary(claude)["episodes"]) == (Day(1, 0.04, 0), 0)
