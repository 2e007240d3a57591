"""`warmtray run` with a stand-in client. The numbers are those of claude-thermos's known faults."""

import asyncio
import json
import os
import signal
import ssl
import sys
import threading
import time

import brotli
import msgspec
import pytest

from tests.proxy.programs import KEY, journal, left_open, settled_warms, summary
from tests.support.holds import booked, hold
from tests.support.servers import Server
from tests.support.tools import posix_only, require, run, until, warmtray
from tray_app.claude.records import Usage
from tray_app.core.ledger import Day
from tray_app.proxy.calls import as_warm, least_output_tokens, parse_body
from tray_app.proxy.keeper import Keeper
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replies import ReplyReader
from tray_app.proxy.setup import Schedule, Setup
from tray_app.proxy.upstream import Upstream


def test_1_traffic_is_relayed_unchanged_and_streamed(start, api):
    run = start()
    reply = run.open("@slow 5", headers={"x-unknown": "kept"})
    assert reply.readline() == b"event: message_start\n" and not hasattr(api.calls[0], "finished")
    assert b"message_stop" in reply.read()
    (call,) = api.calls
    assert (call.data, call.path, call.headers["x-unknown"], call.headers["user-agent"]) == (
        run.sent,
        "/v1/messages?beta=true",
        "kept",
        None,
    )


def test_a_warm_is_the_latest_main_request_with_no_output_up_to_the_cap(start, api, claude, home):
    run, settings = start(), {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
    run.send("@big 200000 PRIVATE", **settings, fallback_credit_token="once"), run.agent()
    assert settled_warms(api, 2) == 2
    main, warm = api.calls[0], api.warms[0]
    assert warm.body == {
        key: value for key, value in main.body.items() if key not in ("stream", "fallback_credit_token")
    } | {"max_tokens": 0}
    assert (warm.path, warm.headers["x-api-key"]) == (main.path, KEY)  # 3
    until(lambda: len(claude.read_timer("s1")["refreshes"]) == 2)
    run.send("@big 200000 PRIVATE")
    said = run.finish()
    result = summary(claude)
    # The return came before the cache would have expired, so the pings were a loss.
    assert (result["warms_fired"], result["episodes"], round(result["net_savings_usd"], 2)) == (2, 0, -0.08)
    assert result["net_savings"] == -result["warm_cost"] == pytest.approx(-20_000, rel=0.01)
    written = said + "".join(path.read_text() for path in home.rglob("*") if path.is_file())
    assert "SECRET" not in written and "PRIVATE" not in written and "PRIVATE KEY" not in written  # 14


@pytest.mark.parametrize(("ttl", "age", "warms"), [(None, 280, 1), ("1h", 280, 0), ("1h", 3010, 1), ("1h", 3599, 0)])
def test_2_the_schedule_follows_the_ttl(api, claude, ttl, age, warms):
    content = [{"text": "@big 200000", "cache_control": {"type": "ephemeral", "ttl": ttl}}]
    body = {"model": "claude-opus-5-6", "max_tokens": 9, "messages": [{"role": "user", "content": content}]}
    usage, data = msgspec.convert(api.usage(body), Usage), json.dumps(body).encode()

    async def keep():
        upstream = Upstream(api.url, {})
        setup = Setup(str(claude.path), Schedule(None, None, 4, 540), api.url, {}, None)
        keeper = Keeper("s1", claude.paths, upstream, setup, print)
        keeper.credential = {"x-api-key": KEY}
        keeper.demand.agent_seen("a1", time.time(), finished=False)
        keeper.main_answered(
            Exchange("/v1/messages", keeper.credential, data, time.time() - age), parse_body(data), usage
        )
        await asyncio.sleep(1)
        await asyncio.to_thread(until, lambda: len(api.warms) >= warms)
        await upstream.close()

    asyncio.run(keep())
    assert len(api.warms) == warms


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 31999}}, "thinking budget"),
        ({"thread": {"id": "t"}}, "server holds"),
        ({"compaction": {"type": "summarize"}}, "being compacted"),
        ({"headers": {"x-api-key": None, "authorization": "Bearer sk-ant-oat-made-up"}}, "warmtray hold"),
    ],
)
def test_3_what_must_not_be_replayed_is_relayed_and_skipped_with_a_reason(start, api, options, reason):
    run = start()
    assert b"message_stop" in run.send(**options)
    run.agent()
    assert settled_warms(api, 0) == 0 and reason in run.finish()


def test_4_the_newest_key_is_used_and_a_refusal_is_not_retried(start, api):
    run, api.refuse_warms = start(), 401
    run.send(), run.agent(**{"x-api-key": "rotated"})
    assert settled_warms(api, 1) == 1 and api.warms[0].headers["x-api-key"] == "rotated"


