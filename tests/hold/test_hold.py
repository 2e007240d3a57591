"""`warmtray hold`, the menu's offers, and how a hold is shown."""

import json
import os
import time

import pytest

from tests.support.holds import hold
from tests.support.tools import linux_only, run, status, warmtray
from tray_app.core.alerts import Circumstances, due_alerts
from tray_app.core.stops import StopReason
from tray_app.present.wording import time_of_day
from tray_app.storage.user_state import UserState
from tray_app.tray.icon import IconKind
from tray_app.tray.items import walk
from tray_app.tray.menu import build_menu
from tray_app.tray.state import build_state

T = 1_790_000_000


def alerts(claude, now):
    due = due_alerts(claude.view(now), {}, Circumstances(now, started_at=T - 1, has_desktop=True))
    return [str(alert.topic) for alert in due.alerts if alert.channel == "desktop"]


def labels(claude, prefix, now=T + 10, **options):
    items = walk(build_menu(claude.view(now), now, **options))
    return [item.label.strip() for item in items if item.key.startswith(prefix) and item.label]


def held_ids(claude):
    return set(UserState(claude.paths).holds.value.sessions)


def test_a_plan_of_under_a_cent_says_so(claude):
    claude.expiring(3000, 14_000).with_mod()
    assert "1 ping, <$0.01, at worst" in warmtray("hold", "--for", "1h").stdout


def test_the_plan_names_each_session_with_its_cost_or_its_reason(claude):
    kept = claude.expiring(3000, project="shop").with_mod()
    working = claude.expiring(-100, project="busy").prompt(time.time() - 2).with_mod()
    claude.expiring(3000, 900_000, project="huge", model="claude-fable-5-2").with_mod()
    claude.expiring(200, ttl=300, project="short").with_mod()
    claude.expiring(3000, project="bare")
    said = warmtray("hold", "--all", "--for", "2h").stdout
    lines = {line.split()[0]: line.partition("): ")[2] for line in said.splitlines() if line.startswith("  ")}
    assert lines["shop"] == lines["busy"] == "2 pings, about $0.12, at worst $2.68"
    assert lines["huge"].startswith("a ping that misses costs $14.90, so it needs a warm_budget_usd of $15.")
    assert lines["short"].endswith("more pings would cost more than the rewrite") and "not loaded" in lines["bare"]
    assert "Keeping 2 sessions warm" in said and "At worst $5.36" in said
    assert held_ids(claude) == {kept.id, working.id}


def test_the_budget_that_a_refusal_names_is_enough(claude):
    claude.expiring(3000, 900_000, model="claude-fable-5-2").with_mod()
    needed = warmtray("hold", "--for", "2h", code=1).stderr.rpartition("$")[2].strip(".\n")
    assert not held_ids(claude)
    claude.config(warm_budget_usd=float(needed))
    assert warmtray("hold", "--for", "2h").stderr == ""


def test_a_promise_counts_what_other_holds_will_spend(claude):
    claude.config(warm_budget_usd=3.1)
    first, second = (claude.expiring(3000, project=name).with_mod() for name in ("first", "second"))
    assert warmtray("hold", "first", "--for", "4h").stderr == ""
    done = warmtray("hold", "second", "--for", "4h")
    reach = second.row(time.time()).held_until
    assert reach < first.row(time.time()).held_until - 1800 and f"until {time_of_day(reach)}" in done.stdout
    assert "it can last only until" in done.stderr
    warmtray("hold", "first", "--off")
    assert second.row(time.time()).held_until > time.time() + 3.9 * 3600


def test_holding_all_shortens_no_hold(claude):
    session = claude.expiring(3000).with_mod()
    warmtray("hold", "--for", "4h")
    assert "already kept warm until" in warmtray("hold", "--all", "--for", "1h").stdout
    assert session.row(time.time()).held_until > time.time() + 3.9 * 3600


