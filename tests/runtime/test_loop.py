"""The engine's loop, driven tick by tick on a clock of the test's own."""

import ctypes
import gc
import os
import sys
import time
import types
from datetime import date

import psutil
import pytest

from tests.support.claude import Claude
from tests.support.servers import Server
from tests.support.tools import linux_only, posix_only, script, until
from tray_app.core.ledger import Day, Ledger
from tray_app.hook.hook import handle
from tray_app.notify.notifier import Abilities, ChannelError
from tray_app.present.actions import Configure, Done, EndSnooze, GoTo, Mute, OpenConfig, SendTestAlert, Snooze
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import FileChanged, Inbox
from tray_app.runtime.loop import Loop
from tray_app.sources.watcher import Watcher
from tray_app.storage.config import Config
from tray_app.storage.user_state import UserState
from tray_app.tray.backend import TrayDisplay
from tray_app.tray.items import walk

T = 1_790_000_000


class Desktop:
    """Stands in for a tray, a notifier and a speaker."""

    abilities = Abilities(click=True, buttons=True, withdrawal=True)

    def __init__(self):
        self.has_service = True
        self.notified = 0
        self.on_screen = {}
        self.played = []

    def has_desktop(self):
        return True

    def show(self, notification):
        if not self.has_service:
            raise ChannelError("it does not answer")
        self.notified += 1
        self.on_screen[notification.key] = notification

    def withdraw(self, key):
        self.on_screen.pop(key, None)

    def play(self, rule):
        self.played.append(rule)

    def titles(self):
        return [one.message.title for one in self.on_screen.values()]


class Rig:
    def __init__(self, claude, **alerter_options):
        self.now = T
        self.uptime = 0
        self.state = None
        self.desktop = Desktop()
        self.inbox = Inbox()
        self.engine = Engine(claude.paths, Config(claude.paths.config), UserState(claude.paths))
        self.alerter = Alerter(claude.paths, self.desktop, self.desktop, lambda: None, **alerter_options)
        backend = types.SimpleNamespace(show=lambda state: setattr(self, "state", state), stop=lambda: None)
        self.loop = Loop(self.engine, self.inbox, TrayDisplay(backend), self.alerter)

    def tick(self, seconds=0.0, jump=0, paths=(), mail=()):
        """Returns the icon's label, once the workers have done what the tick gave them."""
        self.now += seconds + jump
        self.uptime += seconds
        self.loop.tick([*(FileChanged(str(path)) for path in paths), *mail], now=self.now, uptime=self.uptime)
        self.loop.clicks.worker.drain(30)
        self.alerter.drain(30)
        return self.state.label

    def click(self, action):
        self.tick(mail=[action])
        self.tick(mail=self.inbox.take(0))

    def menu_text(self):
        return " ".join(item.label for item in walk(self.state.menu()))


@pytest.fixture
def rig(claude):
    rig = Rig(claude)
    yield rig
    rig.loop.close()


def test_sleep_and_a_clock_that_is_set_back_and_forth(claude, rig):
    claude.session().turn(T - 30)
    assert [rig.tick(), rig.tick(jump=-7200), rig.tick(jump=7200), rig.tick(jump=3300)] == ["59m", "60m?", "59m", "4m"]
    assert rig.tick(jump=1000) == ""
    assert rig.desktop.notified == 1


def test_a_reply_whose_file_event_was_missed_raises_no_false_alarm(claude, rig):
    session = claude.session().turn(T - 2998)
    rig.tick()
    rig.tick()
    session.turn(T + 0.1)
    rig.loop.tick([], now=T + 0.2, uptime=0.2)  # no poll is due before the reminder
    assert rig.tick(2.01) == "59m"
    assert rig.desktop.notified == 0