def test_5_a_warm_that_reads_nothing_is_not_counted_or_repeated(start, api, claude):
    run = start()
    run.send()
    api.cache.clear()
    run.agent()
    until(lambda: "warm_failed" in journal(claude))
    assert settled_warms(api, 1) == 1 and summary(claude)["warms_fired"] == 0
    assert summary(claude)["net_savings_usd"] == pytest.approx(-1, abs=0.01)


def test_6_7_9_main_is_the_latest_real_main_request(start, api):
    run = start()
    for number in range(3):
        run.send(model=f"claude-opus-5-{4 + number}", system=f"x-anthropic-billing-header: cch={number}")
    recap = [
        {"role": "assistant", "content": [{"text": "a", "cache_control": {}}]},
        {"role": "user", "content": "recap"},
    ]
    run.send(messages=recap), run.send("count", path="/v1/messages/count_tokens")
    run.send("side", headers={"x-claude-code-request-class": "auxiliary"}), run.agent()
    warm = until(lambda: api.warms)[0]
    assert (warm.body["system"][-5:], warm.body["model"], warm.prompt) == ("cch=2", "claude-opus-5-6", "@big 200000")


def test_8_a_side_request_is_no_sub_agent_and_plain_idleness_needs_a_hold(start, api, claude):
    run = start()
    run.send(), run.send("title", tools=[])
    assert settled_warms(api, 0) == 0
    hold(claude)
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


def test_10_11_an_aborted_reply_and_an_old_clients_metadata_do_not_stop_warming(start, api):
    run, old = (
        start(),
        {"headers": {"x-claude-code-session-id": None}, "metadata": {"user_id": "user_1_account__session_s1"}},
    )
    reply = run.open("@slow 5", **old)
    reply.readline(), reply.close()
    time.sleep(0.2)
    run.send(**old), run.agent()
    assert until(lambda: api.warms)[-1].prompt == "@big 200000"


def test_12_13_a_gateway_path_and_a_proxy_apply_to_real_traffic_and_warms_alike(start, api):
    run = start(ANTHROPIC_BASE_URL="http://gateway.invalid/team/a/", HTTP_PROXY=api.url)
    run.send(), run.agent()
    until(lambda: api.warms)
    assert {call.path for call in api.calls} == {"http://gateway.invalid/team/a/v1/messages?beta=true"}


def test_https_proxy_is_honoured_from_the_settings_too_and_a_dead_upstream_is_a_502(start, claude):
    with Server() as proxy:
        assert start(ANTHROPIC_BASE_URL="https://gateway.invalid", HTTPS_PROXY=proxy.url).open().status == 502
        claude.write("settings.json", {"env": {"HTTPS_PROXY": proxy.url}})
        assert start(ANTHROPIC_BASE_URL="https://gateway.invalid").open().status == 502
    assert [(request.method, request.path) for request in proxy.requests] == [("CONNECT", "gateway.invalid:443")] * 2


@posix_only
def test_the_clients_extra_certificates_are_trusted_and_no_others(start, home):
    require("openssl")
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with Server(context) as server:
        url = server.url.replace("http", "https")
        assert start(ANTHROPIC_BASE_URL=url).open().status == 502
        assert start(ANTHROPIC_BASE_URL=url, NODE_EXTRA_CA_CERTS=str(home / "cert")).open().status == 200


def test_14_it_ends_cleanly_with_a_reply_still_open(start):
    run = start()
    run.open("@slow 30").readline()
    assert (run.finish(), run.process.returncode) == ("", 0)


def test_a_compressed_reply_stays_compressed_and_is_still_read(start, api):
    run, api.compress = start(), ("br", brotli.compress)
    reply = run.open(stream=False)
    assert reply.headers["content-encoding"] == "br" and json.loads(brotli.decompress(reply.read()))["usage"]
    run.agent()
    assert settled_warms(api, 2) == 2


def test_only_the_secret_path_is_served_and_a_bad_session_id_writes_nothing(start, api, claude):
    run = start()
    assert b"message_stop" in run.send(headers={"x-claude-code-session-id": "../../x"})
    run.url = run.url._replace(path="")
    assert (run.url.hostname, run.open().status, len(api.calls)) == ("127.0.0.1", 404, 1)
    assert not os.path.exists(claude.paths.log())


def test_the_environment_sets_the_flags_or_turns_it_off(start, api):
    run = start("--idle=0.2", CLAUDE_THERMOS_WARM_INTERVAL_SEC="0.2", CLAUDE_WARMER_WARM_MAX_CYCLES="3")
    run.send(), run.agent()
    assert settled_warms(api, 3) == 3
    assert start(CLAUDE_WARMER_DISABLE="1").url.geturl() == api.url


