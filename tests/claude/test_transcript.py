"""The events that the parser finds in records."""

import msgspec

from tray_app.claude.lines import RecordReader
from tray_app.claude.transcript import Conversation
from tray_app.core import events as e

T = 1_790_000_000


def records_of(session):
    with session.path.open("rb") as file:
        return list(RecordReader().records(file))


def events_of(session, kind):
    conversation = Conversation()
    for record in records_of(session):
        conversation.read(record)
    return [event for event in conversation.take_events() if isinstance(event, kind)]


def test_a_sub_agents_request_is_not_the_main_conversations(claude):
    session = claude.session().record("api-request", T, id="r1", querySource="repl_main_thread")
    session.record("api-request", T + 5, id="r2", querySource="agent:builtin:Explore")
    assert events_of(session, e.Sent) == [e.Sent(T)]


def test_only_the_last_of_several_tools_sets_off_a_request(claude):
    session = claude.session().prompt(T)
    session.reply(T + 1, tool="Bash", id="msg_1").reply(T + 2, tool="Read", id="msg_1")
    assert events_of(session.result(T + 3), e.Sent) == []
    assert events_of(session.result(T + 4), e.Sent) == [e.Sent(T + 4)]


def test_a_command_that_gets_a_reply_was_a_persons_prompt(claude):
    session = claude.session().prompt(T, "<task-notification>").reply(T + 1)
    session.prompt(T + 10, "<command-name>/review</command-name>").reply(T + 15)
    assert events_of(session, e.Opened) == [e.Opened(T, e.Origin.TASK), e.Opened(T + 10, e.Origin.PERSON)]


def test_speed_region_and_the_reason_for_a_miss_each_reach_the_request(claude):
    session = claude.session().reply(T, usage={"speed": "fast"}).reply(T + 1, usage={"inference_geo": "us"})
    missed = {"id": "m", "usage": {"input_tokens": 1}, "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    session.record("assistant", T + 2, missed)
    found = [(request.fast, request.us_only, request.miss_reason) for request in events_of(session, e.Request)]
    assert found == [(True, False, None), (False, True, None), (False, False, "tools_changed")]


def test_a_conversation_that_was_stored_goes_on_as_if_it_had_not_been(claude):
    session = claude.session().prompt(T, "[bot] PRIVATE").record("api-request", T + 1, id="r1")
    session.reply(T + 2, tool="Bash", id="msg_1", requestRef="r1").result(T + 3).reply(T + 4, id="msg_1")
    session.command(T + 5, "/model", "Set model to Sonnet 5.6").turn(T + 6)
    straight = Conversation(("[bot]",))
    stored = Conversation(("[bot]",))
    for record in records_of(session):
        straight.read(record)
        stored.read(record)
        data = msgspec.msgpack.encode(stored)
        assert b"PRIVATE" not in data
        stored = msgspec.msgpack.decode(data, type=Conversation)
    assert stored.take_events() == straight.take_events()
