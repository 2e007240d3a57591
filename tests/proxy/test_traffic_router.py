"""Which of a session's requests is kept, and which count as a sub-agent's."""

import pytest

from tests.proxy.programs import journal, warms_beside_the_control, warms_when_stopped
from tests.support.tools import until


def test_the_request_that_is_kept_is_the_latest_real_main_request(start, api):
    run = start()
    for number in range(3):
        run.send(model=f"claude-opus-5-{4 + number}", system=f"x-anthropic-billing-header: cch={number}")
    recap = [
        {"role": "assistant", "content": [{"text": "a", "cache_control": {}}]},
        {"role": "user", "content": "recap"},
    ]
    run.send(messages=recap)
    run.send("count", path="/v1/messages/count_tokens")
    run.send("side", headers={"x-claude-code-request-class": "auxiliary"})
    run.agent()
    warm = until(lambda: api.warms)[0]
    assert (warm.body["system"][-5:], warm.body["model"], warm.prompt) == ("cch=2", "claude-opus-5-6", "@big 200000")


def test_an_aborted_reply_and_an_old_clients_metadata_do_not_stop_warming(start, api, claude):
    run = start()
    old = {"headers": {"x-claude-code-session-id": None}, "metadata": {"user_id": "user_1_account__session_s1"}}
    reply = run.open("@slow 5", **old)
    reply.readline()
    reply.close()
    until(lambda: "session_start" in journal(claude))  # the proxy has seen the request end
    run.send(**old)
    run.agent()
    assert until(lambda: api.warms)[-1].prompt == "@big 200000"


def test_an_error_inside_a_stream_leaves_the_last_answered_request_in_place(start, api):
    def overloaded(request, handler):
        handler.begin_stream()
        handler.event("error", error={"type": "overloaded_error"})
        handler.wfile.write(b"0\r\n\r\n")

    run = start()
    run.send()
    api.answer = overloaded
    assert b"overloaded_error" in run.send("never cached")
    del api.answer
    run.agent()
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


def test_the_request_from_before_a_compaction_is_not_warmed(start, api, claude):
    run = start()
    run.send()
    run.send("summarise", headers={"x-claude-code-request-class": "compaction"})
    run.agent()
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 0


def test_an_agents_compaction_leaves_the_main_request_in_place(start, api):
    run = start()
    run.send()
    run.agent(**{"x-claude-code-request-class": "compaction"})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


@pytest.mark.parametrize("label", ["workflow", "a label of the future"])
def test_any_agent_counts_as_a_sub_agent(start, api, label):
    run = start()
    run.send()
    run.agent(**{"x-claude-code-request-class": label})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


def test_another_warmers_ping_is_no_real_work_and_does_not_lift_the_cap(start, api, claude):
    run = start()
    run.send()
    run.agent()
    assert warms_when_stopped(api, claude) == 2
    run.send(max_tokens=0, stream=False, headers={"x-claude-code-request-class": "main"})
    run.agent()
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 3  # our two, and the other warmer's


def test_nested_runs_do_not_push_out_the_session_that_waits(start, api):
    run = start("--idle", "2", "-n", "1")
    run.send()
    run.agent()
    for number in range(6):
        run.send("small", headers={"x-claude-code-session-id": f"nested{number}"})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"
