"""What the mod is told, from a session's files."""

import os
import time

import msgspec
import pytest

from tests.support.holds import booked, hold
from tests.support.tools import report, run
from tray_app.core.ledger import Day
from tray_app.hold.answers import Question, answer
from tray_app.storage.user_state import UserState

T = 1_790_000_000


def held(claude, seconds=7200, **options):
    session = claude.session().turn(T, **options)
    hold(claude, session.id, seconds, now=T + 5)
    return session


def ask(session, at, status=(), **facts):
    question = {"session_id": session.id, "transcript": str(session.path), "model": "claude-opus-5-6[1m]"}
    question |= {"status": {"loaded_at": T - 9, **dict(status)}, "cached_tokens": session.cached}
    question |= {"in_turn": False, "compacting": False}
    return answer(session.claude.paths, msgspec.convert(question | facts, Question), T + at)


def ping(session, at, read=300_000, write=0, **report):
    usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "output_tokens": 5}
    ask(session, at + 1, report={"ping_id": ask(session, at).ping.id, "usage": usage, **report})


def test_nothing_is_sent_unasked_or_early(claude):
    assert ask(claude.session().turn(T), 3000).ping is None
    early = ask(held(claude), 2990)
    assert (early.ping, early.ask_at) == (None, T + 3000)


def test_an_order_must_be_sent_at_once_and_is_cut_off_before_the_expiry(claude):
    short = ask(held(claude, ttl=300), 292).ping
    long = ask(held(claude), 3000).ping
    assert (short.send_by - T, short.abort_at - T, long.send_by - T, long.abort_at - T) == (295, 298, 3005, 3060)
    assert ask(held(claude, ttl=300), 301).ping is None


@pytest.mark.parametrize("tool", ["Bash", "AskUserQuestion", "Agent"])
def test_it_pings_in_a_long_tool_at_a_question_and_behind_a_sub_agent(claude, tool):
    session = held(claude, tool=tool)
    session.registry(os.getpid(), "waiting" if tool == "AskUserQuestion" else "busy", T + 1)
    assert ask(session, 3000, in_turn=True).ping


@pytest.mark.parametrize(
    "facts",
    [
        {"model": "claude-sonnet-5-6"},
        {"cached_tokens": None},
        {"compacting": True},
        {"status": {"clock_set_back_from": T + 500}},
    ],
    ids=["a model switch", "a compaction or /clear", "during a compaction", "a clock that was set back"],
)
def test_no_ping_follows_what_the_client_alone_knows_of(claude, facts):
    session = held(claude)
    assert ask(session, 3000, **facts).ping is None and ask(session, 3001).ping


@pytest.mark.parametrize(
    "event",
    [
        lambda session: session.command(T + 60, "/model", "Set model to Sonnet 5.6"),
        lambda session: session.record("system", T + 60, subtype="compact_boundary"),
        lambda session: session.claude.timer(session.id, T + 1, ended_at=T + 60, end_reason="clear"),
        lambda session: session.command(T + 60, "/login", "Login successful"),
        lambda session: session.prompt(T + 2990, isMeta=True, turnOrigin="scheduled"),
        lambda session: session.claude.config(sound="maybe"),
        lambda session: session.claude.write(session.claude.paths.state("warming.json"), b"{"),
        lambda session: os.makedirs(session.claude.paths.state("warming.json.lock")),
        lambda session: session.claude.timer(session.id, T + 1, proxy_pid=os.getpid()),
    ],
    ids=["model", "compact", "clear", "doubt", "in flight", "config", "damaged ledger", "no lock", "proxy"],
)
def test_no_ping_follows_what_the_files_show(claude, event):
    session = held(claude)
    event(session)
    assert ask(session, 3000).ping is None and booked(claude) == Day()


def test_a_prompt_far_back_in_the_transcript_has_ended_the_hold(claude):
    session = held(claude).prompt(T + 100, "<div> is misaligned")
    for at in range(101, 110):
        session.reply(T + at, session.cached + 100, tool="Read").result(T + at + 0.5, "x" * 5000)
    session.reply(T + 111, session.cached + 100)
    assert ask(session, 3200).ping is None and not UserState(claude.paths).holds.value.sessions