def test_hold_says_what_it_found(claude):
    for arguments in ((), ("--all",)):
        assert "No session is warm" in warmtray("hold", *arguments, "--for", "2h", code=1).stderr
    sessions = [claude.expiring(3000), claude.expiring(2000), claude.expiring(-15_000, project="old")]
    said = warmtray("hold", "--for", "2h", code=1).stderr
    assert "--all" in said and [session.id in said for session in sessions] == [True, True, False]
    assert "the cache ran out" in warmtray("hold", "old", "--for", "2h", code=1).stderr
    assert "No session can be kept warm" in warmtray("hold", "--all", "--for", "2h", code=1).stderr
    assert warmtray("hold", "old", "--off").stdout == "It was not held.\n"


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("settings.json", {}, "install --hold"),
        ("settings.json", {"disableAllHooks": True}, "Remove that key"),
        ("settings.json", {"enabledPlugins": {"warmtray@warmtray": False}}, "claude plugin enable"),
        ("remote-settings.json", {"allowManagedHooksOnly": True}, "administrator"),
        ("other.json", {}, "/reload-plugins"),
    ],
)
def test_hold_and_doctor_say_why_there_is_no_mod(claude, name, content, advice):
    claude.expiring(3000)
    warmtray("install", "--yes", "--no-autostart", "--hold")
    claude.write(name, content)
    assert advice in warmtray("hold", "--for", "2h", code=1).stderr and advice in warmtray("doctor", code=None).stdout


@pytest.mark.parametrize(
    ("name", "reason"), [("cache-countdown.json", "config has a mistake"), ("warming.json", "cannot be recorded")]
)
def test_a_hold_that_could_send_nothing_is_refused_and_a_running_one_says_why(claude, name, reason):
    session = claude.expiring(3000).with_mod()
    warmtray("hold", "--for", "2h")
    claude.write(claude.paths.state(name) if name == "warming.json" else name, b"{oops")
    assert reason in session.row(time.time()).hold.decision.reason
    assert reason in warmtray("hold", "--for", "2h", code=1).stderr


def test_a_second_folder_keeps_to_the_first_ones_budget(claude, home):
    claude.config(warm_budget_usd=1)
    for folder in (claude.path, home / "other"):
        warmtray("install", "--yes", "--no-autostart", env={"CLAUDE_CONFIG_DIR": str(folder)})
    type(claude)(home / "other").expiring(3000).with_mod()
    assert "warm_budget_usd" in warmtray("hold", "--claude-dir", home / "other", "--for", "2h", code=1).stderr


def test_where_policy_allows_no_veto_the_offer_gives_the_time_of_the_summary(claude):
    session = claude.expiring(3000).with_mod(can_veto=False)
    summary_at = session.row(time.time()).cache.expires_at - 360
    refusal = warmtray("hold", "--for", "48m", code=1).stderr
    assert f"only until {time_of_day(summary_at)}" in refusal and "idleCompaction" in refusal
    assert f"only until {time_of_day(summary_at)}" in labels(claude, "hold:", time.time())[-1]
    session.with_mod()
    assert "it needs no ping" in warmtray("hold", "--for", "48m").stdout


def test_every_display_says_until_when_and_none_turns_red(claude):
    session = claude.expiring(45, ttl=300).with_mod(ask_at=time.time() + 100)
    payload = session.payload("Status")
    assert "🔴" in run("warmtray-statusline", stdin=payload).stdout
    warmtray("hold", "--for", "1h")
    now = time.time()
    words, frame = f"kept warm until {time_of_day(session.row(now).held_until)}", build_state(claude.view(now), now)
    assert run("warmtray-statusline", stdin=payload).stdout == f"🟢 {words}\n"
    shown = [warmtray(*command).stdout for command in (["status"], ["watch", "--once"], ["check", "myapp"])]
    shown += [status()[0]["text"], frame.tooltip, *labels(claude, "session:", now)]
    assert all(words in text and "🔴" not in text for text in shown) and frame.icon.shape is IconKind.GREEN
    warmtray("hold", "--off")
    assert "kept warm" not in run("warmtray-statusline", stdin=payload).stdout


def test_the_menu_offers_only_holds_that_would_last(claude):
    claude.session().turn(T, ttl=300).with_mod()
    *offers, refusal = labels(claude, "hold:")
    assert offers == ["Keep warm for 30 min, about $0.36", "Keep warm for 1 h, about $0.79"]
    assert refusal.startswith("Not for 2 h: it can last only until")


