"""Toasts on a stand-in for PyWinRT. mypy checks the same calls against the real one's stubs."""

import enum
import importlib
import sys
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

from tray_app.notify.notifier import ChannelError, Notification
from tray_app.notify.windows import WindowsNotifier
from tray_app.present.actions import Done, GoTo, KeepWarm, Offer
from tray_app.present.messages import Message

Setting = enum.IntEnum("Setting", {"ENABLED": 0, "DISABLED_FOR_APPLICATION": 1})
GO, DONE, HOLD = GoTo(("a",)), Done(("a",)), KeepWarm(("a",), 3600)
BUTTONS = [Offer("done", "Done", DONE), Offer("hold", 'Keep "R&D" warm', HOLD)]
WARNING = Notification(Message("<b>R&D</b>: 10 min left", "one\ntwo"), 600, key=7, click=GO, buttons=BUTTONS)


class Document:
    def load_xml(self, text):
        self.root = ElementTree.fromstring(text)


class Toast:
    def __init__(self, content):
        self.root = content.root

    def add_activated(self, handler):
        self.handler = handler

    def click(self, arguments):
        self.handler(self, SimpleNamespace(as_=lambda kind: SimpleNamespace(arguments=arguments)))


class Windows:
    """Its notification service, with our notifier on top."""

    def __init__(self):
        self.setting = Setting.ENABLED
        self.on_screen, self.centre, self.posted = [], [], []
        self.history = SimpleNamespace(remove=self.remove, get_history=lambda app_id: self.centre)
        self.balloons = Mock()
        self.notifier = WindowsNotifier(self.open_toasts, self.balloons)

    def open_toasts(self):
        return importlib.import_module("tray_app.notify.toasts").ToastNotifier("app", self.posted.append)

    def create_toast_notifier(self, app_id):
        return self

    def get_default(self):
        raise OSError("not in this release")

    def show(self, toast):
        self.on_screen.append(toast)
        self.centre.append(toast)

    def hide(self, toast):
        self.on_screen.remove(toast)

    def remove(self, tag, group, app_id):
        self.centre[:] = [toast for toast in self.centre if (toast.tag, toast.group) != (tag, group)]


@pytest.fixture
def windows(monkeypatch):
    windows = Windows()
    notifications = Mock(NotificationSetting=Setting, ToastNotification=Toast, ToastNotificationManager=windows)
    monkeypatch.setitem(sys.modules, "winrt.windows.ui.notifications", notifications)
    monkeypatch.setitem(sys.modules, "winrt.windows.data.xml.dom", SimpleNamespace(XmlDocument=Document))
    monkeypatch.setitem(sys.modules, "winrt.system", SimpleNamespace(Object=object))
    sys.modules.pop("tray_app.notify.toasts", None)
    yield windows
    sys.modules.pop("tray_app.notify.toasts", None)


def test_a_warning_stays_is_silent_expires_and_keeps_text_as_text(windows):
    windows.notifier.show(WARNING)
    (toast,) = windows.on_screen
    assert [text.text for text in toast.root.iter("text")] == ["<b>R&D</b>: 10 min left", "one\ntwo"]
    assert [button.get("content") for button in toast.root.iter("action")] == ["Done", 'Keep "R&D" warm']
    assert (toast.root.get("scenario"), toast.root.find("audio").get("silent")) == ("reminder", "true")
    assert 500 < (toast.expiration_time - datetime.now(UTC)).total_seconds() <= 600
    windows.notifier.withdraw(WARNING.key)
    assert windows.on_screen == windows.centre == []


def test_a_notice_goes_by_itself(windows):
    windows.notifier.show(Notification(Message("title", "body"), 15, key=1, buttons=BUTTONS))
    assert windows.on_screen[0].root.get("scenario") is None


def test_the_body_goes_to_the_session_and_only_a_button_spends(windows):
    windows.notifier.show(WARNING)
    (toast,) = windows.on_screen
    toast.click(toast.root.get("launch", ""))
    toast.click("unknown")
    for button in toast.root.iter("action"):
        toast.click(button.get("arguments"))
    assert windows.posted == [GO, DONE, HOLD]


def test_toasts_that_the_user_switched_off_are_a_failure_and_no_balloon_gets_round_that(windows):
    windows.setting = Setting.DISABLED_FOR_APPLICATION
    with pytest.raises(ChannelError, match="switched off"):
        windows.notifier.show(WARNING)
    assert not windows.balloons.show.called
    assert "Settings" in windows.notifier.diagnose().fix


def test_a_toast_that_fails_becomes_a_balloon_and_the_next_is_a_toast_again(windows, monkeypatch):
    with monkeypatch.context() as at_login:
        at_login.setattr(windows, "create_toast_notifier", Mock(side_effect=OSError("Class not registered")))
        windows.notifier.show(WARNING)
        assert "Class not registered" in windows.notifier.diagnose().text
    windows.balloons.show.assert_called_once_with(WARNING)
    windows.notifier.show(WARNING)
    assert len(windows.on_screen) == 1


def test_the_test_message_counts_as_delivered_only_if_the_centre_has_it(windows, monkeypatch):
    assert windows.notifier.send_test().fix is None
    windows.history.get_history = lambda app_id: []
    monkeypatch.setattr(sys.modules["tray_app.notify.toasts"], "_DELIVERY_PATIENCE_SECONDS", 0.01)
    assert "not found" in windows.notifier.send_test().text
