"""Alerts, as stories over time."""

import os

import pytest

from tray_app.core.alerts import due_alerts
from tray_app.present.messages import compose
from tray_app.storage.user_state import UserState

T = 1_790_000_000


class Listener:
    def __init__(self, claude, has_desktop=True, started_at=T - 10):
        self.claude, self.sent, self.options = claude, {}, {"has_desktop": has_desktop, "started_at": started_at}

    def alerts(self, now):
        due = due_alerts(self.claude.view(now), self.sent, now, **self.options)
        self.sent = due.sent
        return due.alerts

    def hears(self, now):
        return [describe(alert) for alert in self.alerts(now)]

    def story(self, start, end):
        """Wakes only when the view or the alerts say that something can be due."""
        engine, now, heard = self.claude.engine(start), start, []
        while now < end:
            due = due_alerts(view := engine.view(now), self.sent, now, **self.options)
            heard += [(round(now - T), describe(alert)) for alert in due.alerts]
            self.sent, now = due.sent, min(due.next_at, view.changes_at) + 0.002
        return heard


def describe(alert):
    if alert.topic not in ("expiry", "stop") or not alert.rules:
        return str(alert.topic if alert.channel == "desktop" else alert.channel)
    return "+".join(f"bell{rule.count}" if rule.type == "bell" else rule.type for rule in alert.rules)


def test_a_large_one_hour_session_is_reminded_at_ten_minutes_and_at_one(claude):
    claude.session().turn(T)
    assert Listener(claude).story(T + 1, T + 4000) == [
        (3000, "notify"),
        (3000, "sound"),
        (3540, "notify"),
        (3540, "sound"),
    ]


@pytest.mark.parametrize(("tokens", "warns_of_summary"), [(150_000, False), (200_000, True)])
def test_the_reminder_names_project_minutes_tokens_and_cost(claude, tokens, warns_of_summary):
    claude.session().turn(T, tokens)
    message = compose(Listener(claude).alerts(T + 3000)[:1], T + 3000)
    assert message.title == "myapp: cache expires in 10 minutes"
    assert f"{tokens // 1000}k tokens (${tokens * 7.8e-6:.2f})" in message.body
    assert ("summarise" in message.body) == warns_of_summary


def test_a_five_minute_session_escalates(claude):
    claude.session().turn(T, ttl=300)
    ticks = [(second, "countdown") for second in range(290, 300)]
    steps = [(1, "bell1"), (240, "notify"), (240, "bell3"), (270, "bell5")]
    assert Listener(claude).story(T + 1, T + 400) == steps + ticks


@pytest.mark.parametrize(("tokens", "ttl"), [(99_000, 3600), (40_000, 300)])
def test_small_sessions_are_silent(claude, tokens, ttl):
    claude.session().turn(T, tokens, ttl)
    assert Listener(claude).story(T + 1, T + 4000) == []


def test_an_unknown_amount_alerts(claude):
    claude.timer("lone", T)
    assert Listener(claude).hears(T + 236) == ["notify", "bell3"]


def test_a_long_tool_gets_the_notification_and_no_sound_until_the_person_is_needed(claude):
    session, listener = claude.session().turn(T, ttl=300, tool="Bash"), Listener(claude)
    assert listener.hears(T + 241) == ["notify"]
    session.registry(os.getpid(), "waiting", T + 245)
    assert listener.hears(T + 246) == ["bell3"]


def test_the_last_two_steps_are_for_the_soonest_session_only(claude):
    first, _ = claude.session().turn(T, ttl=300), claude.session().turn(T + 2, ttl=300)
    listener = Listener(claude)
    listener.alerts(T + 250)
    assert [alert.row.session_id for alert in listener.alerts(T + 275)] == [first.id]


def test_sessions_that_expire_together_get_one_last_call(claude):
    for offset in (0, 12, 24, 100):
        claude.session().turn(T + offset, ttl=300)
    assert [at for at, what in Listener(claude).story(T + 200, T + 500) if what == "bell5"] == [270, 370]


def test_a_late_reminder_is_not_followed_at_once_by_the_last_one(claude):
    claude.session().turn(T)
    assert Listener(claude).story(T + 3537, T + 4000) == [(3537, "notify"), (3537, "sound")]


def test_after_sleep_only_the_most_urgent_true_alert_fires(claude):
    claude.session().turn(T, ttl=300)
    assert Listener(claude).hears(T + 280) == ["notify", "bell5"]
    assert Listener(claude).hears(T + 301) == []


def test_a_turn_that_ended_before_launch_is_not_greeted(claude):
    claude.session().turn(T, ttl=300)
    assert Listener(claude, started_at=T + 2).hears(T + 2) == []


