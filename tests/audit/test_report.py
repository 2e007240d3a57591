"""What the report counts, and how it shows it."""

import os
import sqlite3
import time
from compression import zstd
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.claude import MODEL, Claude
from tests.support.tools import report, warmtray
from tray_app.audit.period import midnight

T = midnight(date.today() - timedelta(5)) + 3600  # early, so that the hours after it are the same day


def test_each_request_counts_once_with_its_final_usage(claude):
    session = claude.session().prompt(T).reply(T + 1, 1000, id="msg_a", output=1)
    partial = session.path.read_bytes()
    session.reply(T + 2, 1000, read=0, id="msg_a", output=50, tool="Bash").result(T + 3)
    session.record("progress", T + 3, data={"message": {"usage": {"output_tokens": 7}}}).reply(
        T + 4, 0, model="<synthetic>"
    )
    claude.session().raw(partial).turn(T + 60, 2000, read=1000)
    agent = claude.session().reply(T + 3, 500, isSidechain=True)
    claude.write(f"projects/p/{session.id}/subagents/agent-1.jsonl", agent.path.read_bytes())
    agent.path.unlink()
    result = report()
    expected = {
        "requests": 3,
        "output_tokens": 130,
        "cache_write_tokens": 2500,
        "cache_read_tokens": 1000,
        "sessions": 2,
    }
    assert result["totals"].items() >= expected.items()
    assert (result["subagents"]["requests"], result["totals"]["cost_usd"]) == (1, pytest.approx(0.0228))


def test_a_request_counts_in_the_session_that_sent_it_and_not_in_a_fork(claude):
    parent = claude.session().prompt(T).record("api-request", T, id="one").reply(T + 1, requestRef="one")
    copied = [line for line in parent.path.read_bytes().splitlines(True) if b"api-request" not in line]
    fork = claude.session().raw(b"".join(copied)).turn(T + 10)
    parent.turn(T + 20)
    assert {row["session_id"]: row["requests"] for row in report()["by_session"]} == {parent.id: 2, fork.id: 1}


@pytest.mark.parametrize(("asked", "pause", "lost"), [(None, 1000, 1.44), ("1h", 4000, 2.34)])
def test_usage_with_no_split_is_judged_and_priced_as_the_tray_does(claude, asked, pause, lost):
    options = {"read": 0, "usage": {"cache_creation": None}, "promptCacheRequested": asked}
    session = claude.session().turn(T, **options).turn(T + pause, **options)
    assert report()["expiries"]["cost_usd"] == lost == pytest.approx(session.row(T + pause + 1).cost_at_risk_usd)


def test_summed_iterations_cause_no_miss(claude):
    passes = [{"type": "message", "cache_read_input_tokens": 100_000}] * 2
    claude.session().turn(T, 200_000, usage={"iterations": passes}).turn(T + 10, 101_000, read=100_000)
    assert report()["misses_inside_ttl"]["count"] == 0


def test_a_wake_is_not_hidden_by_an_interrupted_prompt_nor_charged_for_a_command(claude):
    session = claude.session().turn(T).prompt(T + 10).prompt(T + 11, "[Request interrupted by user]")
    session.prompt(T + 4000, isMeta=True, turnOrigin="scheduled").reply(T + 4001, read=0)
    session.prompt(T + 4010, "<command-name>/review</command-name>").reply(T + 4011)
    result = report()
    assert (result["wakes"]["cold"], result["wakes"]["requests"], result["totals"]["turns"]) == (1, 1, 3)


def test_a_claude_folder_below_one_called_subagents_has_main_threads(home):
    (claude := Claude(home / "subagents" / "claude")).session().turn(T).turn(T + 4000, read=0)
    assert report("--claude-dir", claude.path)["expiries"]["count"] == 1


