"""What a subscriber sees: tokens first, the usage limits, a session at its limit, and idle compaction."""

import json
import os
import time

import pytest

from tests.support.claude import Claude
from tests.support.holds import hold
from tests.support.tools import run, status, warmtray
from tray_app.core.alerts import Circumstances, due_alerts
from tray_app.present.messages import compose
from tray_app.tray.items import walk
from tray_app.tray.state import build_state

T = 1_790_000_000  # 14:13:20


def paid_by(credential, session):
    return session.raw(json.dumps({"type": "api-request-route", "credential": credential}).encode() + b"\n")


def subscriber(claude, at=T, tokens=150_000, **options):
    return paid_by("login", claude.session(**options)).turn(at, tokens)


def reading(session, percentage, resets_at, *, read_at, window="five_hour"):
    limits = {window: {"used_percentage": percentage, "resets_at": resets_at}}
    path = session.claude.write(f"state/statusline-data-{session.id}.json", {"rate_limits": limits})
    os.utime(path, (read_at, read_at))


def refused(session, at, resets_at):
    fields = {"apiError": "usage_limit_reached", "quotaLimits": {"status": "rejected", "resetsAt": resets_at}}
    return session.prompt(at - 1).reply(at, 0, model="<synthetic>", **fields)


def opened(session, at=T):
    session.registry(os.getpid(), "idle", at + 1)
    return session


def menu(claude, now):
    return "\n".join(item.label for item in walk(build_state(claude.view(now), now).menu()))


def warnings(claude, now):
    due = due_alerts(claude.view(now), {}, Circumstances(now, T, has_desktop=True))
    return [compose([alert], now) for alert in due.alerts if alert.channel == "desktop"]


def test_a_subscriber_is_shown_tokens_first_and_told_once_what_dollars_mean(claude):
    session = subscriber(claude)
    for second in range(1, 40):  # the line that tells lies far from the end
        session.turn(T + second, 150_000)
    shown = menu(claude, T + 60)
    assert shown.startswith("150k tokens at risk in 1 session ($1.17)") and "150k ($1.17)" in shown
    assert shown.count("list price") == 1
    assert "sends 150k tokens again" in warnings(claude, T + 3100)[0].body


def test_with_an_api_key_dollars_lead_and_there_is_no_disclaimer(claude):
    paid_by("key", claude.expiring(2000))
    shown = warmtray("status").stdout + menu(claude, time.time())
    assert "$2.34 at risk" in shown and "list" not in shown
    assert status()[0]["subscription"] is False


def test_the_highest_reading_of_a_window_counts_until_its_reset(claude):
    reading(subscriber(claude), 40, T + 600, read_at=T - 300)
    reading(subscriber(claude), 25.6, T + 601, read_at=T)
    reading(subscriber(claude), 99, T - 1, read_at=T - 900)
    reading(subscriber(claude), 12, T + 3 * 86400, read_at=T, window="seven_day")
    shown = menu(claude, T + 5)
    assert "5 h limit: 40%, resets 14:23 (read 5 min ago)" in shown and "Weekly limit: 12%" in shown
    engine = claude.engine(T + 5)
    assert len(engine.view(T + 5).limits) == 2
    assert [one.window for one in engine.view(T + 602).limits] == ["seven_day"]


def test_status_gives_each_accounts_limits_and_a_strange_reading_costs_nothing_else(claude, home):
    now = int(time.time())
    work = Claude(home / "work")
    claude.config(claude_dirs=[str(work.path)])
    reading(subscriber(claude, now - 9), 87, now + 600, read_at=now - 60)
    reading(subscriber(work, now - 9), 5, now + 900, read_at=now)
    reading(subscriber(work, now - 9), "many", [], read_at=now)
    done = warmtray("status", "--json")
    mine, theirs = json.loads(done.stdout)["limits"]
    assert mine.keys() == {"claude_dir", "window", "used_percentage", "resets_at", "read_at"} and not done.stderr
    assert (mine["claude_dir"], mine["used_percentage"], theirs["used_percentage"]) == (str(claude.path), 87, 5)
    assert "5 h limit of work: 5%" in warmtray("status").stdout


def test_the_limits_stand_beside_every_offer_to_keep_warm(claude):
    now = time.time()
    reading(subscriber(claude, now - 600).with_mod(), 87, now + 600, read_at=now)
    assert menu(claude, now).count("5 h limit: 87%") == 3  # at the top, in its submenu, and under "I'm away"
    assert "5 h limit: 87%" in warmtray("hold", "--for", "2h").stdout


