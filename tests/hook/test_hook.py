import json
import os
import sys
import time

import pytest

from tests.support.tools import run, status
from tray_app.core.settings import LARGE_TOKENS
from tray_app.files.timestamps import timestamp
from tray_app.hook.hook import handle

T = 1_790_000_000
DEFAULTS = {"CLAUDE_PID": str(os.getpid()), "CLAUDE_CODE_ENTRYPOINT": "cli"}


def hook(session, event, env=(), **fields):
    done = run("warmtray-hook", stdin=session.payload(event, **fields), env=DEFAULTS | dict(env))
    assert not done.stderr
    return json.loads(done.stdout or "{}")


def hook_at(now, session, event, **fields):
    """In this process, for what depends on the time."""
    return handle(session.payload(event, **fields), str(session.claude.path), now)


def test_it_writes_the_timer_file_and_no_prompt_text(claude):
    session = claude.session('/projects/上海 "app"')
    hook(session, "UserPromptSubmit", prompt="PRIVATE")
    assert claude.read_timer(session.id)["stopped"] is False
    hook(session, "Stop", last_assistant_message="PRIVATE", session_crons=[{"prompt": "PRIVATE"}])
    timer = claude.read_timer(session.id)
    assert (timer["stopped"], timer["host_pid"], timer["project"]) == (True, os.getpid(), '上海 "app"')
    assert "PRIVATE" not in json.dumps(timer)


def test_a_stop_alone_starts_a_countdown(claude):
    session = claude.session()
    hook_at(T, session, "Stop")
    assert session.row(T + 1).cache.expires_at == T + 295


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{",
        "[]",
        "null",
        "[" * 100_000,
        *({"hook_event_name": "Stop", "session_id": bad} for bad in ("../x", "a/b", 7, "a" * 999)),
    ],
    ids=range(9),
)
def test_bad_input_exits_0_silently_and_writes_nothing(home, stdin):
    done = run("warmtray-hook", "--unknown", stdin=stdin)
    assert (done.stdout, done.stderr, [path for path in home.rglob("*") if path.is_file()]) == ("", "", [])


def test_a_payload_with_a_byte_order_mark_is_read(claude):
    session = claude.session()
    run("warmtray-hook", stdin="\ufeff" + json.dumps(session.payload("Stop")))
    assert claude.read_timer(session.id)["stopped"] is True


def test_a_folder_that_cannot_be_written_is_no_error(claude):
    claude.write("state", b"a file")
    assert hook(claude.session(), "Stop") == {}


def test_a_session_with_no_prompt_yet_gets_no_countdown(claude):
    session = claude.session()
    hook(session, "SessionStart", source="startup")
    hook(session, "SessionEnd", reason="other")
    assert status("--all") == []


@pytest.mark.parametrize(("left", "tokens"), [(1000, 300_000), (-1000, 50_000)])
def test_the_usual_prompt_loads_nothing_heavy(claude, left, tokens):
    code = "import json, sys, time; from tray_app.hook.hook import default_claude_dir, handle"
    code += "; handle(json.load(sys.stdin), default_claude_dir(), time.time()); print(*sys.modules)"
    payload = claude.expiring(left, tokens).payload("UserPromptSubmit", prompt="hi")
    loaded = run(sys.executable, "-c", code, stdin=payload).stdout.split()
    assert "tray_app.hook.prompts" in loaded
    assert {"msgspec", "typing", "dataclasses", "datetime"}.isdisjoint(loaded)


def test_a_cold_send_gets_a_note_for_the_user_alone(claude):
    answer = hook(claude.expiring(-3600), "UserPromptSubmit", prompt="hi")
    assert list(answer) == ["systemMessage"]
    assert all(
        part in answer["systemMessage"] for part in ("2 h ago", "300k tokens ($2.34)", "fresh session", "Compacting")
    )


def test_the_hooks_quick_look_agrees_with_the_core_on_what_is_large(claude):
    sessions = [claude.expiring(-3600, tokens) for tokens in (LARGE_TOKENS - 1, LARGE_TOKENS)]
    assert [bool(hook(session, "UserPromptSubmit", prompt="hi")) for session in sessions] == [False, True]


@pytest.mark.parametrize(("age", "has_note"), [(310, True), (200, False)])
def test_the_note_goes_by_the_start_of_a_slow_reply(claude, age, has_note):
    session, sent_at = claude.session(), time.time() - age
    session.prompt(sent_at).raw(f'{{"type":"api-request","id":"r1","timestamp":"{timestamp(sent_at)}"}}\n'.encode())
    session.reply(time.time() - 10, ttl=300, requestRef="r1")
    assert bool(hook(session, "UserPromptSubmit", prompt="hi")) == has_note