def test_rewrites_are_judged_by_tokens_and_compaction_is_not_waste(claude):
    session = claude.session().turn(T).turn(T + 3610)  # late, but read back
    session.turn(T + 3620, tool="Bash").result(T + 9000, "x" * 9000).reply(T + 9001, read=20_000)
    session.turn(T + 9010, read=0, model="claude-sonnet-5-6")
    session.record("system", T + 9020, subtype="compact_boundary").turn(T + 20_000, 20_000, read=0)
    result = report()
    expiries = result["expiries"]
    assert (expiries["count"], expiries["tokens"], expiries["cost_usd"]) == (1, 280_000, 2.184)
    assert expiries["largest"][0]["waiting_on"] == "a tool or permission"
    assert [row["cause"] for row in result["misses_inside_ttl"]["by_cause"]] == ["model_changed"]
    assert (result["compactions"], result["forecast"]["returns"], result["forecast"]["false_cold"]) == (1, 3, 1)


def test_a_sub_agents_expiry_and_a_rewrite_soon_after_a_hit_are_not_main_expiries(claude):
    main, agent = claude.session().turn(T).turn(T + 30, read=0), claude.session(isSidechain=True)
    agent.turn(T, ttl=300, tool="Bash").result(T + 400).reply(T + 401, ttl=300, read=20_000)
    agent.turn(T + 410, ttl=300, read=0)
    claude.write(f"projects/p/{main.id}/subagents/agent-1.jsonl", agent.path.read_bytes())
    agent.path.unlink()
    result = report()
    assert (result["expiries"]["count"], result["subagent_expiries"]["tokens"]) == (0, 280_000)
    assert result["subagent_misses_inside_ttl"]["tokens"] == 300_000
    assert [row["cause"] for row in result["misses_inside_ttl"]["by_cause"]] == ["unexplained"]


def test_each_write_bucket_has_its_own_price(claude):
    split = {"ephemeral_5m_input_tokens": 100_000, "ephemeral_1h_input_tokens": 100_000}
    claude.session().turn(T, 200_000, output=0, usage={"cache_creation": split})
    assert report()["totals"]["cost_usd"] == 1.3


def test_a_line_past_the_limit_leaves_the_requests_after_it_rightly_dated(claude):
    session = claude.session().turn(T, ttl=300).raw(b'{"a":"%b"}\n' % (b"x" * 2**25))
    session.turn(T + 10, ttl=300, tool="Bash").result(T + 290).reply(T + 330, ttl=300, read=0)
    result = report()
    assert (result["expiries"]["count"], result["misses_inside_ttl"]["count"], result["unreadable_lines"]) == (0, 1, 1)


def test_a_session_that_misses_for_one_reason_again_is_flagged(claude):
    claude.session("once").turn(T).turn(T + 70, read=0)
    session = claude.session("often").turn(T)
    for at in (T + 70, T + 140):
        session.record("user", at, {"role": "user", "content": "go"})
        usage = {"cache_creation_input_tokens": 300_000, "cache_creation": {"ephemeral_1h_input_tokens": 300_000}}
        why = {"cache_miss_reason": {"type": "tools_changed"}}
        session.record("assistant", at + 1, {"id": str(at), "model": MODEL, "usage": usage, "diagnostics": why})
    repeats = report()["misses_inside_ttl"]["repeats"]
    assert [(row["session_id"], row["reason"], row["count"]) for row in repeats] == [(session.id, "tools_changed", 2)]
    assert "$4.68  Look into 2 misses where the list of tools changed" in warmtray("report").stdout