def test_it_says_so_and_steps_aside_when_it_cannot_work(start, api, claude):
    assert "cannot start" in start(ANTHROPIC_BASE_URL="nonsense").finish()
    claude.write("settings.json", {"env": {"ANTHROPIC_BASE_URL": api.url}})
    assert "would override" in start().finish()


def test_arguments_and_the_exit_code_pass_through():
    code = "import sys; print(*sys.argv[1:]); sys.exit(7)"
    done = warmtray("run", "--bin", sys.executable, "-c", code, "-p", "a b", "--model=x", "--", "-n", "name", code=7)
    assert (done.stdout, done.stderr) == ("-p a b --model=x -n name\n", "")
    warmtray("run", code=127)


@pytest.mark.parametrize("arguments", [["mcp", "add", "x", "--", "npx", "-y", "y"], ["--system-prompt", "- no push"]])
def test_the_clients_own_dashes_pass_through(arguments):
    code = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(warmtray("run", "-n2", "--bin", sys.executable, "-c", code, *arguments).stdout) == arguments


@pytest.mark.parametrize(("agents", "warms"), [(0, 0), (1, 2), (None, 2)])
def test_a_sub_agent_that_was_stopped_gets_no_warms(start, api, claude, agents, warms):
    run = start("--idle", "6", "--interval", "0.4", "-n", "2")
    run.send(), run.agent(), run.catch_up()
    claude.timer("s1", time.time() + 0.001, agents=agents)  # its time is rounded
    time.sleep(6)
    assert settled_warms(api, warms) == warms


def test_a_hold_is_noticed_while_a_sub_agents_request_is_in_flight(start, api, claude):
    run, answer, release = start("--idle", "2", "-n", "0"), api.answer, threading.Event()

    def slow_for_agents(request, handler):
        if request.headers["x-claude-code-agent-id"]:
            release.wait(30)
        answer(request, handler)

    run.send()
    api.answer = slow_for_agents
    (agent := threading.Thread(target=run.agent)).start()
    try:
        until(lambda: len(api.requests) == 2)
        hold(claude)
        assert until(lambda: api.warms, 8)[0].prompt == "@big 200000"
    finally:
        release.set()
        agent.join()


def test_nested_runs_do_not_push_out_the_session_that_waits(start, api):
    run = start("--idle", "2", "-n", "1")
    run.send(), run.agent()
    for number in range(6):
        run.send("small", headers={"x-claude-code-session-id": f"nested{number}"})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


