"""What the tray and the notifier say on a private bus, to stand-ins for a panel and a notification service."""

import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pytest

if sys.platform != "linux":
    pytest.skip("needs Linux", allow_module_level=True)

import jeepney
from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, message_bus
from jeepney.io.blocking import open_dbus_connection

from tests.support.desktop import BUS
from tests.support.tools import require, until
from tray_app.host.dbus import NOTIFICATIONS, TRAY_WATCHER, service_names, watcher_has_no_host
from tray_app.notify.linux import FreedesktopNotifier
from tray_app.notify.notifier import ChannelError, Notification
from tray_app.present.actions import GoTo, Offer, Snooze
from tray_app.present.messages import Message
from tray_app.runtime.run_tray import TrayOrTerminal
from tray_app.tray.icon_report import IconReporter
from tray_app.tray.linux.dbusmenu import INTERFACE
from tray_app.tray.linux.sni import StatusNotifierItem
from tray_app.tray.state import build_state

T = 1_790_000_000
WATCHER = DBusAddress("/StatusNotifierWatcher", interface=TRAY_WATCHER)
DISPLAYS = DBusAddress("/org/gnome/Mutter/DisplayConfig", interface="org.gnome.Mutter.DisplayConfig")
# jeepney's reading thread ends with an exception when its bus does.
pytestmark = pytest.mark.filterwarnings("ignore:Exception in thread .*_receiver")


class Service:
    """Owns a name and notes what it hears. An answer is a signature and a body, or the name of an error."""

    def __init__(self, name, **answers):
        self.answers, self.heard = answers, []
        self.bus = open_dbus_connection()
        self.bus.send_and_get_reply(message_bus.AddMatch(MatchRule(type="signal", path="/StatusNotifierItem")))
        self.bus.send(message_bus.RequestName(name))
        threading.Thread(target=self._serve, daemon=True).start()
        until(lambda: self.bodies("NameAcquired").count((name,)))

    def bodies(self, member):
        return [body for name, body in self.heard if name == member]

    def _serve(self):
        with suppress(OSError), self.bus:
            while True:
                message = self.bus.receive()
                name = message.header.fields.get(HeaderFields.member)
                self.heard.append((name, message.body))
                if message.header.message_type is MessageType.method_call:
                    answer = self.answers.get(name, ())
                    answer = answer() if callable(answer) else answer
                    if isinstance(answer, str):
                        self.bus.send(jeepney.new_error(message, answer))
                    else:
                        self.bus.send(jeepney.new_method_return(message, *answer))


def hosted(value):
    return "v", (("b", value),)


@pytest.fixture
def daemon(home, spawn, monkeypatch):
    require("dbus-daemon")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address := f"unix:path={home}/bus")
    (home / "bus.conf").write_text(BUS.format(address=address, services=home))
    process = spawn("dbus-daemon", "--nofork", f"--config-file={home}/bus.conf")
    until(service_names)
    yield process
    process.terminate()
    until(lambda: not any("_receiver" in thread.name for thread in threading.enumerate()))


@pytest.fixture
def item(daemon):
    item = StatusNotifierItem(lambda action: None, lambda: None)
    (thread := threading.Thread(target=item.run, daemon=True)).start()
    yield item
    item.stop()
    thread.join(5)


def test_a_watcher_with_no_panel_behind_it_is_no_tray(claude, item):
    watcher = Service(TRAY_WATCHER, Get=hosted(False))
    item.show(build_state(claude.view(T), T))
    assert "No tray" in until(lambda: item.problem)
    for signal, present in (("StatusNotifierHostRegistered", True), ("StatusNotifierHostUnregistered", False)):
        watcher.answers["Get"] = hosted(present)
        watcher.bus.send(jeepney.new_signal(WATCHER, signal))
        until(lambda present=present: (item.problem is None) == present)
        assert watcher_has_no_host() != present  # what `doctor` asks
    assert len(watcher.bodies("RegisterStatusNotifierItem")) == 1


def test_it_registers_with_each_new_watcher_even_one_that_cannot_say_if_it_has_a_panel(claude, item):
    item.show(build_state(claude.view(T), T))
    for _ in range(2):
        until(lambda: item.problem)
        watcher = Service(TRAY_WATCHER, Get="org.freedesktop.DBus.Error.UnknownProperty")
        until(lambda: item.problem is None)
        assert len(watcher.bodies("RegisterStatusNotifierItem")) == 1
        watcher.bus.send(message_bus.ReleaseName(TRAY_WATCHER))


def test_a_refused_registration_is_tried_again_when_a_panel_arrives(claude, item):
    watcher = Service(TRAY_WATCHER, Get=hosted(True), RegisterStatusNotifierItem="org.example.NotReady")
    item.show(build_state(claude.view(T), T))
    until(lambda: item.problem)
    del watcher.answers["RegisterStatusNotifierItem"]
    watcher.bus.send(jeepney.new_signal(WATCHER, "StatusNotifierHostRegistered"))
    until(lambda: item.problem is None)


@pytest.mark.parametrize("had_host", [False, True])
def test_only_a_tray_that_never_had_a_host_sends_a_notice(claude, item, had_host):
    display = TrayOrTerminal(item, (notices := []).append, IconReporter(claude.paths))
    watcher = had_host and Service(TRAY_WATCHER, Get=hosted(True))
    display.show(view := claude.view(T), T)
    if watcher:  # as GNOME's does at the lock screen
        until(lambda: item.had_host)
        watcher.bus.send(message_bus.ReleaseName(TRAY_WATCHER))
    until(lambda: item.problem)
    for now in (T + 1, T + 100, T + 200):
        display.show(view, now)
    assert len(notices) == (not had_host)