def test_no_note_when_warm_small_compacted_or_off(claude):
    compacted = claude.expiring(-3600).record("system", time.time() - 7000, subtype="compact_boundary")
    for session in (claude.expiring(600), claude.expiring(-3600, 99_000), compacted):
        assert hook(session, "UserPromptSubmit", prompt="hi") == {}
    claude.config(cold_send="off")
    assert hook(claude.expiring(-3600), "UserPromptSubmit", prompt="hi") == {}


def test_confirm_holds_a_prompt_once(claude):
    claude.config(cold_send="confirm")
    session = claude.expiring(-3600)
    assert hook(session, "UserPromptSubmit", prompt="hi")["decision"] == "block"
    assert not status("--all")[0]["in_flight"]
    assert hook(session, "UserPromptSubmit", prompt="hi") == {}


@pytest.mark.parametrize(
    ("prompt", "env"),
    [
        ("nightly check", {}),
        ("<task-notification>done", {}),
        ('<cross-session-message from="x">', {}),
        ("[bot] status?", {}),
        ("hi", {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}),
        (None, {}),
    ],
)
def test_confirm_never_holds_what_no_person_typed(claude, prompt, env):
    claude.config(cold_send="confirm", wake_prefixes=["[bot]"])
    session = claude.expiring(-3600)
    hook(session, "Stop", session_crons=[{"prompt": "nightly check", "next_fire_at": 1}])
    assert "decision" not in hook(session, "UserPromptSubmit", env, prompt=prompt)


def test_confirm_lets_the_prompt_through_mid_turn_or_when_schedules_are_unknown(claude):
    claude.config(cold_send="confirm")
    scheduled = claude.expiring(-3600).record("system", time.time(), subtype="scheduled_task_fire")
    for session in (claude.expiring(-3600, tool="Bash"), scheduled):
        assert "decision" not in hook(session, "UserPromptSubmit", prompt="hi")


def test_confirm_lets_through_a_schedule_that_an_interrupted_turn_made(claude):
    claude.config(cold_send="confirm")
    session = claude.expiring(-3600).record("system", time.time(), subtype="scheduled_task_fire")
    hook(session, "Stop", session_crons=[])
    hook(session, "Interrupt")
    assert "decision" not in hook(session, "UserPromptSubmit", prompt="nightly check")


def test_a_model_switch_after_the_expiry_does_not_hide_the_note(claude):
    session = claude.expiring(-3600).command(time.time() - 5, "/model", "Set model to Sonnet 5.6")
    assert "300k tokens ($1.17)" in hook(session, "UserPromptSubmit", prompt="hi")["systemMessage"]


def test_only_a_hidden_request_refreshes_the_cache(claude):
    session = claude.session().prompt(T).reply(T + 200, ttl=300)
    hook_at(T + 201, session, "Stop")
    hook_at(T + 210, session, "SubagentStop", agent_id="a", agent_type="Explore")
    assert session.row(T + 211).cache.expires_at == T + 300
    hook_at(T + 220, session, "SubagentStop", agent_id="a", agent_type="")
    assert session.row(T + 221).cache.expires_at == T + 501


def test_a_side_question_is_dated_by_the_opening_of_its_dialog(claude):
    session = claude.session().turn(T, ttl=300)
    session.registry(os.getpid(), "waiting", T + 160)
    hook_at(T + 200, session, "SubagentStop", agent_type="")
    assert session.row(T + 201).cache.expires_at == T + 460


@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop", "Interrupt"])
def test_a_turn_after_the_end_of_a_session_revives_it(claude, event):
    session = claude.session()
    hook_at(T, session, "Stop")
    hook_at(T + 10, session, "SessionEnd", reason="other")
    assert session.row(T + 11).activity == "ended"
    hook_at(T + 20, session, event, prompt="hi")
    assert session.row(T + 21).activity != "ended"


@pytest.mark.parametrize(("late_seconds", "by_person"), [(-6, True), (-4, False), (119, False), (121, True)])
def test_any_prompt_may_be_crons_while_a_cron_job_is_due(claude, late_seconds, by_person):
    session = claude.session()
    due_at = T + 600
    hook_at(T, session, "Stop", session_crons=[{"prompt": "nightly check", "next_fire_at": due_at * 1000}])
    hook_at(due_at + late_seconds, session, "UserPromptSubmit", prompt="something else")
    assert ("person_at" in claude.read_timer(session.id)) == by_person
