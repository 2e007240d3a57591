"""The engine's loop, driven tick by tick on a clock of the test's own."""

import ctypes
import gc
import os
import sys
import threading
import time
import types
from datetime import date

import psutil
import pytest

from tests.support.claude import Claude
from tests.support.tools import linux_only, posix_only, until
from tray_app.core.ledger import Day, Ledger
from tray_app.hook.hook import handle
from tray_app.notify.notifier import NoService
from tray_app.present.actions import Action
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.engine import Engine
from tray_app.runtime.inbox import Inbox
from tray_app.runtime.loop import Loop
from tray_app.sources.watcher import Watcher
from tray_app.storage.config import Config
from tray_app.storage.user_state import UserState
from tray_app.tray.items import walk
from tray_app.tray.state import TrayDisplay

T = 1_790_000_000


class Rig:
    has_no_service = False

    def __init__(self, claude, monkeypatch):
        self.now, self.monotonic, self.frame, self.notified, self.played = T, 0, None, 0, []
        clock = types.SimpleNamespace(**vars(time) | {"time": lambda: self.now, "monotonic": lambda: self.monotonic})
        clock.sleep = lambda seconds: None
        for module in ("loop", "inbox", "alerter"):
            monkeypatch.setattr(f"tray_app.runtime.{module}.time", clock)
        self.engine, self.inbox = Engine(claude.paths, Config(claude.paths.config), UserState(claude.paths)), Inbox()
        notifier = types.SimpleNamespace(available=True, show=self.notify, close=lambda key: None)
        self.alerter = Alerter(claude.paths, notifier, types.SimpleNamespace(play=self.played.append), lambda: None)
        backend = types.SimpleNamespace(show=lambda frame: setattr(self, "frame", frame), stop=lambda: None)
        self.loop = Loop(self.engine, self.inbox, TrayDisplay(backend), self.alerter)

    def notify(self, key, message, seconds, buttons):
        if self.has_no_service:
            raise NoService("none")
        self.notified, self.message, self.buttons = self.notified + 1, message, buttons

    def tick(self, seconds=0.0, jump=0, paths=()):
        self.now, self.monotonic = self.now + seconds + jump, self.monotonic + seconds
        self.loop.tick([str(path) for path in paths], self.now)
        return self.frame.label


@pytest.fixture
def rig(claude, monkeypatch):
    yield (rig := Rig(claude, monkeypatch))
    rig.inbox.post(Action.QUIT)
    rig.loop.run()


def test_sleep_and_a_clock_that_is_set_back_and_forth(claude, rig):
    claude.session().turn(T - 30)
    assert [rig.tick(), rig.tick(jump=-7200), rig.tick(jump=7200), rig.tick(jump=3300)] == ["59m", "60m?", "59m", "4m"]
    assert rig.tick(jump=1000) == ""
    until(lambda: rig.notified)
    rig.alerter.close()
    assert rig.notified == 1


def test_a_warning_that_found_no_service_is_shown_once_there_is_one_if_it_is_still_true(claude, rig):
    answered, _ = claude.session("answered").turn(T - 3000), claude.session("waiting").turn(T - 3000)
    rig.has_no_service = True
    rig.tick()
    until(lambda: rig.alerter.problems)
    rig.has_no_service = False
    rig.tick(120, paths=[answered.turn(T + 100).path])
    until(lambda: not rig.alerter.problems)
    rig.tick(60), rig.alerter.close()
    assert (rig.notified, rig.message.title) == (1, "waiting: cache expires in 8 minutes")


def test_a_merged_warnings_button_holds_only_the_sessions_that_still_wait(claude, rig):
    answered, switched, waiting = sessions = [claude.session().turn(T - 3000) for _ in range(3)]
    for session in sessions:
        session.with_mod()
    rig.tick()
    until(lambda: rig.notified)
    rig.tick(9, paths=[answered.turn(T + 5).path, switched.command(T + 5, "/model", "Set model to Sonnet 5.6").path])
    rig.loop.tick([rig.buttons[0][1]], rig.now)
    assert list(UserState(claude.paths).holds.value.sessions) == [waiting.id]


