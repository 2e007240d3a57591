import os
import time

import pytest

from tests.support.tools import report, run, status, until, warmtray
from tests.warming.programs import booked, left_open, start_waiter, waiter_pid
from tray_app.core.alerts import due_alerts
from tray_app.core.wording import time_of_day
from tray_app.exchange.ping import PING_TEXT
from tray_app.outputs.tray.items import walk
from tray_app.outputs.tray.menu import build_menu
from tray_app.system.stores import Stores
from tray_app.warming.hold_turn import next_step

T = 1_790_000_000
PING = f"<task-notification>Stop hook feedback</task-notification> {PING_TEXT}"


def held(claude, seconds=7200, **options):
    session = claude.session().turn(T, **options)
    claude.timer(session.id, T + 1, waiter_pid=os.getpid())
    Stores(claude.places).hold([session.id], T + 5, T + seconds)
    return session


def step(session, now):
    answer = next_step(session.claude.places, session.id, str(session.path), 0, now)
    return answer["until"] - T if answer["step"] == "wait" else answer["step"]


def pings_until_it_stops(session, ttl=300):
    pings, now = 0, T + 10
    while (answer := step(session, now)) != "leave":
        if answer == "ping":
            session.prompt(now, PING).reply(now + 1, session.cached + 200, ttl)
            pings, now = pings + 1, now + 2
        else:
            now = T + answer
    return pings


def alerts(claude, now):
    due = due_alerts(claude.view(now), {}, now, started_at=T - 1, has_desktop=True)
    return [str(alert.topic) for alert in due.alerts if alert.channel == "desktop"]


def test_a_hold_that_ends_with_its_cache_leaves_time_for_the_last_warning(claude):
    session = held(claude, 3599)
    assert (alerts(claude, T + 3010), session.row(T + 3010).changes_at) == ([], T + 3480)
    assert (alerts(claude, T + 3539), alerts(claude, T + 3540)) == ([], ["expiry"])


def test_a_ping_that_is_on_its_way_raises_no_alarm(claude):
    claude.config(warm_budget_usd=0.1)  # enough for one
    session = held(claude, 4 * 3600)
    (engine := claude.engine(T + 10)).start_over(T + 3120)  # a sleep past the time for the ping
    assert engine.row(session.id, T + 3121).held and step(session, T + 3122) == "ping"
    assert alerts(claude, T + 3123) == [] and "hold_halted" in alerts(claude, T + 3140)


def test_keep_all_warm_fits_the_budget_and_shortens_no_hold(claude):
    long_hold = held(claude, 5 * 3600)  # five pings of $0.0614
    sessions = [claude.session().turn(T, 300_000 + number) for number in range(9)]
    for session in sessions:
        claude.timer(session.id, T + 1, waiter_pid=os.getpid())
    offers = {item.label: item.command for item in walk(build_menu(claude.view(T + 10), T + 10))}
    assert long_hold.id not in offers["Keep 9 sessions warm for 1 h, about $0.55"].session_ids
    dearest = offers["Keep 6 of 9 sessions warm for 4 h, about $1.47"].session_ids
    assert set(dearest) == {session.id for session in sessions[3:]}


def test_nothing_is_sent_unasked(claude):
    assert pings_until_it_stops(claude.session().turn(T)) == 0


@pytest.mark.parametrize(("ttl", "due"), [(300, 270), (3600, 3000)])
def test_it_pings_shortly_before_the_expiry_and_never_after(claude, ttl, due):
    session = held(claude, ttl=ttl)
    assert (step(session, T + 10), step(session, T + ttl + 1), step(session, T + due)) == (due, "leave", "ping")


@pytest.mark.parametrize(
    ("seconds", "config", "pings"),
    [(1000, {}, 3), (80_000, {"hold_max_pings": 2}, 2), (80_000, {"warm_budget_usd": 0.25}, 4), (80_000, {}, 23)],
    ids=["deadline", "cap", "budget", "break-even"],
)
def test_it_stops_at_each_limit(claude, seconds, config, pings):
    claude.config(**config)
    assert pings_until_it_stops(held(claude, seconds, ttl=300)) == pings


def test_the_budget_is_shared_by_all_sessions(claude):
    claude.config(warm_budget_usd=0.1)
    first, second = held(claude), held(claude)
    assert (step(first, T + 3000), step(second, T + 3000)) == ("ping", 3600)
    assert alerts(claude, T + 3001).count("hold_halted") == 1  # the other one's ping is on its way