def test_a_client_that_has_just_died_raises_no_false_alarm(claude, rig, sleeper):
    client = sleeper()
    claude.session().turn(T - 2998, 150_000).registry(client.pid, "idle", T - 2990)
    rig.tick()
    rig.tick()
    client.kill()
    client.wait()
    rig.tick(2.01)
    assert rig.desktop.notified == 0


def test_of_several_processes_only_the_first_whose_turn_it_is_alerts(claude):
    claude.session().turn(T - 3000)
    rigs = [Rig(claude, is_our_turn=lambda: False), Rig(claude), Rig(claude)]
    for rig in rigs:
        rig.tick()
        rig.loop.close()
    assert [rig.desktop.notified for rig in rigs] == [0, 1, 0]


@pytest.mark.parametrize("what_happens", ["prompt", "mute", "snooze", "done", "expiry"])
def test_a_warning_is_withdrawn_once_it_is_no_longer_true(claude, rig, what_happens):
    session = claude.session().turn(T - 3550)
    rig.tick()
    rig.tick(1)
    assert len(rig.desktop.on_screen) == 1
    if what_happens == "prompt":
        rig.tick(1, paths=[session.prompt(T + 1).path])
    elif what_happens == "expiry":
        rig.tick(50)
    else:
        mute = Mute(session.row(T).project, muted=True)
        rig.click({"mute": mute, "snooze": Snooze(3600), "done": Done((session.id,))}[what_happens])
    assert rig.desktop.on_screen == {}


def test_a_later_warning_takes_the_place_of_an_earlier_one(claude, rig):
    claude.config(alerts=[{"at": 300, "type": "notify"}])
    claude.session().turn(T - 3000)
    rig.tick()
    rig.tick(300)
    assert (rig.desktop.notified, len(rig.desktop.on_screen)) == (2, 1)


def test_a_notifier_is_asked_only_for_what_it_can_do(claude, rig):
    rig.desktop.abilities = Abilities()
    claude.session().turn(T - 3550)
    rig.tick()
    rig.tick(60)
    (notification,) = rig.desktop.on_screen.values()
    assert (notification.click, notification.buttons) == (None, [])


def test_a_warning_that_could_not_be_shown_is_tried_again_if_it_is_still_true(claude, rig):
    answered = claude.session("answered").turn(T - 3000)
    claude.session("waiting").turn(T - 3000)
    rig.desktop.has_service = False
    rig.tick()
    assert rig.alerter.problems
    rig.desktop.has_service = True
    rig.tick(120, paths=[answered.turn(T + 100).path])
    rig.tick(60)
    assert not rig.alerter.problems
    assert (rig.desktop.notified, rig.desktop.titles()) == (1, ["waiting: reply by 14:23"])


def test_a_merged_warnings_button_holds_only_the_sessions_that_still_wait(claude, rig):
    answered, switched, waiting = [claude.session().turn(T - 3000).with_mod() for _ in range(3)]
    rig.tick()
    (notification,) = rig.desktop.on_screen.values()
    rig.tick(9, paths=[answered.turn(T + 5).path, switched.command(T + 5, "/model", "Set model to Sonnet 5.6").path])
    rig.click(next(button.action for button in notification.buttons if "warm" in button.label))
    assert list(UserState(claude.paths).holds.value.sessions) == [waiting.id]


def test_a_click_on_a_warning_goes_to_its_session_and_its_done_button_spares_one_that_has_moved_on(claude, rig):
    answered, waiting = [claude.session().turn(T - 3000) for _ in range(2)]
    rig.tick()
    (notification,) = rig.desktop.on_screen.values()
    assert isinstance(notification.click, GoTo)
    rig.tick(9, paths=[answered.turn(T + 5).path])
    rig.click(next(button.action for button in notification.buttons if "Done" in button.label))
    assert list(UserState(claude.paths).mutes.value.dismissed) == [waiting.id]


