"""The Windows tray: pystray's window and message loop, with a menu that can change while it is open.

pystray destroys the menu on every update, which freezes an open one and loses its click.
"""

import ctypes
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import wintypes
from functools import cache

from PIL import Image
from pystray import _win32
from pystray._util import win32

from tray_app.notify.notifier import ChannelError
from tray_app.present.actions import Action, Quit
from tray_app.present.widths import cut_utf16
from tray_app.tray.icon import Dot, as_png, draw, draw_dot
from tray_app.tray.items import Item, Menu, changed_items, keep_layout, walk
from tray_app.tray.state import BLANK, TrayState

assert sys.platform == "win32"

_WM_STATE = win32.WM_USER + 40
_NIN_BALLOONUSERCLICK = win32.WM_USER + 5
_MIIM_BITMAP = 0x80
_WM_CLOSE = 0x10
_WM_QUERYENDSESSION = 0x11
_WM_ENDSESSION = 0x16
_WM_TIMER = 0x113
_NIF_REALTIME = 0x40
_NIIF_NOSOUND = 0x10
_USUAL_DPI = 96
_RETRY_TIMER = 1
_RETRY_MILLISECONDS = 3000
_MOST_TOOLTIP_UNITS = 127
_SM_CXSMICON = 49
_BITS_PER_PIXEL = 32
_IMAGE_BITMAP = 0
_LR_COPYDELETEORG = 0x8
_LR_CREATEDIBSECTION = 0x2000
_BY_NUMBER = False
_BY_POSITION = True
_DPI_PER_MONITOR_V2 = -4
_ICON_FORMAT_VERSION = 0x30000
_MENU_WINDOW_CLASS = "#32768"

_user32 = ctypes.WinDLL("user32")
_user32.SetMenuItemInfoW.argtypes = wintypes.HMENU, wintypes.UINT, wintypes.BOOL, wintypes.LPVOID
_user32.FindWindowExW.argtypes = wintypes.HWND, wintypes.HWND, wintypes.LPCWSTR, wintypes.LPCWSTR
_user32.FindWindowExW.restype = wintypes.HWND
_user32.GetDpiForWindow.argtypes = (wintypes.HWND,)
_user32.InvalidateRect.argtypes = wintypes.HWND, wintypes.LPVOID, wintypes.BOOL
_user32.SetTimer.argtypes = wintypes.HWND, ctypes.c_size_t, wintypes.UINT, wintypes.LPVOID
_user32.KillTimer.argtypes = wintypes.HWND, ctypes.c_size_t
_user32.CreateIconFromResourceEx.restype = wintypes.HICON
_user32.CopyImage.argtypes = wintypes.HANDLE, wintypes.UINT, ctypes.c_int, ctypes.c_int, wintypes.UINT
_user32.CopyImage.restype = wintypes.HANDLE
_gdi32 = ctypes.WinDLL("gdi32")
_gdi32.CreateBitmap.restype = wintypes.HBITMAP
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)