def test_a_failed_push_is_forgotten_with_its_url(claude, rig):
    claude.config(push=["nothing://"])
    rig.tick(paths=[claude.paths.config])
    rig.loop.tick([Action.TEST_ALERT], rig.now)
    until(lambda: rig.alerter.problems)
    rig.tick(1, paths=[claude.config(push=[])])
    assert not rig.alerter.problems


def test_turns_still_chime_after_the_clock_is_set_back(claude, rig):
    rig.tick(), rig.tick(jump=-7200)
    rig.tick(2, paths=[claude.session().turn(rig.now + 1, ttl=300).path])
    assert until(lambda: rig.played)[0].at == "stop"


@posix_only
def test_it_follows_a_claude_folder_that_is_a_link_to_another_account(claude, home, request):
    for name, age in (("one", 600), ("two", 1200)):
        Claude(home / name).session().turn(T - age)
    claude.path.symlink_to(home / "one")
    rig = request.getfixturevalue("rig")
    assert [rig.tick(), rig.tick(1)] == ["50m", "49m"]
    claude.path.unlink(), claude.path.symlink_to(home / "two")
    assert rig.tick(61) == "38m"


@linux_only
def test_it_follows_a_new_time_zone_and_a_new_day(claude, rig, monkeypatch):
    claude.session().turn(T)
    today = {date.fromtimestamp(T).isoformat(): Day(3, 2.0)}
    UserState(claude.paths).ledger.update(lambda _: Ledger(today))

    def labels(seconds):
        rig.tick(seconds)
        return " ".join(item.label for item in walk(rig.frame.menu()))

    assert "Warming today" in labels(1)
    try:
        for zone, expiry in (("UTC0", "15:13:20"), ("JST-9", "00:13:20")):
            monkeypatch.setenv("TZ", zone)
            assert f"Expires at {expiry}" in labels(61)
    finally:
        monkeypatch.setenv("TZ", "UTC0")
        time.tzset()
    assert "Warming today" not in labels(86400)


def test_a_claude_folder_that_comes_just_after_the_watch_began_is_polled(claude, rig, monkeypatch):
    def watch(*arguments, real=Watcher.watch):
        restarted = real(*arguments)
        claude.path.mkdir(exist_ok=True)
        return restarted

    monkeypatch.setattr(Watcher, "watch", watch)
    rig.tick(), rig.tick()
    claude.session().turn(T)
    assert rig.tick(3) == "59m"


def test_with_no_inotify_watches_left_it_polls(claude, rig, monkeypatch):
    def refuse(_):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr("watchdog.observers.api.BaseObserver.start", refuse)
    claude.path.mkdir()
    rig.tick(), rig.tick()
    session = claude.session().turn(T - 600)
    assert rig.tick(30) == "49m"
    session.turn(T + 30)
    assert rig.tick(1) == "59m"


def test_a_failing_tick_keeps_the_countdown_and_says_so(claude, rig, monkeypatch):
    claude.session().turn(T - 30)
    rig.tick()
    monkeypatch.setattr(rig.engine, "view", lambda *_: 1 / 0)
    threading.Timer(0.3, rig.inbox.post, [Action.QUIT]).start()
    rig.loop.run()
    assert rig.frame.label == "59m" and "may be stale" in rig.frame.menu()[1].label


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
        if turn % 50 == 0:
            rig.frame.menu()
        if turn in (33_333, 66_666, 99_999):  # by the first, the first day's sessions have been forgotten
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)  # freed pages that glibc is keeping are no leak
            files = sum(len(names) for folder, _, names in os.walk(home) if "projects" not in folder)
            memory = process.memory_info().rss / 2**20, sys.getallocatedblocks()
            samples.append((*memory, process.num_threads(), process.num_fds(), files))
    print(f"MiB, Python objects, threads, descriptors, files: {samples}; {rig.notified} notifications")
    assert rig.notified > 500
    # Each of the 333 transcripts that a third of the week adds to the disk leaves its path and date in memory.
    slack = (2, 333 * 15, 0, 0, 5)
    assert all(late - early <= most for early, late, most in zip(*samples[1:], slack, strict=True))