def test_the_notification_of_a_wait_stays_past_the_expiry_and_goes_with_the_answer(claude, rig):
    session = claude.session().turn(T, 1000, ttl=300, tool="Bash")
    session.registry(os.getpid(), "waiting", T, waitingFor="permission prompt")
    rig.tick(121)
    rig.tick(3000)
    assert (rig.desktop.titles(), rig.desktop.played) == (["myapp: needs approval"], [])
    rig.tick(1, paths=[session.registry(os.getpid(), "busy", T + 3122)])
    assert rig.desktop.on_screen == {}


def test_going_to_a_closed_session_offers_its_command(claude, rig):
    session = claude.session().turn(T).record("cost-state")
    rig.tick()
    rig.click(GoTo((session.id,)))
    (notification,) = rig.desktop.on_screen.values()
    (button,) = notification.buttons
    assert session.id in button.action.text and button.action.text in notification.message.body


def test_a_snooze_that_the_disk_refuses_still_holds(claude, rig):
    claude.session().turn(T - 2990)
    rig.tick()
    os.makedirs(claude.paths.state("mutes.json.lock"))
    rig.click(Snooze(3600))
    rig.tick(20)
    assert "Snoozed until" in rig.menu_text() and rig.desktop.notified == 0


@linux_only
def test_a_file_that_nothing_can_open_is_named_in_the_menu(claude, rig, home, monkeypatch):
    script(home / "bin" / "xdg-open", "raise SystemExit(3)")
    monkeypatch.setenv("PATH", str(home / "bin"))
    rig.tick()
    rig.click(OpenConfig())
    assert f"nothing here can open {claude.paths.config}" in rig.menu_text()


def test_a_snooze_ends_on_request(claude, rig):
    rig.tick()
    rig.click(Snooze(3600))
    assert "Snoozed until" in rig.menu_text()
    rig.click(EndSnooze())
    assert "Snoozed until" not in rig.menu_text()


def test_a_slow_action_does_not_hold_up_the_countdown(claude, rig):
    claude.session().turn(T, ttl=300)
    rig.tick()
    mutes = UserState(claude.paths).mutes
    with mutes.locked():
        rig.loop.tick([Snooze(3600)], now=T + 1, uptime=1)
        assert rig.state.label == "4:59"
    assert until(lambda: UserState(claude.paths).mutes.value.snoozed_until) == T + 3601


def test_an_action_that_fails_is_named_in_the_menu_for_a_minute(claude, rig):
    claude.write("cache-countdown.json", b"{oops")
    rig.tick()
    rig.click(Configure("sound", value=False))
    assert "Cannot change" in rig.menu_text()
    rig.tick(61)
    assert "Cannot change" not in rig.menu_text()


def test_a_push_that_failed_is_sent_again_to_that_service_alone(claude, rig):
    with Server() as good, Server() as flaky:
        accept = flaky.answer
        flaky.answer = lambda _, handler: handler.send(503, {})
        claude.config(push=[server.url.replace("http", "json") for server in (good, flaky)])
        claude.session().turn(T - 245, ttl=300)
        rig.tick()
        flaky.answer = accept
        rig.tick(4)
        rig.tick(30)
    assert (len(good.requests), len(flaky.requests), rig.alerter.problems) == (1, 2, [])


def test_a_failed_push_is_forgotten_with_its_url(claude, rig):
    claude.config(push=["nothing://"])
    rig.tick()
    rig.click(SendTestAlert())
    assert rig.alerter.problems
    rig.tick(1, paths=[claude.config(push=[])])
    assert not rig.alerter.problems


def test_turns_still_chime_after_the_clock_is_set_back(claude, rig):
    claude.config(alerts="escalating")
    rig.tick()
    rig.tick(jump=-7200)
    rig.tick(2, paths=[claude.session().turn(rig.now + 1, ttl=300).path])
    assert [rule.at for rule in rig.desktop.played] == ["stop"]


