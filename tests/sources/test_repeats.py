"""Every request and event counts once, at its own time, whatever its ids and however often it is written."""

import os
from datetime import date, timedelta

import pytest

from tests.support.claude import MODEL
from tests.support.tools import report
from tray_app.audit.period import midnight

T = midnight(date.today() - timedelta(5)) + 3600
LONG_ID = "msg_" + "x" * 24


def reply_line(session, at, tokens, *, stop="end_turn", message_id=None, **fields):
    usage = {"cache_creation_input_tokens": tokens, "output_tokens": 10 if stop else 1}
    block = {"type": "text", "text": "done"} if stop == "end_turn" else {"type": "tool_use", "name": "Bash"}
    message = {"model": MODEL, "id": message_id, "content": [block], "stop_reason": stop, "usage": usage}
    return session.record("assistant", at, message, **fields)


def test_a_side_questions_replay_under_other_request_ids_counts_once(claude):
    main = claude.session().turn(T, id="msg_1", requestId="req_1")
    side = claude.session(isSidechain=True).turn(T, id="msg_1", requestId="req_again").turn(T + 60)
    claude.write(f"projects/p/{main.id}/subagents/agent-aside.jsonl", side.path.read_bytes())
    side.path.unlink()
    result = report()
    assert (result["main"]["requests"], result["subagents"]["requests"]) == (1, 1)


@pytest.mark.parametrize("message_id", [None, "relay", "msg_0", LONG_ID])
@pytest.mark.parametrize("request_id", [None, "req_0"])
def test_replies_with_missing_or_reused_ids_each_count_once(claude, message_id, request_id):
    ids = {"message_id": message_id, "requestId": request_id}
    session = claude.session()
    for turn in range(3):
        at = T + 240 * turn
        session.prompt(at)
        reply_line(session, at + 1, 1000 + 100 * turn, stop="tool_use", **ids)
        reply_line(session, at + 2, 1000 + 100 * turn, stop="tool_use", **ids).result(at + 3)
        reply_line(session, at + 4, 1050 + 100 * turn, **ids)
    claude.session().raw(session.path.read_bytes())  # a fork
    assert report()["totals"]["requests"] == 6
    assert session.row(T + 500).cache.expires_at == pytest.approx(T + 483 + 300)


def test_requests_of_one_size_with_a_made_up_id_are_told_apart_by_their_turns(claude):
    for at in (T, T + 1000):
        claude.session().turn(at, id="relay", read=0).turn(at + 60, id="relay", read=0)
    assert report()["totals"].items() >= {"requests": 4, "sessions": 2}.items()


@pytest.mark.parametrize("message_id", ["relay", LONG_ID])
@pytest.mark.parametrize("early_tokens", [0, 900])
def test_a_reply_whose_counts_come_only_with_its_last_line_is_one_request(claude, message_id, early_tokens):
    session = claude.session().prompt(T)
    reply_line(session, T + 1, early_tokens, stop=None, message_id=message_id)
    reply_line(session, T + 2, 1000, stop="tool_use", message_id=message_id)
    assert report()["totals"].items() >= {"requests": 1, "cache_write_tokens": 1000}.items()


def test_old_records_that_are_appended_again_change_nothing(claude):
    session = claude.session().prompt(T, version="2.1.300").reply(T + 1, ttl=300, version="2.1.300")
    old = session.path.read_bytes()
    session.turn(T + 4000, read=0)
    running = claude.engine(T + 4010)
    before = running.row(session.id, T + 4010)
    report()
    session.raw(old)
    running.scan(T + 4010)
    assert running.row(session.id, T + 4010) == before

    session.prompt(T + 4100, "<task-notification>")
    assert session.row(T + 4100).cache.state == "warm"
    session.reply(T + 4101)
    result = report()
    assert result["totals"].items() >= {"requests": 3, "turns": 3}.items()
    assert result["wakes"]["wakes"] == 1
    assert session.row(T + 4102).cache.ttl_seconds == 3600


def test_the_latest_request_is_found_behind_a_long_replay(claude):
    session = claude.session()
    for turn in range(30):
        session.turn(T + turn, session.cached + 1000)
    old = session.path.read_bytes()
    session.turn(T + 9000, read=0).raw(old)
    os.utime(session.path, (T + 9010, T + 9010))
    assert session.row(T + 9020).cache.expires_at == T + 9000 + 3600


def test_a_request_from_a_clock_that_was_set_back_still_counts(claude):
    claude.session().turn(T + 600).turn(T)
    assert report()["totals"]["requests"] == 2


def test_a_mods_call_that_is_written_twice_counts_once(claude):
    session = claude.session().turn(T).mod_call(T + 100)
    (calls,) = session.path.parent.rglob("calls.jsonl.record")
    calls.write_bytes(calls.read_bytes() * 2)
    assert report()["totals"]["requests"] == 2