def test_a_prompt_from_a_script_does_not_end_the_hold(claude):
    claude.config(wake_prefixes=["[bot]"])
    session = held(claude).prompt(T + 100, "[bot] the build has finished")
    session.reply(T + 101, session.cached + 100)
    assert ask(session, 3200).ping
    assert session.id in UserState(claude.paths).holds.value.sessions


def test_a_slow_recap_does_not_make_the_ping_late(claude):
    session = held(claude, ttl=300).record("system", T + 220.5, subtype="away_summary")  # it began at 180.5
    assert ask(session, 449).ask_at == T + 450.5


def test_a_hit_moves_the_clock_and_costs_what_its_usage_says(claude):
    session = held(claude)
    ping(session, 3000)
    assert (session.row(T + 3002).cache.expires_at, booked(claude)) == (T + 6600, Day(1, 0.06, 0))
    assert ask(session, 3003).ping is None


@pytest.mark.parametrize(("recorded", "spent"), [(False, 2.4), (True, 1.5)])
def test_a_miss_ends_it_and_is_priced_for_an_hour_unless_the_client_recorded_less(claude, recorded, spent):
    session = held(claude, 80_000)
    order = ask(session, 3000).ping
    if recorded:
        session.mod_call(T + 3000, read=0, write=300_000)
    ask(session, 3001, report={"ping_id": order.id, "usage": {"cache_creation_input_tokens": 300_000}})
    assert ask(session, 3010).ping is None and booked(claude) == Day(0, spent, 0)


@pytest.mark.parametrize(
    ("report", "spent", "is_tried_again"),
    [
        ({"reason": "aborted"}, 2.62, False),
        ({"reason": "api-error", "status": None}, 2.62, False),
        ({"reason": "empty-reply"}, 2.62, False),
        ({"reason": "api-error", "status": 401}, 0, False),
        ({"reason": "api-error", "status": 529}, 0, True),
        ({"reason": "unsent"}, 0, True),
    ],
)
def test_a_ping_with_no_usage_costs_its_worst_unless_it_is_known_to_be_free(claude, report, spent, is_tried_again):
    session = held(claude)
    ask(session, 3001, report={"ping_id": ask(session, 3000).ping.id, **report})
    assert booked(claude).spent_usd == spent and bool(ask(session, 3010).ping) == is_tried_again


@pytest.mark.parametrize(("back_after", "read", "saved"), [(5000, None, 2.34), (3300, None, 0), (5000, 0, 0)])
def test_a_saving_counts_only_when_real_work_returns_warm_after_the_old_expiry(claude, back_after, read, saved):
    session = held(claude)
    ping(session, 3000)
    assert ask(session, 3100).awaits_return
    session.turn(T + back_after, read=read).turn(T + back_after + 5)
    assert not ask(session, back_after + 9).awaits_return
    assert report("--all")["warming"]["saved_usd"] == pytest.approx(saved)


@pytest.mark.parametrize("kind", ["subagent", "workflow", "teammate", "shell"])
@pytest.mark.parametrize("wanted", [False, True])
def test_a_parent_is_held_for_its_agents_only_when_the_config_says_so(claude, kind, wanted):
    claude.config(hold_for_subagents=wanted)
    session = claude.expiring(500)
    run("warmtray-hook", stdin=session.payload("Stop", background_tasks=[{"type": kind, "status": "running"}]))
    is_held = wanted and kind != "shell"
    assert claude.read_timer(session.id)["held_for_agents"] == is_held
    assert bool(ask(session, time.time() - T).ping) == is_held


def test_only_the_idle_compaction_of_a_held_session_is_vetoed(claude):
    session = held(claude)
    in_a_tool = held(claude, tool="Bash")
    assert ask(session, 3240, may_veto=True).veto
    assert not ask(session, 3240, may_veto=True, in_turn=True).veto
    assert not ask(in_a_tool, 3240, may_veto=True).veto
    assert not ask(claude.session().turn(T), 3240, may_veto=True).veto


@pytest.mark.parametrize(
    ("status", "pings"),
    [
        ({}, False),
        ({"settings": {"idleCompaction": False}}, True),
        ({"environment": {"DISABLE_AUTO_COMPACT": "1"}}, True),
        ({"environment": {"CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "400000"}}, True),
    ],
)
def test_no_ping_is_wasted_on_a_session_that_will_be_summarised_anyway(claude, status, pings):
    assert bool(ask(held(claude), 3000, status={"can_veto": False, **status}).ping) == pings