@posix_only
def test_it_follows_a_claude_folder_that_is_a_link_to_another_account(claude, home, request):
    for name, age in (("one", 600), ("two", 1200)):
        Claude(home / name).session().turn(T - age)
    claude.path.symlink_to(home / "one")
    rig = request.getfixturevalue("rig")
    assert [rig.tick(), rig.tick(1)] == ["50m", "49m"]
    claude.path.unlink()
    claude.path.symlink_to(home / "two")
    assert rig.tick(61) == "38m"


@linux_only
def test_it_follows_a_new_time_zone_and_a_new_day(claude, rig, monkeypatch):
    claude.session().turn(T)
    today = {date.fromtimestamp(T).isoformat(): Day(3, 2.0)}
    UserState(claude.paths).ledger.update(lambda _: Ledger(today))

    rig.tick(1)
    assert "Warming today" in rig.menu_text()
    try:
        for zone, expiry in (("UTC0", "15:13:20"), ("JST-9", "00:13:20")):
            monkeypatch.setenv("TZ", zone)
            rig.tick(61)
            assert f"Expires at {expiry}" in rig.menu_text()
    finally:
        monkeypatch.setenv("TZ", "UTC0")
        time.tzset()
    rig.tick(86400)
    assert "Warming today" not in rig.menu_text()


def test_a_claude_folder_that_comes_just_after_the_watch_began_is_polled(claude, rig, monkeypatch):
    def watch(*arguments, real=Watcher.watch):
        restarted = real(*arguments)
        claude.path.mkdir(exist_ok=True)
        return restarted

    monkeypatch.setattr(Watcher, "watch", watch)
    rig.tick()
    rig.tick()
    claude.session().turn(T)
    assert rig.tick(3) == "59m"


def test_with_no_inotify_watches_left_it_polls(claude, rig, monkeypatch):
    def refuse(*_):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr("tray_app.sources.watcher.start_file_events", refuse)
    claude.path.mkdir()
    rig.tick()
    rig.tick()
    session = claude.session().turn(T - 600)
    assert rig.tick(30) == "49m"
    session.turn(T + 30)
    assert rig.tick(1) == "59m"


@pytest.fixture
def file_event(rig, monkeypatch):
    """Reports a file as the system would, and returns the context's size as it then stands in the view."""
    reports = []
    monkeypatch.setattr(Watcher, "__init__", lambda _, file_changed, folder_changed: reports.append(file_changed))
    for name in ("watch", "covers", "stop", "sees_appends"):
        monkeypatch.setattr(Watcher, name, lambda *_: True, raising=True)
    rig.tick()
    rig.tick()

    def report(path, seconds=0.1):
        reports[0](str(path))
        rig.tick(seconds, mail=rig.inbox.take(0))
        return rig.state.view.rows[0].cache.context_tokens

    return report


def test_a_session_at_work_is_read_every_two_seconds_and_at_once_after_a_quiet_spell(claude, rig, file_event):
    session = claude.session()
    assert file_event(session.turn(T - 9, 1000, tool="Bash").path) == 1000
    assert file_event(session.turn(T - 8, 2000, tool="Bash").path) == 1000
    assert file_event(session.turn(T - 7, 3000, tool="Bash").path, seconds=2) == 3000
    rig.tick(2)
    assert file_event(session.turn(T - 6, 4000, tool="Bash").path) == 4000


def test_a_session_is_at_work_between_the_lines_of_a_reply_while_the_registry_says_so(claude, rig, file_event):
    session = claude.session().turn(T - 9, 1000)
    assert file_event(session.path) == 1000
    file_event(session.registry(os.getpid(), "busy", T - 10))
    file_event(session.path)
    assert file_event(session.reply(T - 8, 2000).path) == 1000


def test_the_end_of_a_turn_does_not_wait(claude, rig, file_event):
    session = claude.session().turn(T - 9, 1000, tool="Bash")
    file_event(session.path)
    file_event(session.registry(os.getpid(), "busy", T - 9))
    assert file_event(session.turn(T - 8, 2000, tool="Bash").path) == 1000
    assert file_event(session.registry(os.getpid(), "idle", T - 7)) == 2000
    assert file_event(session.reply(T - 7, 3000).path) == 3000


