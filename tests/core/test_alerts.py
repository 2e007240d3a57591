"""Alerts, as stories over time."""

import pytest
from msgspec.structs import replace

from tests.support.values import MODEL, request, session, view
from tray_app.core import events as e
from tray_app.core.alerts import Circumstances, due_alerts
from tray_app.core.projects import Mutes
from tray_app.core.session import apply
from tray_app.core.settings import AlertRule, Settings
from tray_app.core.view import ViewInputs
from tray_app.present.messages import compose

T = 1_790_000_000
UNPRICED = "claude-opus-9-9"
PUSH = ("json://127.0.0.1",)


class Listener:
    """Hears the alerts about some sessions."""

    def __init__(self, *sessions, has_desktop=True, started_at=T - 10, **settings):
        self.sessions = list(sessions)
        self.settings = Settings(**settings)
        self.inputs = ViewInputs()
        self.sent = {}
        self.circumstances = Circumstances(T, started_at, has_desktop)

    def then(self, *events):
        """These happen in the first session."""
        for event in events:
            self.sessions[0] = apply(self.sessions[0], event)

    def alerts(self, now):
        self.view = view(now, *self.sessions, settings=self.settings, inputs=self.inputs)
        due = due_alerts(self.view, self.sent, replace(self.circumstances, now=now))
        self.sent = due.sent
        self.next_at = due.next_at
        return due.alerts

    def hears(self, now):
        return [describe(alert) for alert in self.alerts(now)]

    def story(self, start, end):
        """Wakes only when the view or the alerts say that something can be due."""
        heard = []
        now = start
        while now < end:
            heard += [(round(now - T), what) for what in self.hears(now)]
            now = min(self.next_at, self.view.changes_at) + 0.002
        return heard


def describe(alert):
    if not alert.rules:
        return str(alert.topic if alert.channel == "desktop" else alert.channel)
    return "+".join(f"bell{rule.count}" if rule.type == "bell" else rule.type for rule in alert.rules)


def answered(at=T, tokens=300_000, ttl=3600, name="myapp", **fields):
    return session(name, request(at, tokens, ttl, **fields))


def titled(title, at=T):
    return session(title, request(at), e.Titled(title, by_person=False), e.Located("/projects/myapp", headless=False))


def waiting(at):
    return replace(process(e.Activity.WAITING, at), waiting_for=e.WaitingFor.APPROVAL)


def process(activity, at):
    return e.Process(pid=1, alive=True, started_at=T - 99, activity=activity, activity_at=at)


@pytest.mark.parametrize(("ttl", "warned_at"), [(3600, 3000), (300, 240)])
def test_an_expiry_gets_one_notification_with_one_soft_sound(ttl, warned_at):
    assert Listener(answered(ttl=ttl)).story(T + 1, T + 4000) == [(warned_at, "notify"), (warned_at, "sound")]


@pytest.mark.parametrize(
    ("tokens", "ttl", "model", "warns"),
    [
        (65_000, 3600, MODEL, True),  # $0.51
        (63_000, 3600, MODEL, False),
        (100_000, 3600, UNPRICED, True),
        (99_000, 3600, UNPRICED, False),
        (53_000, 300, MODEL, True),  # $0.25
        (51_000, 300, MODEL, False),
        (1000, 300, UNPRICED, True),
    ],
)
def test_only_sessions_that_are_worth_it_warn(tokens, ttl, model, warns):
    assert bool(Listener(answered(T, tokens, ttl, model=model)).story(T + 1, T + 4000)) == warns


@pytest.mark.parametrize(("tokens", "warns_of_summary"), [(150_000, False), (200_000, True)])
def test_a_warning_leads_with_the_session_and_a_time_of_day(tokens, warns_of_summary):
    listener = Listener(titled("Search ranking"))
    listener.then(request(T + 1, tokens))
    message = compose(listener.alerts(T + 3001)[:1], T + 3001)
    assert message.title == "Search ranking (myapp): reply by 15:13"
    assert f"your next prompt costs ${tokens * 7.8e-6:.2f} more ({tokens // 1000}k tokens)" in message.body
    assert ("summarise" in message.body) == warns_of_summary


def test_escalating_gives_the_ladder():
    ticks = [(second, "countdown") for second in range(290, 300)]
    steps = [(1, "bell1"), (240, "notify"), (240, "bell3"), (270, "bell5")]
    assert Listener(answered(ttl=300), alerts="escalating").story(T + 1, T + 400) == steps + ticks
    heard = Listener(answered(), alerts="escalating").story(T + 1, T + 4000)
    assert heard == [(3000, "notify"), (3000, "sound"), (3540, "notify"), (3540, "sound")]