def test_a_ping_that_reads_nothing_back_ends_it_and_is_a_loss(claude):
    session = held(claude, 80_000)
    step(session, T + 3000)
    session.prompt(T + 3000, PING).reply(T + 3001, read=20_000)
    assert step(session, T + 6000) == 6600
    day = Stores(claude.places).ledger.value.today(T + 3000)
    assert (day.warms, round(day.net_usd, 2)) == (0, -2.24)


@pytest.mark.parametrize(("back_after", "read", "saved"), [(5000, None, 2.34), (3300, None, 0), (5000, 0, 0)])
def test_a_saving_counts_only_when_real_work_returns_warm_after_the_old_expiry(claude, back_after, read, saved):
    session = held(claude)
    step(session, T + 3000)
    session.prompt(T + 3000, PING).reply(T + 3001).turn(T + back_after, read=read)
    step(session, T + back_after + 2)
    warming = report("--all")["warming"]
    assert (warming["warms"], warming["saved_usd"], round(warming["spent_usd"], 2)) == (1, pytest.approx(saved), 0.06)
    assert session.row(T + back_after + 2).holding is None  # the person's prompt has ended it


def test_it_never_pings_in_the_middle_of_a_turn_or_behind_a_dialog(claude):
    working, asking = held(claude, tool="Bash"), held(claude)
    claude.timer(working.id, T, stopped=False)
    claude.write("sessions/0.json", {"pid": os.getpid(), "sessionId": asking.id, "status": "waiting"})
    assert (step(working, T + 3000), step(asking, T + 3000)) == (3003, 3003)


def test_a_prompt_far_back_in_the_transcript_has_ended_the_hold(claude):
    session = held(claude).prompt(T + 100, "<div> is misaligned")
    for at in range(101, 110):
        session.reply(T + at, session.cached + 100, tool="Read").result(T + at + 0.5, "x" * 5000)
    session.reply(T + 111, session.cached + 100)
    assert pings_until_it_stops(session) == 0 and not session.row(T + 120).holding


@pytest.mark.parametrize(("busy_since", "expected"), [(2990, 3003), (0, "ping")], ids=["compacting", "since the turn"])
def test_it_does_not_ping_during_a_compaction(claude, busy_since, expected):
    session = held(claude)
    entry = {"pid": os.getpid(), "sessionId": session.id, "status": "busy", "statusUpdatedAt": (T + busy_since) * 1000}
    claude.write("sessions/0.json", entry)
    assert step(session, T + 3000) == expected


def test_a_held_session_is_quiet_until_its_ping_is_overdue(claude):
    held(claude)
    assert (alerts(claude, T + 3001), alerts(claude, T + 3011)) == ([], ["expiry", "hold_halted"])


def test_a_parent_is_held_for_its_sub_agents_only_when_the_config_says_so(claude):
    session = claude.session().turn(T)
    claude.timer(session.id, T + 1, agents=1)
    assert step(session, T + 3000) == 3600
    claude.config(hold_for_subagents=True)
    assert step(session, T + 3000) == "ping"


def test_a_mistake_in_the_config_spends_nothing(claude):
    claude.config(sound="maybe")
    assert pings_until_it_stops(held(claude)) == 0


@pytest.mark.parametrize(
    ("name", "reason"), [("cache-countdown.json", "config has a mistake"), ("warming.json", "cannot be recorded")]
)
def test_a_hold_that_could_send_nothing_is_refused_and_a_running_one_says_why(claude, name, reason):
    session, now = claude.expiring(3000), time.time()
    claude.timer(session.id, now - 590, waiter_pid=os.getpid())
    warmtray("hold", "--for", "2h")
    engine = claude.engine(now)
    assert engine.row(session.id, now).held
    claude.write(claude.places.state(name) if name == "warming.json" else name, b"{oops")
    engine.scan(now)
    assert reason in engine.row(session.id, now).holding.halt
    assert reason in warmtray("hold", "--for", "2h", code=1).stderr


def test_a_session_that_nothing_can_ping_is_not_shown_as_kept_warm(claude):
    session, now = claude.expiring(3595), time.time()
    claude.session("script", entrypoint="sdk-cli").turn(now - 5)
    warmtray("install", "--yes", "--no-autostart", "--hold")
    assert "scripted run" in warmtray("hold", "script", "--for", "2h", code=1).stderr
    warmtray("hold", "myapp", "--for", "2h")
    assert session.row(now).held  # its waiter may be about to start
    assert "no hook is waiting" in session.row(now + 40).holding.halt
    claude.timer(session.id, now - 6, stopped=False)  # the reply is still being written
    assert session.row(now + 40).held
    claude.timer(session.id, now - 6)
    session.reply(now + 1, tool="Bash")
    assert session.row(now + 40).held


