"""When a proxied session wants warms: while a sub-agent works, or during a hold."""

import threading
import time

import pytest

from tests.proxy.programs import journal, warms_beside_the_control, warms_when_stopped
from tests.support.holds import hold
from tests.support.tools import until


def test_a_side_request_is_no_sub_agent_and_plain_idleness_needs_a_hold(start, api, claude):
    run = start()
    run.send()
    run.send("title", tools=[])
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 0
    hold(claude)
    until(lambda: api.warms[-1].prompt == "@big 200000")


@pytest.mark.parametrize("agents", [0, 1, None], ids=["stopped", "running", "unknown"])
def test_a_sub_agent_that_was_stopped_gets_no_warms(start, api, claude, clock, agents):
    warms = 0 if agents == 0 else 2
    run = start("--idle", "200", "--interval", "0.4", "-n", "2", **clock.env)
    run.send()
    run.agent()
    run.catch_up()
    claude.timer("s1", time.time() + 0.001, agents=agents)  # its time is rounded
    run.begin_control()
    run.catch_up()
    clock.set(200)
    until(lambda: len(api.warms) >= warms + 2)  # the control's too
    assert warms_beside_the_control(api, claude) == warms


def test_a_hold_is_noticed_while_a_sub_agents_request_is_in_flight(start, api, claude):
    run = start("--idle", "2", "-n", "0")
    answer = api.answer
    release = threading.Event()

    def slow_for_agents(request, handler):
        if request.headers["x-claude-code-agent-id"]:
            release.wait(30)
        answer(request, handler)

    run.send()
    api.answer = slow_for_agents
    agent = threading.Thread(target=run.agent)
    agent.start()
    try:
        until(lambda: len(api.requests) == 2)
        hold(claude)
        assert until(lambda: api.warms, 8)[0].prompt == "@big 200000"
    finally:
        release.set()
        agent.join()


def test_hold_for_subagents_covers_a_proxied_session_whose_agents_are_silent(start, api, claude):
    claude.config(hold_for_subagents=True, hold_max_pings=1)
    claude.timer("s1", time.time(), agents=1, held_for_agents=True)
    start().send()
    assert warms_when_stopped(api, claude) == 1


@pytest.mark.parametrize(("prompt", "warms"), [("[bot] build finished", 1), ("go on", 0)])
def test_a_persons_prompt_ends_a_hold_and_a_scripts_does_not(start, api, claude, prompt, warms):
    claude.config(wake_prefixes=["[bot]"], hold_max_pings=1)
    now = time.time()
    hold(claude, now=now - 60)
    claude.session(session_id="s1").prompt(now - 10, prompt).reply(now - 9, 50_000)
    run = start()
    run.send()
    run.begin_control()
    assert warms_beside_the_control(api, claude) == warms


def test_a_prefix_that_a_changed_setting_has_put_out_of_use_is_not_warmed(start, api, claude):
    run = start()
    run.send()
    session = claude.session(session_id="s1")
    session.turn(time.time() - 1, tokens=50_000)  # a larger one would be left to the idle compaction in any case
    session.command(time.time(), "/fast", "Fast mode ON")
    hold(claude)
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 0


def test_no_warm_is_sent_while_a_main_request_is_under_way(start, api, claude):
    run = start()
    run.send()
    with run.open("@slow 60"):
        run.agent()
        run.begin_control()
        assert warms_beside_the_control(api, claude) == 0


def test_a_mistake_made_in_the_config_while_it_runs_spends_nothing_until_it_is_mended(start, api, claude):
    claude.config(warm_budget_usd=1)
    run = start()
    run.send()
    run.catch_up()
    claude.config(warm_budget_usd=5, sound="maybe")
    run.agent()
    until(lambda: "config has a mistake" in journal(claude))
    assert not api.warms
    claude.config(warm_budget_usd=5)
    assert until(lambda: api.warms)
