"""Our Windows backend and pystray's, on a real message loop, with a taskbar that can be too busy to answer."""

import sys
import threading
import types

import pytest

from tests.support.tools import until
from tray_app.notify.balloons import BalloonNotifier
from tray_app.notify.notifier import ChannelError, Notification
from tray_app.present.messages import Message
from tray_app.tray.state import build_state

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
T = 1_790_000_000
NIIF_NOSOUND = 0x10


@pytest.fixture
def taskbar(monkeypatch):
    from pystray._util import win32

    from tray_app.tray.windows import WindowsTray

    def notify_icon(code, data):
        if taskbar.busy or (code == win32.NIM_ADD) == (taskbar.tooltip is not None):
            taskbar.refusals += 1
            return False
        if data.uFlags & win32.NIF_TIP:
            taskbar.tooltip = data.szTip
        if data.szInfo:
            taskbar.balloon_flags = data.dwInfoFlags
        return True

    taskbar = types.SimpleNamespace(busy=False, refusals=0, tooltip=None, tray=WindowsTray(print, lambda: None))
    monkeypatch.setattr(win32, "Shell_NotifyIcon", notify_icon)
    yield taskbar
    taskbar.tray.stop()
    until(lambda: not any(thread.name == "tray" for thread in threading.enumerate()))


def start(taskbar):
    threading.Thread(target=taskbar.tray.run, name="tray", daemon=True).start()


def test_an_icon_or_a_change_that_the_taskbar_missed_is_sent_again(claude, taskbar):
    claude.session().turn(T)
    taskbar.busy = True
    start(taskbar)
    for now, left in ((T + 30, "59 min"), (T + 90, "58 min")):
        taskbar.busy, taskbar.refusals = True, 0
        taskbar.tray.show(build_state(claude.view(now), now))
        until(lambda now=now: taskbar.refusals >= 2 and taskbar.tray.icon._shown.now == now)
        until(lambda: taskbar.tray.problem)
        taskbar.busy = False
        until(lambda left=left: left in (taskbar.tooltip or "") and not taskbar.tray.problem)


def test_a_notification_that_the_taskbar_missed_is_a_failure(taskbar):
    start(taskbar)
    notifier = BalloonNotifier(taskbar.tray.icon)
    notifier.show(Notification(Message("title", "body"), 10, key=1))
    assert taskbar.balloon_flags == NIIF_NOSOUND
    taskbar.busy = True
    with pytest.raises(ChannelError, match="taskbar"):
        notifier.show(Notification(Message("title", "body"), 10, key=2))
    notifier.withdraw(2)
