"""Stands in for PyObjC. It has only names from Apple's headers, and notes any call to AppKit off the main thread."""

import plistlib
import queue
import sys
import threading
import types
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import psutil

from tests.support.notification_centre import user_notifications

# Add a name only after finding it in Apple's headers or PyObjC's metadata. A selector has a colon for each argument.
CONSTANTS = {
    "NSActivityUserInitiatedAllowingIdleSystemSleep": 0xEFFFFF,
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
    "NSBundle": "mainBundle bundleIdentifier",
    "NSData": "dataWithBytes:length:",
    "NSEvent": "otherEventWithType:location:modifierFlags:timestamp:windowNumber:context:subtype:data1:data2:",
    "NSFont": "monospacedDigitSystemFontOfSize:weight:",
    "NSImage": "alloc initWithData: setSize: setTemplate:",
    "NSMenu": "alloc initWithTitle: addItem: removeAllItems cancelTracking setAutoenablesItems: setDelegate:",
    "NSMenuItem": "alloc initWithTitle:action:keyEquivalent: separatorItem setTitle: setState: setEnabled: "
    "setImage: setSubmenu: setTarget: setRepresentedObject: representedObject",
    "NSProcessInfo": "processInfo beginActivityWithOptions:reason: endActivity:",
    "NSScreen": "screens frame auxiliaryTopRightArea respondsToSelector:",
    "NSSet": "setWithArray:",
    "NSStatusBar": "systemStatusBar statusItemWithLength: removeStatusItem:",
    "NSStatusBarButton": "setAction: setTarget: setFont: setImage: setImagePosition: setTitle: setToolTip: window",
    "NSStatusItem": "button setAutosaveName: setMenu:",
    "NSWindow": "frame",
}


def rectangle(x, y, width, height):
    return types.SimpleNamespace(
        origin=types.SimpleNamespace(x=x, y=y), size=types.SimpleNamespace(width=width, height=height)
    )


class NSObject:
    @classmethod
    def alloc(cls):
        return types.SimpleNamespace(init=cls)


class Cocoa:
    """`modules` goes into sys.modules. The item is in the menu bar of a screen with a notch."""

    def __init__(self):
        self.faults = []
        self.entries = []  # of menus
        self.timers = []  # seconds, a function and its arguments, for the test to call
        self._main_queue = queue.Queue()
        classes = {name: self._native(name) for name in SELECTORS}
        self.appkit = appkit = types.SimpleNamespace(
            **CONSTANTS, **classes, NSObject=NSObject, NSPoint=lambda x, y: None
        )
        appkit.NSApplication.run = self._run_loop
        appkit.NSBundle.bundleIdentifier = _identifier_of_this_program
        appkit.NSMenuItem.initWithTitle_action_keyEquivalent_ = self._new_entry
        appkit.NSScreen.screens.return_value = [appkit.NSScreen]
        appkit.NSScreen.frame.return_value = rectangle(0, 0, 1728, 1117)
        appkit.NSScreen.auxiliaryTopRightArea.return_value = rectangle(956, 1085, 772, 32)
        appkit.NSSet.setWithArray_.side_effect = set
        appkit.NSStatusBar.statusItemWithLength_.return_value = appkit.NSStatusItem
        appkit.NSStatusBarButton.window.return_value = appkit.NSWindow
        appkit.NSStatusItem.button.return_value = appkit.NSStatusBarButton
        appkit.NSWindow.frame.return_value = rectangle(1200, 1084, 34, 33)
        self.tools = mock.MagicMock()
        self.tools.AppHelper.callAfter = self.later
        self.tools.AppHelper.callLater = lambda *timer: self.timers.append(timer)
        notifications = user_notifications()
        self.centre = notifications.UNUserNotificationCenter
        self.modules = {
            "AppKit": appkit,
            "Foundation": appkit,
            "UserNotifications": notifications,
            "objc": mock.MagicMock(autorelease_pool=nullcontext),
            "PyObjCTools": self.tools,
            "PyObjCTools.MachSignals": self.tools.MachSignals,
        }

    def later(self, function, *arguments):
        self._main_queue.put((function, arguments))

    def fire_timers(self):
        due, self.timers = self.timers, []
        for _seconds, function, *arguments in due:
            function(*arguments)

    def _native(self, name):
        """Stands for the class and an instance at once. Its methods return it, unless told otherwise."""

        def method(selector):
            def check(*arguments):
                is_on_main_thread = threading.current_thread() is threading.main_thread()
                if not is_on_main_thread or len(arguments) != selector.count(":"):
                    self.faults.append(selector)
                return mock.DEFAULT

            return mock.Mock(side_effect=check, return_value=thing)

        thing = types.SimpleNamespace()
        vars(thing).update({selector.replace(":", "_"): method(selector) for selector in SELECTORS[name].split()})
        return thing

    def _new_entry(self, title, action, key):
        self.entries.append(entry := self._native("NSMenuItem"))
        entry.representedObject = lambda: entry.setRepresentedObject_.call_args.args[0]
        entry.click = lambda: getattr(entry.setTarget_.call_args.args[0], action.replace(":", "_"))(entry)
        return entry

    def _run_loop(self):
        while not self.appkit.NSApplication.stop_.called:
            function, arguments = self._main_queue.get(timeout=100)
            function(*arguments)


def _identifier_of_this_program():
    """As macOS finds it: from the place of the process's executable."""
    info = Path(psutil.Process().exe()).parent.parent / "Info.plist"
    return plistlib.loads(info.read_bytes())["CFBundleIdentifier"] if info.exists() else None


def pretend_to_be_a_mac():
    """For the start of a whole process on Linux."""
    import sysconfig  # these ask the real system as they load
    import urllib.request  # noqa: F401

    import watchdog.observers  # noqa: F401

    sysconfig.get_config_vars()
    cocoa = Cocoa()
    cocoa.later(cocoa.fire_timers)
    sys.modules.update(cocoa.modules)
    sys.platform = "darwin"