@pytest.mark.parametrize("compact", [False, True])
def test_going_away_for_longer_names_the_sessions_that_drop_out(claude, compact):
    claude.session("short").turn(T, ttl=300).with_mod()
    claude.session("long").turn(T).with_mod()
    assert "Keep 2 sessions warm for 30 min, about $0.36" in labels(claude, "away:1800", compact=compact)
    (offer,) = labels(claude, "away:7200:start", compact=compact)
    *_, kept, left_out, worst = labels(claude, "away:7200", compact=compact)
    assert (offer, kept[:6], left_out[:7]) == ("Keep 1 of 2 sessions warm for 2 h, about $0.12", "✓ long", "✗ short")
    assert worst.startswith("At worst $2.68")


def test_a_held_session_is_quiet_for_as_long_as_its_mod_keeps_its_word(claude):
    session = claude.session().turn(T).with_mod(ask_at=T + 3000)
    hold(claude, session.id, now=T + 5)
    assert (alerts(claude, T + 3014), alerts(claude, T + 3015)) == ([], ["expiry", "hold_stopped"])
    (engine := claude.engine(T + 10)).start_over(T + 3120)  # a sleep past the time for the ping
    assert engine.row(session.id, T + 3121).held
    session.with_mod(ask_at=T + 3000, failure="no such program")
    assert session.row(T + 10).hold.decision.reason is StopReason.MOD_FAILED


def test_a_hold_that_ends_with_its_cache_leaves_time_for_the_last_warning(claude):
    hold(claude, claude.session().turn(T).with_mod(ask_at=T + 3600).id, 3594, now=T + 5)
    assert (alerts(claude, T + 3539), alerts(claude, T + 3540)) == ([], ["expiry"])


def test_a_hold_that_a_doubt_has_stopped_is_announced(claude):
    session = claude.session().turn(T).with_mod(ask_at=T + 99).command(T + 60, "/login", "Login successful")
    hold(claude, session.id, now=T + 5)
    assert alerts(claude, T + 61) == ["hold_stopped"]


def test_a_hold_that_dies_with_its_cache_is_announced_once(claude):
    hold(claude, claude.session().turn(T, ttl=300).with_mod(ask_at=T + 298).id, 3000, now=T + 5)
    first = due_alerts(claude.view(T + 301), {}, Circumstances(T + 301, started_at=T, has_desktop=True))
    again = due_alerts(claude.view(T + 800), first.sent, Circumstances(T + 800, started_at=T, has_desktop=True))
    assert ([str(alert.topic) for alert in first.alerts], again.alerts) == (["hold_stopped"], [])


def test_the_promise_follows_a_proxys_own_pace(claude):
    session = claude.expiring(290, ttl=300)
    claude.timer(session.id, time.time() - 9, proxy_pid=os.getpid(), proxy={"interval_seconds": 60})
    assert "it can last only until" in warmtray("hold", "--for", "45m").stderr


@linux_only
@pytest.mark.parametrize("entry", [{"startedAt": (T + 100) * 1000}, {"pidDomain": "linux:x:pid:[0000000001]"}])
def test_the_status_of_an_earlier_process_or_of_a_container_is_no_mod(claude, entry):
    session = claude.session().turn(T + 200).with_mod(loaded_at=T)
    session.registry(os.getpid(), "idle", T + 201, **entry)
    assert session.row(T + 300).candidate.obstacle is StopReason.NO_MOD


def test_install_and_uninstall_clear_the_waiter_of_release_0_2_0(claude):
    waiter = {"type": "command", "command": "/old/bin/warmtray-waiter", "asyncRewake": True}
    for command in (["install", "--no-autostart"], ["uninstall"]):
        path = claude.write("settings.json", {"model": "opus", "hooks": {"Stop": [{"hooks": [waiter]}]}})
        warmtray(*command, "--yes")
        assert "waiter" not in path.read_text()
        assert ("enabledPlugins" in json.loads(path.read_text())) == (command[0] == "install")
        assert (claude.path / "warmtray-mod" / "hooks" / "register.js").exists() == (command[0] == "install")