def test_the_panel_is_told_only_of_what_has_changed(claude, item):
    watcher = Service(TRAY_WATCHER, Get=hosted(True))
    claude.session().turn(T, ttl=300)
    for now in (T + 28, T + 28.5, T + 29, T + 61):
        item.show(frame := build_state(claude.view(now), now))
        until(lambda frame=frame: item._shown is frame)  # or the next would take its place
    until(lambda: ("3:59", "00:00") in watcher.bodies("XAyatanaNewLabel"))
    assert [body[0] for body in watcher.bodies("XAyatanaNewLabel")] == ["4:32", "4:31", "3:59"]
    assert (len(watcher.bodies("NewIcon")), len(watcher.bodies("NewToolTip"))) == (2, 2)


@pytest.mark.parametrize(
    ("shell", "desktop"), [("org.gnome.Shell", ""), ("org.example.Panel", "GNOME-Flashback:GNOME")]
)
def test_the_menu_is_short_only_where_gnomes_shell_runs(claude, monkeypatch, item, shell, desktop):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", desktop)
    Service(shell)
    watcher = Service(TRAY_WATCHER, Get=hosted(True))
    for number in range(6):
        claude.session(f"app{number}").turn(T - 9)
    item.show(build_state(claude.view(T), T))
    assert ("More sessions" in top_level(watcher)) == (shell == "org.gnome.Shell")


def test_gnomes_menu_follows_the_screen_and_is_short_without_an_answer(claude, item):
    Service("org.gnome.Shell")
    mutter = Service(DISPLAYS.interface, GetCurrentState=screen(1920, 1080))
    watcher = Service(TRAY_WATCHER, Get=hosted(True))
    for number in range(10):
        claude.session(f"app{number // 2}").turn(T - 99 + number)
    item.show(build_state(claude.view(T), T))
    until(lambda: top_level(watcher).count("🟢") == 10)
    for answer, sessions in ((screen(1600, 900), 7), ("org.example.Failed", 5)):
        mutter.answers["GetCurrentState"] = answer
        mutter.bus.send(jeepney.new_signal(DISPLAYS, "MonitorsChanged"))
        until(lambda sessions=sessions: top_level(watcher).count("🟢") == sessions)


def screen(width, height):
    signature = "ua((ssss)a(siiddada{sv})a{sv})a(iiduba(ssss)a{sv})a{sv}"
    monitor_id = ("eDP-1", "", "", "")
    mode = ("mode", width, height, 60.0, 1.0, [1.0], {"is-current": ("b", True)})
    return signature, (1, [(monitor_id, [mode], {})], [(0, 0, 1.0, 0, True, [monitor_id], {})], {})


def top_level(watcher):
    ((owner,), *_) = until(lambda: watcher.bodies("RegisterStatusNotifierItem"))
    call = jeepney.new_method_call(DBusAddress("/MenuBar", owner, INTERFACE.name), "GetLayout", "iias", (0, 1, []))
    with open_dbus_connection() as bus:
        _, (_, _, rows) = bus.send_and_get_reply(call, timeout=5).body
    return str([properties.get("label") for _, (_, properties, _) in rows])


def notify():
    FreedesktopNotifier(print).show(Notification(Message("a<b>", "R&D <i>"), 9.5, key=1))


@pytest.mark.parametrize(("abilities", "body"), [(["body-markup"], "R&amp;D &lt;i&gt;"), ([], "R&D <i>")])
def test_a_notification_has_the_form_that_the_specification_asks_for(daemon, abilities, body):
    service = Service(NOTIFICATIONS, GetCapabilities=("as", (abilities,)), Notify=("u", (7,)))
    notify()
    ((_, _, icon, *text, _, _, milliseconds),) = service.bodies("Notify")
    assert (text, milliseconds) == (["a<b>", body], 9500)
    assert icon.startswith("file:///") and Path(unquote(icon.removeprefix("file://"))).is_file()


def test_a_click_on_the_body_goes_to_the_session_and_other_programs_clicks_do_nothing(daemon):
    service = Service(NOTIFICATIONS, GetCapabilities=("as", (["actions"],)), Notify=("u", (7,)))
    clicks = []
    buttons = [Offer("snooze", "Snooze", Snooze(60))]
    FreedesktopNotifier(clicks.append).show(Notification(Message("", ""), 9, 1, GoTo(("a",)), buttons))
    ((*_, names_and_labels, _, _),) = service.bodies("Notify")
    assert names_and_labels == ["default", "Go to session", "snooze", "Snooze"]
    source = DBusAddress("/org/freedesktop/Notifications", interface=NOTIFICATIONS)
    with open_dbus_connection() as another_server:
        another_server.send(jeepney.new_signal(source, "ActionInvoked", "us", (7, "snooze")))
        another_server.send_and_get_reply(message_bus.GetId())
    for click in ((8, "snooze"), (7, "default")):
        service.bus.send(jeepney.new_signal(source, "ActionInvoked", "us", click))
    assert until(lambda: clicks) == [GoTo(("a",))]


def test_a_service_that_refuses_is_not_said_to_be_missing(daemon):
    with pytest.raises(ChannelError, match="no notification service is running"):
        notify()
    Service(
        NOTIFICATIONS, GetCapabilities=("as", ([],)), Notify="org.freedesktop.Notifications.MaxNotificationsExceeded"
    )
    with pytest.raises(ChannelError, match=r"refused \(MaxNotificationsExceeded\)"):
        notify()


def test_a_bus_that_goes_away_during_a_call_is_reported_as_that(daemon):
    Service(NOTIFICATIONS, GetCapabilities=lambda: (daemon.kill(), daemon.wait(), ())[-1])
    with pytest.raises(ChannelError, match="no session bus"):
        notify()
