"""Whether a person attends a session, and where it lives after /cd or /background."""

import os
import time

import pytest

from tests.support.claude import PROJECTS
from tests.support.holds import hold
from tests.support.tools import report
from tray_app.hook.hook import handle
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config

T = int(time.time()) - 100
TYPED = {"origin": {"kind": "human"}}


def work(session, at, steps):
    """Makes the transcript so long that neither of its ends shows what came before."""
    for step in range(steps):
        session.result(at + step / 100, "x" * 50_000).reply(at + step / 100 + 0.005, tool="Bash")


def test_a_teammates_wake_is_listed_under_its_name(claude):
    claude.session().turn(T).prompt(T + 9, '<teammate-message teammate_id="tester" color="green">').reply(T + 10)
    assert [(row["origin"], row["sender"]) for row in report()["wakes"]["by_sender"]] == [("peer", "tester")]


@pytest.mark.parametrize("steps", [0, 20])
@pytest.mark.parametrize(("marks", "headless"), [(TYPED, False), ({"turnOrigin": "sdk"}, True), ({}, True)])
def test_a_session_under_an_sdk_is_attended_if_its_prompt_is_marked_as_typed(claude, marks, headless, steps):
    session = claude.session(entrypoint="sdk-ts").prompt(T, **marks).reply(T + 1)
    session.prompt(T + 2, "<task-notification>").reply(T + 3)
    work(session, T + 4, steps)
    assert session.row(T + 10).headless == headless


def test_the_registry_does_not_take_a_persons_session_under_an_sdk_for_a_script(claude):
    session = claude.session(entrypoint="sdk-ts").prompt(T, **TYPED).reply(T + 1)
    session.registry(os.getpid(), "idle", T + 2, entrypoint="sdk-ts")
    assert not session.row(T + 10).headless


def test_a_script_that_resumes_a_persons_session_makes_it_headless(claude):
    session = claude.session(entrypoint="sdk-ts").prompt(T, **TYPED).reply(T + 1).turn(T + 5)
    assert session.row(T + 10).headless


@pytest.mark.parametrize(("marks", "answer"), [(TYPED, {"systemMessage"}), ({}, set())])
def test_the_hook_tells_a_person_under_an_sdk_of_a_cold_send_and_never_blocks(claude, monkeypatch, marks, answer):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-ts")
    claude.config(cold_send="confirm")
    session = claude.session(entrypoint="sdk-ts").prompt(T - 9000, **marks).reply(T - 8999)
    assert set(handle(session.payload("UserPromptSubmit", prompt="hi"), str(claude.path), T) or ()) == answer


@pytest.mark.parametrize("steps", [0, 25])
def test_a_session_that_was_moved_belongs_to_its_new_project(claude, steps):
    session = claude.session("shop").turn(T)
    work(session, T + 1, steps)
    session.record("relocated", relocatedCwd=PROJECTS + "billing")
    session.envelope["cwd"] = PROJECTS + "billing"
    work(session, T + 5, steps)
    assert session.row(T + 10).project.name == "billing"


def test_a_running_tray_follows_the_file_of_a_session_that_moves(claude):
    session = claude.session("shop").turn(T)
    running = claude.engine(T + 1)
    moved = session.path.parent.with_name("-billing") / session.path.name
    os.renames(session.record("relocated", relocatedCwd=PROJECTS + "billing").path, moved)
    running.scan(T + 2)
    assert [row.project.name for row in running.view(T + 2).rows] == ["billing"]


def send_to_background(claude, old, at):
    """As the client does it: the new transcript gets the history only at its next turn."""
    new = claude.session().record("ai-title", aiTitle="a title")
    old.record("cost-state").record("continued-in", at, continuedInSessionId=new.id).record("cost-state")
    return new


def test_after_background_there_is_one_live_session_with_the_same_countdown(claude):
    old = claude.session().turn(T)
    history = old.path.read_bytes()
    running = claude.engine(T + 1)
    running.view(T + 1)
    new = send_to_background(claude, old, T + 5)
    handle(old.payload("SessionEnd", reason="prompt_input_exit"), str(claude.path), T + 6)
    new.registry(os.getpid(), "idle", T + 8, kind="bg", jobId="job1")
    running.scan(T + 10)
    for engine in (running, claude.engine(T + 10)):
        (row,) = engine.view(T + 10).rows
        assert (row.session_id, row.activity, row.job_id) == (new.id, "idle", "job1")
        assert (row.cache.state, row.cache.expires_at, row.cost_at_risk_usd) == ("warm", T + 3600, 2.34)

    new.raw(history).turn(T + 20, read=300_000)
    running.scan(T + 30)
    assert [(row.session_id, row.cache.expires_at) for row in running.view(T + 30).rows] == [(new.id, T + 3620)]
    assert report()["totals"]["requests"] == 2


def test_reading_only_the_background_session_finds_its_history(claude):
    new = send_to_background(claude, claude.session().turn(T), T + 5)
    new.registry(os.getpid(), "idle", T + 8, kind="bg", jobId="job1")
    engine = Engine(claude.paths, Config(claude.paths.config), user_state=None)
    engine.read_session(new.id, str(new.path), T + 10)
    assert engine.row(new.id, T + 10).cache.expires_at == T + 3600


def test_a_conversation_that_moves_twice_is_still_one_and_is_forgotten_as_one(claude):
    second = send_to_background(claude, claude.session().turn(T), T + 5)
    third = send_to_background(claude, second, T + 9)
    engine = claude.engine(T + 10)
    assert [(row.session_id, row.cache.expires_at) for row in engine.view(T + 10).rows] == [(third.id, T + 3600)]
    engine.prune(T + 2 * 86400)
    assert not engine.has_sessions


def test_a_background_session_that_is_stopped_before_its_first_turn_has_ended(claude):
    new = send_to_background(claude, claude.session().turn(T), T + 5).record("cost-state")
    assert new.row(T + 10).activity == "ended"


def test_the_old_id_is_a_session_of_its_own_once_it_is_resumed(claude):
    old = claude.session().turn(T)
    new = send_to_background(claude, old, T + 5).turn(T + 10)
    old.turn(T + 20)
    assert {row.session_id for row in claude.view(T + 30).rows} == {old.id, new.id}


def test_two_transcripts_that_name_each_other_give_one_session(claude):
    one = claude.session().turn(T)
    send_to_background(claude, one, T + 5).record("continued-in", T + 6, continuedInSessionId=one.id)
    assert len(claude.view(T + 10).rows) == 1


def test_a_hold_does_not_follow_a_session_into_the_background(claude):
    old = claude.session().turn(T).with_mod(loaded_at=T)
    hold(claude, old.id, now=T + 2)
    assert old.row(T + 3).hold is not None
    send_to_background(claude, old, T + 5)
    assert [row.hold for row in claude.view(T + 10).rows] == [None]