def test_wakes_are_told_apart_by_sender(claude):
    claude.config(wake_prefixes=["[bot]"])
    peer = {"isMeta": True, "origin": {"kind": "peer", "name": "beta"}}
    session = claude.session().prompt(T, **peer).reply(T + 1)
    session.prompt(T + 10, **peer).reply(T + 11, tool="Bash").result(T + 12).reply(T + 13)
    session.prompt(T + 9000, **peer).reply(T + 9001, read=0)
    session.prompt(T + 9010, isMeta=True, turnOrigin="scheduled").reply(T + 9011)
    for number, text in enumerate(("<task-notification><event>", "<task-notification>", "[bot] hi", "hi")):
        session.prompt(T + 9020 + number, text).reply(T + 9020.5 + number)
    result = report()
    senders = {
        row["sender"]: (row["warm"], row["cold"], row["unknown_gap"], row["requests"])
        for row in result["wakes"]["by_sender"]
    }
    assert senders == {
        "beta": (1, 2, 1, 4),
        **dict.fromkeys(("cron", "watcher notices", "task notices", "[bot]"), (1, 0, 0, 1)),
    }
    assert any("beta" in row["text"] for row in result["advice"])


def test_the_window_and_the_project_narrow_it(claude):
    claude.session("a").turn(T - 40 * 86400).turn(T)
    claude.session("b").turn(T + 86400)
    day = time.strftime("%Y-%m-%d", time.localtime(T + 0.5))
    windows = [(), ("--all",), ("--project", "b"), ("--since", day, "--until", day), ("--since", "1h")]
    assert [report(*window)["totals"]["requests"] for window in windows] == [2, 3, 1, 1, 0]


def test_an_unknown_price_is_never_zero(claude):
    session = claude.session().turn(T, model="claude-new").prompt(T + 9000, isMeta=True, turnOrigin="scheduled")
    session.reply(T + 9001, read=0, model="claude-new")
    result = report("--html", "page.html")
    assert {result[key]["cost_usd"] for key in ("totals", "expiries", "wakes")} == {None}
    assert result["by_session"][0]["lost_usd"] is None
    said = warmtray("report").stdout
    assert "price unknown  in 1 rewrite" in said and "Nothing is worth" not in said


def test_no_prompt_text_is_kept_and_names_stay_text_in_the_page(claude, home):
    session = claude.session("<script>x").turn(time.time() - 9000).record("custom-title", customTitle="PRIVATE")
    session.prompt(time.time() - 9, isMeta=True, origin={"kind": "peer", "name": '"><img src=x>', "body": "PRIVATE"})
    session.reply(time.time() - 8, read=0)
    printed = warmtray("report", "--json", "--html", "page.html").stdout
    page = (home / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and not any(part in page for part in ("<script>x", "<img", "http:", "https:"))
    assert "PRIVATE" not in printed + page
    session.turn(time.time() - 5)  # a transcript that grows has its steps stored too
    report()
    with closing(sqlite3.connect(claude.paths.state("record.sqlite"))) as record:
        kept = [zstd.decompress(entries) for (entries,) in record.execute("SELECT entries FROM contents")]
        assert b"PRIVATE" not in b"".join(kept) + "".join(record.iterdump()).encode()
    (index,) = Path(claude.paths.cache()).glob("index-*.sqlite")
    assert b"Opened" in index.read_bytes()
    assert b"PRIVATE" not in index.read_bytes()


def test_the_forecast_on_published_sessions(request):
    if not (folder := request.config.getoption("--public-sessions")):
        pytest.skip("needs --public-sessions FOLDER")
    result = report("--all", "--claude-dir", os.path.join(request.config.invocation_params.dir, folder))
    assert (result["expiries"]["count"], result["forecast"]["returns"]) == (98, 762)
    assert result["forecast"]["wrong"] <= 35


@pytest.mark.parametrize(("version", "read"), [("2.1.358", 300_000), ("2.1.359", 0)])
def test_the_forecast_expects_a_resume_to_hit_unless_the_client_was_upgraded(claude, version, read):
    session = claude.session().turn(1_790_000_000).command(1_790_000_010, "/exit", "Bye!")
    session.envelope["version"] = version
    session.turn(1_790_000_100, 301_000, read=read)
    forecast = report("--all")["forecast"]
    assert (forecast["returns"], forecast["wrong"]) == (1, 0)