class _Icon(_win32.Icon):  # type: ignore[misc]
    """pystray's icon and message loop. Its methods run on that loop's thread, except for `wake` and the balloons."""

    _icon_handle: int | None
    _visible: bool

    def __init__(self, post: Callable[[Action], None], visibility_changed: Callable[[], None]) -> None:
        super().__init__("warmtray")
        self._post = post
        self._visibility_changed = visibility_changed
        self.is_refused = False
        self.appeared = threading.Event()
        self.balloon_click: Action | None = None
        self.latest = BLANK
        self._shown = BLANK
        self._open: Menu | None = None
        self._popup: int | None = None
        self._menu_handle = None  # pystray looks at it as it exits
        self._message_handlers |= {
            _WM_STATE: self._on_state,
            _WM_TIMER: self._on_retry,
            _WM_CLOSE: self._on_close,
            _WM_QUERYENDSESSION: lambda wparam, lparam: True,  # pystray's answer, 0, objects to a log-off
            _WM_ENDSESSION: self._on_end_session,
        }

    def wake(self) -> None:
        if self._hwnd:
            win32.PostMessage(self._hwnd, _WM_STATE, 0, 0)

    def _mainloop(self) -> None:
        with suppress(OSError):  # WM_CLOSE also closes the menu's own window, which pystray then fails to destroy
            super()._mainloop()

    def _update_menu(self) -> None:
        pass  # it is built as it opens

    def _assert_icon_handle(self) -> None:
        """From memory and at the size that the screen uses; pystray goes through a file and lets the shell scale it."""
        if not self._icon_handle:
            self._icon_handle = _icon_handle(draw(self._shown.icon, _small_icon_size()))

    def _notify(self, message: str, title: str) -> None:
        """Sounds are ours to play, and a balloon that had to queue could be untrue by the time it was shown."""
        flags = win32.NIF_INFO | _NIF_REALTIME
        self._message(win32.NIM_MODIFY, flags, szInfo=message, szInfoTitle=title, dwInfoFlags=_NIIF_NOSOUND)

    def _message(self, code: int, flags: int, **fields: object) -> None:
        """pystray ignores the answer, and a busy taskbar drops calls, above all at login."""
        size = ctypes.sizeof(win32.NOTIFYICONDATAW)
        data = win32.NOTIFYICONDATAW(cbSize=size, hWnd=self._hwnd, uFlags=flags, **fields)
        # An icon that is there already cannot be added.
        codes = (code, win32.NIM_MODIFY) if code == win32.NIM_ADD else (code,)
        if any(win32.Shell_NotifyIcon(one, data) for one in codes):
            if code == win32.NIM_ADD:
                self.appeared.set()
                self._set_visible(is_visible=True)
        elif flags & (win32.NIF_ICON | win32.NIF_TIP):
            self._set_visible(is_visible=False)
            _user32.SetTimer(self._hwnd, _RETRY_TIMER, _RETRY_MILLISECONDS, None)
        elif fields.get("szInfo"):
            raise ChannelError("the taskbar does not answer")

    def _set_visible(self, *, is_visible: bool) -> None:
        self._visible = is_visible
        self.is_refused = not is_visible
        self._visibility_changed()

    def _on_close(self, wparam: int, lparam: int) -> None:
        self._post(Quit())

    def _on_end_session(self, is_ending: int, lparam: int) -> None:
        if is_ending:
            self._post(Quit())

    def _on_taskbarcreated(self, wparam: int, lparam: int) -> None:
        """Windows also sends this when the scale changes."""
        self._release_icon()
        self._show()

    def _on_retry(self, wparam: int, lparam: int) -> None:
        _user32.KillTimer(self._hwnd, _RETRY_TIMER)
        self.wake()

    def _on_stop(self, wparam: int, lparam: int) -> None:
        _user32.EndMenu()
        super()._on_stop(wparam, lparam)

    def _on_display_change(self, wparam: int, lparam: int) -> None:
        self._update_icon()

    def _on_state(self, wparam: int, lparam: int) -> None:
        before = self._shown
        self._shown = self.latest
        # The tooltip's own escape for & is three of them.
        self.title = cut_utf16(self._shown.tooltip.replace("&", "&&&"), _MOST_TOOLTIP_UNITS)
        if not self._visible:
            self._show()
        if self._shown.icon != before.icon:
            self._update_icon()
        if self._open is not None:
            self._update_open_menu(self._open)

    def _update_open_menu(self, shown: Menu) -> None:
        self._open = keep_layout(shown, self._shown.menu())
        numbers = _numbers(self._open)
        for item in changed_items(shown, self._open):
            info = _describe(item, numbers[item.key])
            _user32.SetMenuItemInfoW(self._popup, numbers[item.key], _BY_NUMBER, ctypes.byref(info))
        # An open menu does not redraw itself.
        window = None
        while window := _user32.FindWindowExW(None, window, _MENU_WINDOW_CLASS, None):
            _user32.InvalidateRect(window, None, False)

    def _on_notify(self, wparam: int, lparam: int) -> None:
        if lparam == _NIN_BALLOONUSERCLICK and self.balloon_click:
            self._post(self.balloon_click)
        if lparam not in (win32.WM_LBUTTONUP, win32.WM_RBUTTONUP) or self._open is not None:
            return
        self._open = self._shown.menu()
        self._popup = _build(self._open, _numbers(self._open))
        point = wintypes.POINT()
        try:
            win32.GetCursorPos(ctypes.byref(point))
            win32.SetForegroundWindow(self._hwnd)  # or a click elsewhere would not close the menu
            flags = win32.TPM_RIGHTALIGN | win32.TPM_BOTTOMALIGN | win32.TPM_RETURNCMD
            chosen = win32.TrackPopupMenuEx(self._popup, flags, point.x, point.y, self._menu_hwnd, None)
            for number, item in enumerate(walk(self._open), 1):
                if number == chosen and item.action:
                    self._post(item.action)
        finally:
            win32.DestroyMenu(self._popup)
            self._open = None
            self._popup = None


