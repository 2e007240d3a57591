"""Our macOS backend and pystray's, on a stand-in for AppKit that refuses unknown names and other threads."""

import queue
import signal
import sys
import threading
import types
from unittest import mock

import pytest

from tests.support.tools import posix_only
from tray_app.present.actions import Mute, Quit
from tray_app.tray.state import build_state

T = 1_790_000_000
# Add a name only after finding it in Apple's headers or PyObjC's metadata. A selector has a colon for each argument.
CONSTANTS = {
    "NSApplicationActivationPolicyAccessory": 1,
    "NSApplicationDefined": 15,
    "NSControlStateValueOff": 0,
    "NSControlStateValueOn": 1,
    "NSFontWeightRegular": 0.0,
    "NSImageLeft": 2,
    "NSVariableStatusItemLength": -1,
}
SELECTORS = {
    "NSApplication": "sharedApplication setActivationPolicy: run stop: postEvent:atStart:",
    "NSData": "dataWithBytes:length:",
    "NSEvent": "otherEventWithType:location:modifierFlags:timestamp:windowNumber:context:subtype:data1:data2:",
    "NSFont": "monospacedDigitSystemFontOfSize:weight:",
    "NSImage": "alloc initWithData: setSize: setTemplate:",
    "NSMenu": "alloc initWithTitle: addItem: removeAllItems cancelTracking setAutoenablesItems: setDelegate:",
    "NSMenuItem": "alloc initWithTitle:action:keyEquivalent: separatorItem setTitle: setState: setEnabled: "
    "setImage: setSubmenu: setTarget: setRepresentedObject: representedObject",
    "NSStatusBar": "systemStatusBar statusItemWithLength: removeStatusItem:",
    "NSStatusBarButton": "setAction: setTarget: setFont: setImage: setImagePosition: setTitle: setToolTip:",
    "NSStatusItem": "button setMenu:",
}


@pytest.fixture
def cocoa(monkeypatch):
    faults, entries, main_queue = [], [], queue.Queue()

    def native(name):
        """Stands for the class and an instance at once. Its methods return it, unless told otherwise."""

        def method(selector):
            def check(*arguments):
                if threading.current_thread() is not threading.main_thread() or len(arguments) != selector.count(":"):
                    faults.append(selector)
                return mock.DEFAULT

            return mock.Mock(side_effect=check, return_value=thing)

        thing = types.SimpleNamespace()
        vars(thing).update({selector.replace(":", "_"): method(selector) for selector in SELECTORS[name].split()})
        return thing

    def new_entry(title, action, key):
        entries.append(entry := native("NSMenuItem"))
        entry.representedObject = lambda: entry.setRepresentedObject_.call_args.args[0]
        entry.click = lambda: getattr(entry.setTarget_.call_args.args[0], action.replace(":", "_"))(entry)
        return entry

    class NSObject:
        @classmethod
        def alloc(cls):
            return types.SimpleNamespace(init=cls)

    def run_loop():
        while not application.stop_.called:
            function, arguments = main_queue.get(timeout=20)
            function(*arguments)

    appkit = types.SimpleNamespace(**CONSTANTS, **{name: native(name) for name in SELECTORS}, NSPoint=lambda x, y: None)
    foundation, tools = types.SimpleNamespace(NSObject=NSObject, NSData=appkit.NSData), mock.MagicMock()
    appkit.NSMenuItem.initWithTitle_action_keyEquivalent_ = new_entry
    appkit.NSStatusBar.statusItemWithLength_.return_value = appkit.NSStatusItem
    appkit.NSStatusItem.button.return_value = appkit.NSStatusBarButton
    application = appkit.NSApplication
    application.run = run_loop
    tools.AppHelper.callAfter = lambda function, *arguments: main_queue.put((function, arguments))
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    fakes = {"AppKit": appkit, "Foundation": foundation, "objc": mock.MagicMock(), "PyObjCTools": tools}
    with mock.patch.dict(sys.modules, fakes | {"PyObjCTools.MachSignals": tools.MachSignals}):
        yield types.SimpleNamespace(appkit=appkit, entries=entries, tools=tools, later=tools.AppHelper.callAfter)
    assert faults == []


def test_the_menu_ticks_in_place_and_everything_happens_on_the_main_thread(claude, cocoa):
    from tray_app.tray.macos import MacTray

    clicks = []
    tray = MacTray(clicks.append)
    native = cocoa.appkit.NSMenu
    delegate = native.setDelegate_.call_args.args[0]
    claude.session("first").turn(T, ttl=300)

    def engine():
        tray.show(build_state(claude.view(T + 28), T + 28))
        cocoa.later(delegate.menuNeedsUpdate_, native)
        cocoa.later(delegate.menuWillOpen_, native)
        claude.session("newcomer").turn(T + 1, ttl=300)
        for now in (T + 29, T + 29.5):
            tray.show(build_state(claude.view(now), now))
        cocoa.later(delegate.menuDidClose_, native)
        cocoa.later(lambda: cocoa.entries[1].click())
        tray.stop()

    threading.Thread(target=engine).start()
    tray.run()
    button = cocoa.appkit.NSStatusBarButton
    assert (button.setImage_.call_count, button.setToolTip_.call_count) == (1, 1)
    assert [call.args[0] for call in button.setTitle_.call_args_list] == [" 4:32", " 4:31"]
    assert [call.args[0].split()[0] for call in cocoa.entries[2].setTitle_.call_args_list] == ["4m32", "4m31"]
    assert [(type(click), click.project.name) for click in clicks] == [(Mute, "first")]
    native.removeAllItems.assert_called_once()
    cocoa.appkit.NSApplication.setActivationPolicy_.assert_called_once_with(1)


@posix_only
@pytest.mark.parametrize("nohup", [False, True])
def test_closing_the_terminal_reaches_appkits_loop_unless_it_is_ignored(cocoa, request, nohup):
    from tray_app.tray.macos import MacTray

    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    posted = []
    tray = MacTray(posted.append)
    tray.stop()
    tray.run()
    handlers = dict(call.args for call in cocoa.tools.MachSignals.signal.call_args_list)
    handlers.get(signal.SIGHUP, lambda number: None)(signal.SIGHUP)
    assert posted == ([] if nohup else [Quit()])