def test_it_steps_aside_when_certificates_are_not_to_be_checked():
    done = warmtray(
        "run",
        "--bin",
        sys.executable,
        "-c",
        "",
        env={"NODE_TLS_REJECT_UNAUTHORIZED": "0", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"},
    )
    assert "without the proxy" in done.stderr


def test_a_request_too_large_to_keep_is_relayed_whole_and_not_warmed(start, api):
    run = start()
    assert b"message_stop" in run.send(system="x" * 33 * 2**20) and api.requests[0].data == run.sent
    run.agent()
    assert settled_warms(api, 0) == 0 and "too large" in run.finish()


def test_the_child_uses_the_claude_folder_that_the_proxy_reads(home):
    code = "import os; print(os.environ['CLAUDE_CONFIG_DIR'])"
    assert warmtray("run", "--claude-dir", "work", "--bin", sys.executable, "-c", code).stdout == f"{home / 'work'}\n"


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGHUP", 1)])
def test_signals_pass_through(start, number):
    (run := start()).catch_up()
    run.process.send_signal(number)
    assert run.process.wait(10) == 128 + number


def test_a_short_interval_is_still_bound_by_the_budget(start, api, claude):
    claude.config(warm_budget_usd=1.1)
    run = start("--idle", "0.01", "--interval", "0.01", "-n", "auto")
    run.send(), run.agent()
    until(lambda: "budget" in journal(claude))
    assert (settled_warms(api, 3), booked(claude)) == (3, Day(3, 0.12, 0))


def test_warms_come_once_per_lifetime_and_save_one_rewrite_between_them(start, api, claude, clock):
    run = start("-n", "4", **clock.env)
    run.send(), hold(claude), run.catch_up()
    for count, seconds in enumerate((275, 550), 1):
        clock.set(seconds)
        until(lambda count=count: len(claude.read_timer("s1").get("refreshes", ())) == count)
        assert settled_warms(api, count) == count
    assert booked(claude) == Day(2, 0.08, 0)
    assert claude.read_timer("s1")["refreshes"][-1] > time.time() + 540
    run.send()
    assert until(lambda: booked(claude).saved_usd) == 0.96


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


@pytest.mark.parametrize(
    ("fields", "max_tokens"),
    [
        ({"tool_choice": {"type": "auto"}}, 0),
        ({"tool_choice": {"type": "any"}}, 1),
        ({"output_config": {"format": {"type": "json_schema"}}}, 1),
    ],
)
def test_a_warm_asks_for_one_token_where_the_api_refuses_none(fields, max_tokens):
    body = {"model": "m", "messages": [], "max_tokens": 9, **fields}
    data = json.dumps(body).encode()
    assert json.loads(as_warm(data, least_output_tokens(parse_body(data)))) == body | {"max_tokens": max_tokens}


def test_a_mistake_made_in_the_config_while_it_runs_spends_nothing_until_it_is_mended(start, api, claude):
    claude.config(warm_budget_usd=1)
    run = start()
    run.send(), run.catch_up()
    claude.config(warm_budget_usd=5, sound="maybe")
    run.agent()
    until(lambda: "config has a mistake" in journal(claude))
    assert not api.warms
    claude.config(warm_budget_usd=5)
    assert until(lambda: api.warms)


def test_pings_that_the_mod_left_open_count_for_nothing_after_real_work(start, api, claude):
    left_open(claude, "s1", time.time() - 600)
    run = start()
    run.send(), run.agent()
    assert settled_warms(api, 2) == 2
    run.send(), run.finish()
    assert booked(claude).saved_usd == 0


def test_a_return_that_a_recap_would_have_kept_warm_is_no_saving(start, api, claude, clock):
    run = start("-n", "4", **clock.env)
    run.send(), hold(claude)
    clock.set(180)
    run.send(headers={"x-claude-code-request-class": "auxiliary"})
    clock.set(275)
    assert settled_warms(api, 1) == 1
    clock.set(400)
    run.send(), run.finish()
    assert (booked(claude), summary(claude)["episodes"]) == (Day(1, 0.04, 0), 0)


def test_hold_for_subagents_covers_a_proxied_session_whose_agents_are_silent(start, api, claude):
    claude.config(hold_for_subagents=True, hold_max_pings=1)
    claude.timer("s1", time.time(), agents=1, held_for_agents=True)
    start().send()
    assert settled_warms(api, 1) == 1


def test_a_prefix_that_a_changed_setting_has_put_out_of_use_is_not_warmed(start, api, claude):
    run = start()
    run.send()
    claude.session(session_id="s1").turn(time.time() - 1).command(time.time(), "/fast", "Fast mode ON")
    hold(claude)
    assert settled_warms(api, 0) == 0


def test_another_warmers_ping_is_no_real_work_and_does_not_lift_the_cap(start, api):
    run = start()
    run.send(), run.agent()
    assert settled_warms(api, 2) == 2
    run.send(max_tokens=0, stream=False, headers={"x-claude-code-request-class": "main"})
    run.agent()
    assert settled_warms(api, 3) == 3


@pytest.mark.parametrize("label", ["workflow", "a label of the future"])
def test_any_agent_counts_as_a_sub_agent(start, api, label):
    run = start()
    run.send(), run.agent(**{"x-claude-code-request-class": label})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


def test_an_agents_compaction_leaves_the_main_request_in_place(start, api):
    run = start()
    run.send(), run.agent(**{"x-claude-code-request-class": "compaction"})
    assert until(lambda: api.warms)[0].prompt == "@big 200000"


@pytest.mark.parametrize("status", [429, 500, 529])
def test_a_busy_server_costs_nothing_and_is_tried_again(start, api, claude, status):
    run, api.refuse_warms = start(), status
    run.send(), run.agent()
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
    run.send(ttl="1h"), run.catch_up()
    api.usage = lambda body: {"cache_creation_input_tokens": 200_000, **more}
    run.agent()
    until(lambda: "warm_failed" in journal(claude))
    assert booked(claude) == Day(0, spent, 0)


def test_a_reply_of_several_passes_is_sized_by_the_first(start, api):
    run, usage = start(), api.usage

    def two_passes(body):
        first = usage(body) | {"type": "message"}
        second = {"type": "message", "cache_read_input_tokens": 200_000}
        return first | {"cache_read_input_tokens": 200_000, "iterations": [first, second]}

    api.usage = two_passes
    run.send(stream=False)
    del api.usage
    run.agent()
    assert settled_warms(api, 2) == 2


@pytest.mark.parametrize(("opening", "read"), [(0, 900), (400, 400)])
def test_a_streams_closing_usage_counts_only_when_it_opened_with_none(opening, read):
    reply = ReplyReader({"content-type": "text/event-stream"})
    for event in (
        {"type": "message_start", "message": {"usage": {"input_tokens": 0, "cache_read_input_tokens": opening}}},
        {"type": "message_delta", "delta": {}, "usage": {"cache_read_input_tokens": 900}},
    ):
        reply.feed(f"data: {json.dumps(event)}\r\n\r\n".encode())
    assert reply.usage.cache_read_input_tokens == read
