"""The macOS menu-bar item: pystray's application and status item, with one menu that is edited in place.

AppKit kills a process that calls it off the main thread, so everything goes through `callAfter`,
which also runs while a menu is open.
"""

import signal
from collections.abc import Callable
from typing import Any

import AppKit
import Foundation
from PIL import Image
from PyObjCTools import AppHelper, MachSignals
from pystray import _darwin

from tray_app.present.actions import Action, Quit
from tray_app.tray.icon import IconKind, as_png, draw, draw_dot
from tray_app.tray.items import Item, Menu, changed_items, keep_layout, walk
from tray_app.tray.macos_visibility import why_hidden
from tray_app.tray.state import TrayState

_POINTS = 18
_DOT_POINTS = 12
_RETINA = 2
_FIRST_LOOK_SECONDS = 3  # macOS places a new item a moment later
_LOOK_SECONDS_WHILE_HIDDEN = 10
_LOOK_SECONDS = 60


class WarmtrayMenuDelegate(Foundation.NSObject):  # type: ignore[misc]
    """PyObjC makes a selector of each method: `clicked_` is `clicked:`."""

    tray: MacTray

    def menuNeedsUpdate_(self, menu: Any) -> None:
        self.tray.fill_menu()

    def menuWillOpen_(self, menu: Any) -> None:
        self.tray.is_open = True

    def menuDidClose_(self, menu: Any) -> None:
        self.tray.is_open = False

    def clicked_(self, sender: Any) -> None:
        self.tray.clicked(sender.representedObject())


class _Icon(_darwin.Icon):  # type: ignore[misc]
    """pystray's application and status item, with the menu and the signals left to us."""

    def _update_menu(self) -> None:
        pass  # pystray would swap the whole menu, which closes an open one

    def _run(self) -> None:
        # pystray's own answers Ctrl+C by terminating on the spot.
        self._mark_ready()
        self._app.run()
        self._status_bar.removeStatusItem_(self._status_item)


