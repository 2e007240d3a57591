"""The clock, the hook and the audit agree on who typed a prompt, and only a person's ends a hold."""

import pytest

from tests.support.holds import hold
from tray_app.audit.steps import MAIN, read_transcript
from tray_app.core.events import Origin
from tray_app.hook.hook import handle

T = 1_790_000_000
PROMPTS = [
    ("hi", Origin.PERSON),
    ("is [bot] there?", Origin.PERSON),
    ("[bot] status?", Origin.PREFIX),
    ("\n [bot] status?", Origin.PREFIX),
    ("<task-notification>done", Origin.TASK),
    ("<ci-monitor-event>", Origin.WATCHER),
    ('<cross-session-message from="x">', Origin.PEER),
    ('<teammate-message teammate_id="tester">', Origin.PEER),
    ('<agent-message from="x">', Origin.PEER),
    ('<channel source="chat">', Origin.OTHER),
    ("Another Claude session sent a message", Origin.PEER),
    ("Stop hook feedback: go on", Origin.OTHER),
]


@pytest.fixture
def held(claude):
    session = claude.session().turn(T).with_mod(loaded_at=T)
    hold(claude, session.id, now=T + 10)
    return session


@pytest.mark.parametrize("has_hook", [False, True], ids=["no hook", "hook"])
@pytest.mark.parametrize(("text", "origin"), PROMPTS)
def test_a_hold_ends_at_just_those_prompts_that_the_audit_takes_for_a_persons(claude, held, text, origin, has_hook):
    claude.config(wake_prefixes=["[bot]"])
    running = claude.engine(T + 20)
    if has_hook:
        handle(held.payload("UserPromptSubmit", prompt=text), str(claude.path), T + 30)
    held.prompt(T + 30, text).reply(T + 31)
    running.scan(T + 40)
    *_, audited = read_transcript(str(held.path), None, ("[bot]",)).threads[MAIN].steps.values()
    assert audited.request.origin is origin
    for engine in (running, claude.engine(T + 40)):
        assert engine.session(held.id).request.origin is origin
        assert (engine.row(held.id, T + 40).hold is None) == (origin is Origin.PERSON)


def test_a_change_of_the_prefixes_applies_to_a_running_tray(claude, held):
    running = claude.engine(T + 20)
    running.read_changed([str(claude.config(wake_prefixes=["[bot]"]))], T + 21)
    held.prompt(T + 30, "[bot] status?").reply(T + 31)
    running.read_changed([str(held.path)], T + 32)
    assert running.row(held.id, T + 32).hold is not None


@pytest.mark.parametrize("prefixes", ["hi", [""], [7], None])
def test_the_hook_passes_over_prefixes_that_the_config_would_refuse(claude, prefixes):
    claude.config(wake_prefixes=prefixes)
    session = claude.session()
    handle(session.payload("UserPromptSubmit", prompt="hi"), str(claude.path), T)
    assert claude.read_timer(session.id)["person_at"] == T
