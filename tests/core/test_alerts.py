"""Alerts, as stories over time."""

import pytest
from msgspec.structs import replace

from tests.support.values import request, session, view
from tray_app.core import events as e
from tray_app.core.alerts import Circumstances, due_alerts
from tray_app.core.projects import Mutes
from tray_app.core.session import apply
from tray_app.core.settings import AlertRule, Settings
from tray_app.core.view import ViewInputs
from tray_app.present.messages import compose

T = 1_790_000_000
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


def process(activity, at):
    return e.Process(pid=1, alive=True, started_at=T - 99, activity=activity, activity_at=at)


def test_a_large_one_hour_session_is_reminded_at_ten_minutes_and_at_one():
    heard = Listener(answered()).story(T + 1, T + 4000)
    assert heard == [(3000, "notify"), (3000, "sound"), (3540, "notify"), (3540, "sound")]


@pytest.mark.parametrize(("tokens", "warns_of_summary"), [(150_000, False), (200_000, True)])
def test_the_reminder_names_project_minutes_tokens_and_cost(tokens, warns_of_summary):
    message = compose(Listener(answered(tokens=tokens)).alerts(T + 3000)[:1], T + 3000)
    assert message.title == "myapp: cache expires in 10 minutes"
    assert f"{tokens // 1000}k tokens (${tokens * 7.8e-6:.2f})" in message.body
    assert ("summarise" in message.body) == warns_of_summary


def test_a_five_minute_session_escalates():
    ticks = [(second, "countdown") for second in range(290, 300)]
    steps = [(1, "bell1"), (240, "notify"), (240, "bell3"), (270, "bell5")]
    assert Listener(answered(ttl=300)).story(T + 1, T + 400) == steps + ticks


@pytest.mark.parametrize(("tokens", "ttl"), [(99_000, 3600), (40_000, 300)])
def test_small_sessions_are_silent(tokens, ttl):
    assert Listener(answered(T, tokens, ttl)).story(T + 1, T + 4000) == []


def test_with_sound_off_only_notifications_are_left():
    assert Listener(answered(ttl=300), sound=False).story(T + 1, T + 400) == [(240, "notify")]


def test_a_threshold_that_is_not_below_the_ttl_never_fires():
    assert Listener(answered(ttl=300), alerts=(AlertRule(300, "notify"),)).story(T + 1, T + 400) == []


def test_an_unknown_amount_alerts():
    lone = session("lone", e.Timer(T, stopped=True), e.Stopped(T, finished=True))
    assert Listener(lone).hears(T + 236) == ["notify", "bell3"]


def test_a_long_tool_gets_the_notification_and_no_sound_until_the_person_is_needed():
    listener = Listener(answered(ttl=300, tools=("Bash",)))
    assert listener.hears(T + 241) == ["notify"]
    listener.then(process(e.Activity.WAITING, T + 245))
    assert listener.hears(T + 246) == ["bell3"]


def test_the_last_two_steps_are_for_the_soonest_session_only():
    listener = Listener(answered(T + 2, ttl=300, name="second"), answered(T, ttl=300, name="first"))
    listener.alerts(T + 250)
    assert [alert.row.session_id for alert in listener.alerts(T + 275)] == ["first"]


def test_after_sleep_only_the_most_urgent_true_alert_fires():
    assert Listener(answered(ttl=300)).hears(T + 280) == ["notify", "bell5"]
    assert Listener(answered(ttl=300)).hears(T + 301) == []


def test_a_turn_that_ended_before_launch_is_not_greeted():
    assert Listener(answered(ttl=300), started_at=T + 2).hears(T + 2) == []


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
    listener = Listener(answered(ttl=300))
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
    assert message.title == "8 caches expire soon"
    assert "and 3 more" in message.body.splitlines()


def test_a_config_of_plain_bells_keeps_the_reminder():
    heard = Listener(answered(), alerts=(AlertRule(120, count=2), AlertRule(120, "sound"))).story(T + 1, T + 3500)
    assert heard == [(3000, "notify"), (3000, "sound"), (3480, "bell2+sound")]
    assert Listener(answered(), alerts=(), reminder=False).story(T + 1, T + 4000) == []


@pytest.mark.parametrize(("has_desktop", "pushed_at"), [(True, 3060), (False, 3000)])
def test_a_push_follows_the_reminder_once(has_desktop, pushed_at):
    heard = Listener(answered(), has_desktop=has_desktop, push=PUSH).story(T + 1, T + 4000)
    assert [at for at, what in heard if what == "push"] == [pushed_at]


def test_a_push_carries_no_title():
    notification, *_, push = Listener(titled("SECRET-TITLE"), has_desktop=False, push=PUSH).alerts(T + 3000)
    assert "SECRET-TITLE" in compose([notification], T + 3000).body
    assert "SECRET-TITLE" not in str(compose([push], T + 3000))