def test_a_session_that_waits_for_two_minutes_raises_one_silent_notification_however_small_or_cold():
    listener = Listener(session("myapp", request(T, 1000, 300, tools=("Bash",)), waiting(T + 400)))
    assert listener.story(T + 401, T + 90_000) == [(520, "notify")]
    listener.then(waiting(T + 90_000))
    (alert,) = listener.alerts(T + 90_120)
    assert compose([alert], T + 90_120).title == "myapp: needs approval"


def test_a_wait_that_is_answered_in_time_raises_nothing():
    listener = Listener(session("myapp", request(T, tools=("Bash",)), waiting(T + 1)))
    assert listener.story(T + 2, T + 120) == []
    listener.then(process(e.Activity.WORKING, T + 120))
    assert listener.story(T + 120, T + 900) == []


def test_a_warning_says_that_the_session_is_waiting():
    alerts = Listener(session("myapp", request(T, tools=("AskUserQuestion",))), alerts=()).alerts(T + 3000)
    assert compose(alerts[:1], T + 3000).body.startswith("It asked a question.")


def test_a_session_that_is_done_is_silent_until_a_persons_next_prompt():
    listener = Listener(answered())
    listener.inputs = ViewInputs(mutes=Mutes(dismissed={"myapp": T + 5}))
    listener.then(e.Opened(T + 10, e.Origin.TASK), request(T + 10))
    assert listener.story(T + 11, T + 4000) == []
    listener.then(e.Opened(T + 5000, e.Origin.PERSON), request(T + 5000))
    assert listener.story(T + 5001, T + 9000) == [(8000, "notify"), (8000, "sound")]


def test_a_hold_for_sub_agents_that_cannot_work_is_announced_once_however_long_they_run():
    listener = Listener(answered(tokens=10_000), hold_for_subagents=True)
    heard = []
    for at in range(T + 30, T + 9000, 300):
        listener.then(request(at, 10_000), e.Timer(at, stopped=True, background_agents=1, held_for_agents=True))
        heard += listener.hears(at + 1)
    assert heard == ["hold_stopped"]


def test_with_sound_off_only_notifications_are_left():
    assert Listener(answered(ttl=300), sound=False).story(T + 1, T + 400) == [(240, "notify")]


def test_a_threshold_that_is_not_below_the_ttl_never_fires():
    assert Listener(answered(ttl=300), alerts=(AlertRule(300, "notify"),)).story(T + 1, T + 400) == []


def test_an_unknown_amount_alerts():
    lone = session("lone", e.Timer(T, stopped=True), e.Stopped(T, finished=True))
    assert Listener(lone).hears(T + 236) == ["notify", "sound"]


def test_a_long_tool_gets_the_notification_and_no_sound_until_the_person_is_needed():
    listener = Listener(answered(ttl=300, tools=("Bash",)))
    assert listener.hears(T + 241) == ["notify"]
    listener.then(process(e.Activity.WAITING, T + 245))
    assert listener.hears(T + 246) == ["sound"]


def test_the_last_two_steps_are_for_the_soonest_session_only():
    listener = Listener(
        answered(T + 2, ttl=300, name="second"), answered(T, ttl=300, name="first"), alerts="escalating"
    )
    listener.alerts(T + 250)
    assert [alert.row.session_id for alert in listener.alerts(T + 275)] == ["first"]


def test_after_sleep_only_the_most_urgent_true_alert_fires():
    assert Listener(answered(ttl=300), alerts="escalating").hears(T + 280) == ["notify", "bell5"]
    assert Listener(answered(ttl=300)).hears(T + 301) == []


def test_a_turn_that_ended_before_launch_is_not_greeted():
    assert Listener(answered(ttl=300), started_at=T + 2, alerts="escalating").hears(T + 2) == []


@pytest.mark.parametrize(
    "event", [e.Sent(T + 2990), e.Compacted(T + 2990), e.Exited(T + 2990), e.Located("/app", headless=True)]
)
def test_a_prompt_a_compaction_an_exit_or_a_script_holds_the_reminder_back(event):
    assert Listener(session("myapp", request(T), event)).hears(T + 3001) == []


@pytest.mark.parametrize("mutes", [Mutes(projects=frozenset({"/projects/myapp"})), Mutes(snoozed_until=T + 3100)])
def test_a_mute_or_a_snooze_holds_the_reminder_back(mutes):
    listener = Listener(answered())
    listener.inputs = ViewInputs(mutes=mutes)
    assert listener.hears(T + 3001) == []


def test_the_stop_hook_arriving_before_the_reply_raises_no_false_alarm():
    listener = Listener(answered(ttl=300))
    listener.then(e.Sent(T + 100), e.Timer(T + 280, stopped=True), e.Stopped(T + 280, finished=True))
    assert listener.hears(T + 280.1) == []