@pytest.mark.parametrize("event", ["prompt", "compaction", "exit", "mute", "snooze"])
def test_what_holds_the_reminder_back(claude, event):
    session = claude.session().turn(T)
    {
        "prompt": lambda: session.prompt(T + 2990),
        "compaction": lambda: session.record("system", T + 2990, subtype="compact_boundary"),
        "exit": lambda: session.record("cost-state"),
        "mute": lambda: UserState(claude.paths).set_muted(session.row(T + 1).project, True),
        "snooze": lambda: UserState(claude.paths).snooze(T + 3100),
    }[event]()
    assert Listener(claude).hears(T + 3001) == []


def test_the_stop_hook_arriving_before_the_reply_raises_no_false_alarm(claude):
    session = claude.session().turn(T, ttl=300).prompt(T + 100)
    claude.timer(session.id, T + 280)
    assert Listener(claude).hears(T + 280.1) == []


@pytest.mark.parametrize(("has_registry", "heard"), [(True, [[], ["bell1"]]), (False, [["bell1"], []])])
def test_a_slow_stop_hook_neither_loses_nor_repeats_the_chime(claude, has_registry, heard):
    session, listener = claude.session().turn(T, ttl=300), Listener(claude)
    if has_registry:
        session.registry(os.getpid(), "busy", T)
    during = listener.hears(T + 1)
    session.record("system", T + 40, subtype="turn_duration")
    if has_registry:
        session.registry(os.getpid(), "idle", T + 40)
    assert [during, listener.hears(T + 41)] == heard


def test_a_new_request_arms_the_alerts_again(claude):
    session, listener = claude.session().turn(T), Listener(claude)
    assert listener.hears(T + 3001) and not listener.hears(T + 3002)
    session.turn(T + 3010)
    assert listener.hears(T + 6011) == ["notify", "sound"]


def test_a_dropped_ttl_is_announced_once(claude):
    session, listener = claude.session().turn(T, 10_000).turn(T + 10, 11_000, 300), Listener(claude)
    assert listener.hears(T + 11) == ["ttl_drop"]
    session.turn(T + 20, 12_000, 300)
    assert listener.hears(T + 21) == []


def test_a_dropped_ttl_is_announced_once_in_a_long_turn_after_a_slow_reply(claude):
    session, listener = claude.session().turn(T).prompt(T + 10), Listener(claude)
    session.reply(T + 100, 310_000, 300, tool="Read").result(T + 100.1)
    assert (listener.hears(T + 101), listener.hears(T + 290)) == (["ttl_drop"], [])
    session.reply(T + 300, 320_000, 300, tool="Read").result(T + 380).reply(T + 381, 330_000, 300, tool="Read")
    assert listener.hears(T + 382) == []


def test_a_merged_reminder_tells_sessions_apart_but_not_in_a_push(claude):
    claude.config(push=["json://127.0.0.1"])
    for title in ("Login", "Search"):
        claude.session().turn(T).record("ai-title", aiTitle=title)
    alerts = Listener(claude, has_desktop=False).alerts(T + 3000)
    shown, pushed = (compose([a for a in alerts if a.channel == one], T + 3000).body for one in ("desktop", "push"))
    assert [(word in shown, word in pushed) for word in ("Login", "Search", "summarise")] == [(True, False)] * 3


def test_no_push_follows_a_reminder_that_was_switched_off(claude):
    claude.config(push=["json://127.0.0.1"])
    claude.session().turn(T)
    assert (listener := Listener(claude)).hears(T + 3000)
    claude.config(push=["json://127.0.0.1"], reminder=False)
    assert listener.hears(T + 3061) == []


def test_alerts_due_nearly_together_make_one_message(claude):
    for number in range(8):
        claude.session(f"app{number}").turn(T + 3 * number)
    message = compose([alert for alert in Listener(claude).alerts(T + 3000) if alert.channel == "desktop"], T + 3000)
    assert (message.title, message.body.splitlines()[5]) == ("8 caches expire soon", "and 3 more")


def test_a_config_of_plain_bells_keeps_the_reminder(claude):
    claude.config(alerts=[{"at": "120", "count": 2}, {"at": 120, "type": "sound"}])
    claude.session().turn(T)
    heard = Listener(claude).story(T + 1, T + 3500)
    assert heard == [(3000, "notify"), (3000, "sound"), (3480, "bell2+sound")]
    claude.config(alerts=[], reminder=False)
    assert Listener(claude).story(T + 1, T + 4000) == []


@pytest.mark.parametrize(("has_desktop", "pushed_at"), [(True, 3060), (False, 3000)])
def test_a_push_follows_the_reminder_once(claude, has_desktop, pushed_at):
    claude.config(push=["json://127.0.0.1"])
    claude.session().turn(T)
    assert [at for at, what in Listener(claude, has_desktop).story(T + 1, T + 4000) if what == "push"] == [pushed_at]


def test_a_push_carries_no_title(claude):
    claude.config(push=["json://127.0.0.1"])
    claude.session().turn(T).record("ai-title", aiTitle="SECRET-TITLE")
    notification, *_, push = Listener(claude, has_desktop=False).alerts(T + 3000)
    assert "SECRET-TITLE" in compose([notification], T + 3000).body
    assert "SECRET-TITLE" not in str(compose([push], T + 3000))
