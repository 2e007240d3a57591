"""Our macOS backend and pystray's, on a stand-in for AppKit that fails on any call off the main thread."""

import queue
import sys
import threading
import types
from unittest import mock

import pytest

from tray_app.core.commands import Mute
from tray_app.outputs.tray.frame import build_frame

T = 1_790_000_000


@pytest.fixture
def cocoa(monkeypatch):
    off_main, main_queue = [], queue.Queue()

    class Native(mock.MagicMock):
        def __call__(self, *arguments, **options):
            if threading.current_thread() is not threading.main_thread():
                off_main.append(self)
            return super().__call__(*arguments, **options)

    class NSObject:
        @classmethod
        def alloc(cls):
            return types.SimpleNamespace(init=cls)

    def run_loop():
        while not application.stop_.called:
            function, arguments = main_queue.get(timeout=20)
            function(*arguments)

    appkit, foundation, tools = Native(), Native(NSObject=NSObject), mock.MagicMock()
    entries = []
    appkit.NSMenuItem.alloc().initWithTitle_action_keyEquivalent_ = lambda *_: entries.append(Native()) or entries[-1]
    application = appkit.NSApplication.sharedApplication()
    application.run = run_loop
    tools.AppHelper.callAfter = lambda function, *arguments: main_queue.put((function, arguments))
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    fakes = {"AppKit": appkit, "Foundation": foundation, "objc": mock.MagicMock(), "PyObjCTools": tools}
    with mock.patch.dict(sys.modules, fakes | {"PyObjCTools.MachSignals": tools.MachSignals}):
        yield types.SimpleNamespace(appkit=appkit, off_main=off_main, entries=entries, later=tools.AppHelper.callAfter)


def test_the_menu_ticks_in_place_and_everything_happens_on_the_main_thread(claude, cocoa):
    from tray_app.outputs.tray.macos import MacTray

    clicks = []
    tray = MacTray(clicks.append)
    native = cocoa.appkit.NSMenu.alloc().initWithTitle_()
    delegate = native.setDelegate_.call_args.args[0]
    claude.session("first").turn(T, ttl=300)

    def click_project_row():
        entry = cocoa.entries[1]
        delegate.clicked_(mock.Mock(representedObject=lambda: entry.setRepresentedObject_.call_args.args[0]))

    def engine():
        tray.show(build_frame(claude.view(T + 28), T + 28))
        cocoa.later(delegate.menuNeedsUpdate_, native)
        cocoa.later(delegate.menuWillOpen_, native)
        claude.session("newcomer").turn(T + 1, ttl=300)
        tray.show(build_frame(claude.view(T + 29), T + 29))
        cocoa.later(delegate.menuDidClose_, native)
        cocoa.later(click_project_row)
        tray.stop()

    threading.Thread(target=engine).start()
    tray.run()
    button = cocoa.appkit.NSStatusBar.systemStatusBar().statusItemWithLength_().button()
    assert cocoa.off_main == []
    assert [call.args[0] for call in button.setTitle_.call_args_list] == [" 4:32", " 4:31"]
    assert [call.args[0].split()[0] for call in cocoa.entries[2].setTitle_.call_args_list] == ["4:32", "4:31"]
    assert [(type(click), click.project.name) for click in clicks] == [(Mute, "first")]
    native.removeAllItems.assert_called_once()
    application = cocoa.appkit.NSApplication.sharedApplication()
    application.setActivationPolicy_.assert_called_once_with(cocoa.appkit.NSApplicationActivationPolicyAccessory)