@pytest.mark.parametrize(("has_registry", "heard"), [(True, [[], ["bell1"]]), (False, [["bell1"], []])])
def test_a_slow_stop_hook_neither_loses_nor_repeats_the_chime(has_registry, heard):
    listener = Listener(answered(ttl=300), alerts="escalating")
    if has_registry:
        listener.then(process(e.Activity.WORKING, T))
    during = listener.hears(T + 1)
    listener.then(e.Stopped(T + 40, finished=True))
    if has_registry:
        listener.then(process(e.Activity.IDLE, T + 40))
    assert [during, listener.hears(T + 41)] == heard


def test_a_new_request_arms_the_alerts_again():
    listener = Listener(answered())
    assert listener.hears(T + 3001) == ["notify", "sound"]
    assert listener.hears(T + 3002) == []
    listener.then(request(T + 3010))
    assert listener.hears(T + 6011) == ["notify", "sound"]


def test_the_record_of_an_alert_is_forgotten_once_it_cannot_matter():
    listener = Listener(answered())
    listener.story(T + 1, T + 3600)
    assert listener.sent
    listener.alerts(T + 4000)
    assert listener.sent == {}


def test_a_dropped_ttl_is_announced_once():
    listener = Listener(session("myapp", request(T, 10_000), request(T + 10, 11_000, 300)))
    assert listener.hears(T + 11) == ["ttl_drop"]
    listener.then(request(T + 20, 12_000, 300))
    assert listener.hears(T + 21) == []


def test_a_dropped_ttl_is_announced_once_in_a_long_turn_after_a_slow_reply():
    listener = Listener(answered())
    listener.then(request(T + 10, 310_000, 300, answered_at=T + 100, tools=("Read",)), e.Sent(T + 100.1))
    assert listener.hears(T + 101) == ["ttl_drop"]
    assert listener.hears(T + 290) == []
    listener.then(request(T + 380, 330_000, 300, tools=("Read",)))
    assert listener.hears(T + 382) == []


def test_a_merged_reminder_tells_sessions_apart_but_not_in_a_push():
    alerts = Listener(titled("Login"), titled("Search"), has_desktop=False, push=PUSH).alerts(T + 3000)
    shown = compose([alert for alert in alerts if alert.channel == "desktop"], T + 3000).body
    pushed = compose([alert for alert in alerts if alert.channel == "push"], T + 3000).body
    for word in ("Login", "Search", "summarise"):
        assert word in shown and word not in pushed


def test_no_push_follows_a_reminder_that_was_switched_off():
    listener = Listener(answered(), push=PUSH)
    assert listener.hears(T + 3000)
    listener.settings = Settings(push=PUSH, reminder=False)
    assert listener.hears(T + 3061) == []


def test_alerts_due_together_make_one_message():
    alerts = Listener(*(answered(name=f"app{number}") for number in range(8))).alerts(T + 3000)
    message = compose([alert for alert in alerts if alert.channel == "desktop"], T + 3000)
    assert message.title == "8 sessions: reply by 15:13"
    assert "and 3 more" in message.body.splitlines()


def test_a_config_of_plain_bells_keeps_the_reminder():
    heard = Listener(answered(), alerts=(AlertRule(120, count=2), AlertRule(120, "sound"))).story(T + 1, T + 3500)
    assert heard == [(3000, "notify"), (3000, "sound"), (3480, "bell2+sound")]
    assert Listener(answered(), alerts=(), reminder=False).story(T + 1, T + 4000) == []


@pytest.mark.parametrize(
    ("ttl", "options", "pushed_at"),
    [
        (3600, {}, 3060),
        (3600, {"has_desktop": False}, 3000),
        (300, {}, 240),
        (300, {"alerts": "escalating"}, 240),
        (300, {"alerts": (AlertRule(200, "notify"),)}, 100),
        (3600, {"alerts": (AlertRule(1200, "bell"),)}, 2460),
    ],
)
def test_a_push_follows_any_warning_once_and_in_time_to_act(ttl, options, pushed_at):
    heard = Listener(answered(ttl=ttl), push=PUSH, **options).story(T + 1, T + 4000)
    assert [at for at, what in heard if what == "push"] == [pushed_at]


def test_a_push_carries_no_title():
    notification, *_, push = Listener(titled("SECRET-TITLE"), has_desktop=False, push=PUSH).alerts(T + 3000)
    assert "SECRET-TITLE" in compose([notification], T + 3000).title
    assert "SECRET-TITLE" not in str(compose([push], T + 3000))