def test_a_session_at_its_limit_says_when_it_goes_on_and_raises_no_warning(claude):
    for _ in range(2):
        refused(subscriber(claude), T + 10, resets_at=T + 9000)
    assert "at its limit, goes on at 16:43, sending 150k tokens again" in menu(claude, T + 8000)
    assert "2 sessions go on from 16:43 and send 300k tokens again" in menu(claude, T + 20)
    assert warnings(claude, T + 3300) == []
    assert not claude.view(T + 3590).needing_you


def test_a_limit_that_resets_before_the_expiry_rewrites_nothing_and_lets_the_warning_through(claude):
    session = opened(refused(subscriber(claude), T + 10, resets_at=T + 1000), T + 10)
    claude.write("settings.json", {"autoContinueAtUsageLimit": False})
    assert "at its limit until 14:30\n" in menu(claude, T + 20)
    assert len(warnings(claude, T + 3300)) == 1
    assert session.turn(T + 1001).row(T + 1002).limit_wait is None


def test_confirm_lets_the_clients_own_continuation_through_and_takes_it_for_no_person(claude):
    claude.config(cold_send="confirm")
    now = time.time()
    session = refused(subscriber(claude, now - 9000), now - 8990, resets_at=now - 30)
    run("warmtray-hook", stdin=session.payload("StopFailure", error="rate_limit"))
    assert run("warmtray-hook", stdin=session.payload("UserPromptSubmit", prompt="Continue the task")).stdout == ""
    assert "person_at" not in claude.read_timer(session.id)
    ordinary = subscriber(claude, now - 9000)
    assert "block" in run("warmtray-hook", stdin=ordinary.payload("UserPromptSubmit", prompt="Hello")).stdout


def test_a_large_open_session_counts_down_to_its_summary_and_can_be_kept_whole(claude):
    session = opened(claude.session().turn(T).with_mod())
    state = build_state(claude.view(T + 2700), T + 2700)
    assert (state.label, state.menu()[0].label) == ("9m", "1 session will be summarised")
    shown = menu(claude, T + 2700)
    assert "detail at stake" in shown and "Keep whole for 30 min" in shown and "$2.34" not in shown
    (warning,) = warnings(claude, T + 2641)
    assert warning.title == "myapp: reply by 15:07" and "detail but not money" in warning.body
    assert warnings(claude, T + 2639) == []
    hold(claude, session.id, now=T + 5)
    assert session.row(T + 10).summary_at is None


def test_a_summary_that_does_not_come_leaves_the_money_at_stake(claude):
    row = opened(claude.session().turn(T)).row(T + 3340)
    assert (row.summary_at, row.look, row.seconds_left(T + 3340)) == (None, "amber", 260)


@pytest.mark.parametrize(
    ("file", "settings", "tokens", "is_summarised"),
    [
        ("settings.json", {}, 200_000, True),
        ("settings.json", {}, 199_000, False),
        ("settings.json", {"idleCompaction": False}, 300_000, False),
        ("settings.json", {"env": {"CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "120000"}}, 150_000, True),
        ("../app/.claude/settings.local.json", {"autoCompactEnabled": False}, 300_000, False),
    ],
)
def test_the_summary_follows_the_users_settings_even_as_they_change(
    claude, home, file, settings, tokens, is_summarised
):
    session = opened(claude.session(home / "app").turn(T, tokens))
    engine = claude.engine(T + 5)
    engine.view(T + 5)
    claude.write(file, settings)
    engine.scan(T + 6, every_transcript=False)
    assert (engine.row(session.id, T + 6).summary_at is not None) == is_summarised


def test_a_variable_in_the_clients_shell_switches_the_summary_off(claude):
    session = opened(claude.expiring(3000), time.time() - 600)
    assert status()[0]["summary_at"] and status()[0]["seconds_left"] > 2900
    run("warmtray-hook", stdin=session.payload("Stop"), env={"DISABLE_AUTO_COMPACT": "1"})
    assert status()[0]["summary_at"] is None


@pytest.mark.parametrize("entry", [{"status": "waiting"}, {"kind": "bg", "jobId": "1"}, {"version": "2.1.200"}])
def test_no_summary_comes_at_a_prompt_in_the_background_or_with_an_older_client(claude, entry):
    session = claude.session().turn(T)
    session.registry(os.getpid(), entry.pop("status", "idle"), T + 1, **entry)
    assert session.row(T + 5).summary_at is None