class MacTray:
    """The backend for macOS. Create it on the main thread."""

    def __init__(self, post: Callable[[Action], None], problem_changed: Callable[[], None]) -> None:
        self.problem: str | None = None
        self.had_host = False
        self._post = post
        self._problem_changed = problem_changed
        self._activity: Any = None
        self.is_open = False
        self._state: TrayState | None = None
        self._menu: Menu = ()
        self._entries: dict[str, Any] = {}
        # No Dock icon. An item that is made before this can be left with no height.
        AppKit.NSApplication.sharedApplication().setActivationPolicy_(AppKit.NSApplicationActivationPolicyAccessory)
        self._icon = _Icon("warmtray")
        self._icon._status_item.setAutosaveName_("warmtray")  # it stays where the user drags it
        self._button = self._icon._status_item.button()
        self._button.setImagePosition_(AppKit.NSImageLeft)
        self._button.setFont_(AppKit.NSFont.monospacedDigitSystemFontOfSize_weight_(0, AppKit.NSFontWeightRegular))
        self._delegate = WarmtrayMenuDelegate.alloc().init()
        self._delegate.tray = self
        self._native = _new_menu()
        self._native.setDelegate_(self._delegate)
        self._icon._status_item.setMenu_(self._native)

    def run(self) -> None:
        # Python's own handlers wait for bytecode to run, and in AppKit's loop none does.
        for number in signal.Signals:
            if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) is not signal.SIG_IGN:
                MachSignals.signal(number, lambda *_: self._post(Quit()))
        AppHelper.callLater(_FIRST_LOOK_SECONDS, self._look_for_the_item)
        self._icon.run(setup=lambda icon: None)  # the default set-up calls AppKit from another thread

    def show(self, state: TrayState) -> None:
        AppHelper.callAfter(self._present, state)

    def stop(self) -> None:
        AppHelper.callAfter(self._native.cancelTracking)
        AppHelper.callAfter(self._icon.stop)

    def fill_menu(self) -> None:
        """Rows are added and removed only here, just before the menu opens."""
        if self._state and not self.is_open:
            self._menu = self._state.menu()
            self._entries = {}
            self._native.removeAllItems()
            self._fill(self._native, self._menu)

    def clicked(self, key: str) -> None:
        for item in walk(self._menu):
            if item.key == key and item.action:
                self._post(item.action)

    def _present(self, state: TrayState) -> None:
        before = self._state
        self._state = state
        self._keep_timers_exact(is_counting=bool(state.view and any(row.counting for row in state.view.rows)))
        if not before or state.icon != before.icon:
            self._button.setImage_(_image(draw(state.icon, _POINTS * _RETINA)))
        if not before or _title(state) != _title(before):
            self._button.setTitle_(_title(state))
        if not before or state.tooltip != before.tooltip:
            self._button.setToolTip_(state.tooltip)
        if self.is_open:
            shown = self._menu
            self._menu = keep_layout(shown, state.menu())
            for item in changed_items(shown, self._menu):
                _dress(self._entries[item.key], item)

    def _keep_timers_exact(self, *, is_counting: bool) -> None:
        """App Nap delays the timers of an app with no window by seconds. This option still lets the Mac sleep."""
        if is_counting and self._activity is None:
            self._activity = Foundation.NSProcessInfo.processInfo().beginActivityWithOptions_reason_(
                Foundation.NSActivityUserInitiatedAllowingIdleSystemSleep, "Counting down"
            )
        elif not is_counting and self._activity is not None:
            Foundation.NSProcessInfo.processInfo().endActivity_(self._activity)
            self._activity = None

    def _look_for_the_item(self) -> None:
        before = (self.problem, self.had_host)
        self.problem = why_hidden(self._button.window(), AppKit.NSScreen.screens())
        self.had_host = self.had_host or not self.problem
        if (self.problem, self.had_host) != before:
            self._problem_changed()
        AppHelper.callLater(_LOOK_SECONDS_WHILE_HIDDEN if self.problem else _LOOK_SECONDS, self._look_for_the_item)

    def _fill(self, native: Any, menu: Menu) -> Any:
        for item in menu:
            if not item.label:
                native.addItem_(AppKit.NSMenuItem.separatorItem())
                continue
            action = None if item.children else "clicked:"
            entry = AppKit.NSMenuItem.alloc().initWithTitle_action_keyEquivalent_(item.label, action, "")
            if item.children:
                entry.setSubmenu_(self._fill(_new_menu(), item.children))
            else:
                entry.setTarget_(self._delegate)
            entry.setRepresentedObject_(item.key)
            _dress(entry, item)
            native.addItem_(entry)
            self._entries[item.key] = entry
        return native


def _title(state: TrayState) -> str:
    """Only the seconds, while the icon has none. The icon says the rest, and a wide item ends up under the notch."""
    adds_seconds = ":" in state.label and state.icon.shape is not IconKind.SECONDS
    return f" {state.label}" if adds_seconds else ""


def _image(picture: Image.Image) -> Any:
    png = as_png(picture)
    data = Foundation.NSData.dataWithBytes_length_(png, len(png))
    image = AppKit.NSImage.alloc().initWithData_(data)
    image.setSize_((picture.width / _RETINA, picture.height / _RETINA))
    image.setTemplate_(False)  # a template would lose the colour
    return image


def _new_menu() -> Any:
    menu = AppKit.NSMenu.alloc().initWithTitle_("warmtray")
    menu.setAutoenablesItems_(False)
    return menu


def _dress(entry: Any, item: Item) -> None:
    entry.setTitle_(item.label)
    entry.setState_(AppKit.NSControlStateValueOn if item.checked else AppKit.NSControlStateValueOff)
    entry.setEnabled_(item.enabled)
    if item.dot:
        entry.setImage_(_image(draw_dot(item.dot, _DOT_POINTS * _RETINA)))