@pytest.mark.parametrize("has_registry", [True, False])
def test_a_prompt_does_not_wait_behind_the_files_that_come_just_before_it(claude, rig, file_event, has_registry):
    session = claude.session().turn(T - 3400)
    file_event(session.path)
    rig.tick(5)
    if has_registry:
        file_event(session.registry(os.getpid(), "busy", rig.now))
    file_event(claude.timer(session.id, rig.now, stopped=False))
    file_event(claude.write(f"state/statusline-data-{session.id}.json", session.payload(None)))
    file_event(session.record("queue-operation").path)
    assert rig.desktop.on_screen
    file_event(session.prompt(rig.now).path)
    assert rig.state.view.rows[0].in_flight and not rig.desktop.on_screen


def test_with_no_registry_the_hook_ends_the_wait_and_the_chime_is_on_time(claude, rig, file_event):
    claude.config(alerts="escalating")
    session = claude.session()
    file_event(session.turn(T - 1, ttl=300, tool="Bash").path)
    file_event(session.result(T).reply(T, ttl=300).path)
    assert not rig.desktop.played
    file_event(claude.timer(session.id, rig.now, stopped=True))
    assert [rule.at for rule in rig.desktop.played] == ["stop"]


def test_a_failing_tick_keeps_the_countdown_and_says_so(claude, rig, monkeypatch):
    claude.session().turn(T - 30)
    rig.tick()
    monkeypatch.setattr(rig.engine, "view", lambda *_: 1 / 0)
    assert rig.tick(60, mail=[Snooze(3600)]) == "58m"
    assert UserState(claude.paths).mutes.value.snoozed_until
    assert "may be stale" in rig.menu_text()


@linux_only
@pytest.mark.slow
@pytest.mark.timeout(3000)
def test_a_week_of_100_000_turns_leaves_memory_threads_descriptors_and_files_flat(claude, rig, home):
    process, sessions, samples = psutil.Process(), [], []
    (claude.path / "state").mkdir(parents=True)

    def hook(session, event):
        handle(session.payload(event), str(claude.path), rig.now + 1)
        os.utime(timer := claude.path / "state" / f"cache-timer-{session.id}.json", (rig.now, rig.now))
        return timer

    for turn in range(100_000):
        if turn % 100 == 0:  # one session begins, one is left to expire with its alerts, and one exits
            sessions.append(claude.session(f"app{turn % 7000}"))
            if len(sessions) > 23:
                hook(sessions.pop(0), "SessionEnd")
        session = sessions[-1 - turn % min(len(sessions), 15)]
        session.turn(rig.now, 150_000 + turn, 300 if hash(session.id) % 3 == 0 else 3600)
        rig.tick(7 * 86400 / 100_000, paths=[session.path, hook(session, "Stop")])
        rig.inbox.take(0)
        rig.desktop.played.clear()
        if turn % 50 == 0:
            rig.state.menu()
        if turn in (33_333, 66_666, 99_999):  # by the first, the first day's sessions have been forgotten
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)  # freed pages that glibc is keeping are no leak
            files = sum(len(names) for folder, _, names in os.walk(home) if "projects" not in folder)
            memory = process.memory_info().rss / 2**20, sys.getallocatedblocks()
            samples.append((*memory, process.num_threads(), process.num_fds(), files))
    print(f"MiB, Python objects, threads, descriptors, files: {samples}; {rig.desktop.notified} notifications")
    assert rig.desktop.notified > 500
    # Each of the 333 transcripts that a third of the week adds to the disk leaves its path and date in memory.
    slack = (2, 333 * 15, 0, 0, 5)
    assert all(late - early <= most for early, late, most in zip(*samples[1:], slack, strict=True))