class WindowsTray:
    """The backend for Windows."""

    def __init__(self, post: Callable[[Action], None], problem_changed: Callable[[], None]) -> None:
        with suppress(AttributeError):  # before Windows 10 1703
            _user32.SetProcessDpiAwarenessContext(ctypes.c_void_p(_DPI_PER_MONITOR_V2))
        self.icon = _Icon(post, problem_changed)
        self._post = post
        self._stopping = False
        self._console_handler = _ConsoleHandler(self._on_console_event)

    @property
    def problem(self) -> str | None:
        return "No tray: the taskbar does not take the icon. Is Explorer running?" if self.icon.is_refused else None

    @property
    def had_host(self) -> bool:
        return self.icon.appeared.is_set()

    def run(self) -> None:
        # Python's own handlers wait for bytecode to run, and in an idle message loop none does.
        ctypes.windll.kernel32.SetConsoleCtrlHandler(self._console_handler, True)
        try:
            self.icon.run(setup=lambda icon: icon.stop() if self._stopping else icon.wake())
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(self._console_handler, False)

    def show(self, state: TrayState) -> None:
        self.icon.latest = state
        self.icon.wake()

    def stop(self) -> None:
        self._stopping = True
        self.icon.stop()

    def _on_console_event(self, event: int) -> bool:
        self._post(Quit())
        return True


def _small_icon_size() -> int:
    """At the taskbar's present scale. GetSystemMetrics keeps to the scale that was set at login."""
    taskbar = _user32.FindWindowExW(None, None, "Shell_TrayWnd", None)
    size: int = _user32.GetSystemMetricsForDpi(_SM_CXSMICON, _user32.GetDpiForWindow(taskbar) or _USUAL_DPI)
    return size


def _icon_handle(picture: Image.Image) -> int:
    data = as_png(picture)
    is_icon = True  # and not a cursor
    handle: int = _user32.CreateIconFromResourceEx(data, len(data), is_icon, _ICON_FORMAT_VERSION, *picture.size, 0)
    return handle


@cache
def _dot_bitmap(dot: Dot, size: int) -> int:
    """A menu does not own its bitmaps, so each is made once and kept."""
    pixels = draw_dot(dot, size).convert("RGBa").tobytes("raw", "BGRa")  # with the alpha multiplied in
    plain = _gdi32.CreateBitmap(size, size, 1, _BITS_PER_PIXEL, pixels)
    # A menu heeds the alpha only of a device-independent bitmap.
    handle: int = _user32.CopyImage(plain, _IMAGE_BITMAP, 0, 0, _LR_CREATEDIBSECTION | _LR_COPYDELETEORG)
    return handle


def _numbers(menu: Menu) -> dict[str, int]:
    """Windows knows each row by a number, and reports 0 if none was chosen."""
    return {item.key: number for number, item in enumerate(walk(menu), 1)}


def _build(menu: Menu, numbers: dict[str, int]) -> int:
    handle: int = win32.CreatePopupMenu()
    for position, item in enumerate(menu):
        info = _describe(item, numbers[item.key])
        if item.children:
            info.fMask |= win32.MIIM_SUBMENU
            info.hSubMenu = _build(item.children, numbers)
        win32.InsertMenuItem(handle, position, _BY_POSITION, ctypes.byref(info))
    return handle


def _describe(item: Item, number: int) -> ctypes.Structure:
    size = ctypes.sizeof(win32.MENUITEMINFO)
    info: ctypes.Structure = win32.MENUITEMINFO(cbSize=size, fMask=win32.MIIM_FTYPE, fType=win32.MFT_SEPARATOR)
    if item.label:
        info.fMask = win32.MIIM_ID | win32.MIIM_STRING | win32.MIIM_STATE
        info.wID = number
        info.dwTypeData = item.label.replace("&", "&&")
        if item.dot:
            info.fMask |= _MIIM_BITMAP
            info.hbmpItem = _dot_bitmap(item.dot, _small_icon_size())
        if item.checked:
            info.fState |= win32.MFS_CHECKED
        if not item.enabled:
            info.fState |= win32.MFS_DISABLED
    return info