def test_hold_says_what_it_found(claude):
    assert "No session is warm" in warmtray("hold", "--for", "2h", code=2).stderr
    claude.expiring(3000), claude.expiring(2000), claude.expiring(-15_000, project="old")
    assert "Several sessions are warm" in warmtray("hold", "--for", "2h", code=2).stderr
    assert warmtray("hold", "old", "--off").stdout == "It was not held.\n"


def test_a_ping_with_no_usage_on_record_is_not_repeated(claude):
    session = held(claude)
    assert (step(session, T + 3000), step(session, T + 3003)) == ("ping", 3600)


def test_a_hold_that_a_doubt_has_stopped_is_announced(claude):
    held(claude).command(T + 60, "/login", "Login successful")
    assert alerts(claude, T + 61) == ["hold_halted"]


def test_the_menu_offers_only_holds_that_would_last(claude):
    session = claude.session().turn(T, ttl=300)
    claude.timer(session.id, T + 1, waiter_pid=os.getpid())
    offers = [item.label for item in walk(build_menu(claude.view(T + 9), T + 9)) if item.key.startswith("hold:")]
    assert offers == ["Keep warm for 30 min, about $0.37", "Keep warm for 1 h, about $0.80"]


def test_a_second_folder_keeps_to_the_first_ones_budget(claude, home):
    claude.config(warm_budget_usd=0.25)
    for folder in (claude.path, home / "other"):
        warmtray("install", "--yes", "--no-autostart", env={"CLAUDE_CONFIG_DIR": str(folder)})
    assert pings_until_it_stops(held(type(claude)(home / "other"), 80_000, ttl=300)) == 4


def test_a_hold_says_how_long_it_can_really_last(claude):
    session = claude.expiring(3000)
    claude.timer(session.id, time.time() - 590, waiter_pid=os.getpid())
    claude.config(hold_max_pings=1)
    done = warmtray("hold", "--for", "9h")
    assert f"until {time_of_day(session.row(time.time()).clock.expires_at + 3000)}" in done.stdout
    assert "about $0.06 in pings" in done.stdout and "the most pings allowed" in done.stderr


def test_a_hold_can_begin_on_an_idle_session(claude, spawn):
    session = claude.expiring(500)
    assert "install --hold" in warmtray("hold", "--for", "2h", code=1).stderr
    waiter = start_waiter(session, spawn)
    until(lambda: waiter_pid(session))
    assert "about $0.18" in warmtray("hold", session.id[:8], "--for", "2h").stdout
    assert (waiter.wait(30), waiter.stderr.read().decode()) == (2, PING_TEXT)
    warmtray("hold", "--off")
    assert not status()[0]["held"]


def test_a_waiter_leaves_for_a_newer_one_a_prompt_a_dead_client_an_expiry_or_a_script(claude, spawn, sleeper):
    session, client, other = claude.expiring(3000), sleeper(), claude.expiring(3000)
    waiters = [start_waiter(session, spawn), start_waiter(other, spawn, CLAUDE_PID=str(client.pid))]
    waiters += [
        start_waiter(claude.expiring(1), spawn),
        start_waiter(claude.expiring(3000), spawn, CLAUDE_CODE_ENTRYPOINT="sdk-cli"),
    ]
    until(lambda: waiter_pid(session) and waiter_pid(other))
    newer = start_waiter(session, spawn)
    client.kill()
    client.wait()
    assert [waiter.wait(30) for waiter in waiters] == [0] * 4 and newer.poll() is None
    run("warmtray-hook", stdin=session.payload("UserPromptSubmit", prompt="back"))
    assert newer.wait(30) == 0


def test_a_refresh_that_the_transcript_does_not_show_puts_the_ping_off(claude):
    session = held(claude)
    claude.timer(session.id, T + 1, refreshes=[T + 180])
    assert (step(session, T + 3000), step(session, T + 3180)) == (3180, "ping")


def test_pings_that_a_proxy_left_open_count_for_nothing_after_real_work(claude):
    claude.config(hold_max_pings=1)
    session = held(claude)
    left_open(claude, session.id, T - 600, transcript_offset=None)
    assert step(session, T + 3000) == "ping"
    session.prompt(T + 3000, PING).reply(T + 3001).turn(T + 3300)
    step(session, T + 3302)
    assert booked(claude).saved_usd == 0
