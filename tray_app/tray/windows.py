"""The Windows tray: pystray's window and message loop, with a menu that can change while it is open.

pystray destroys the menu on every update, which freezes an open one and loses its click.
"""

import ctypes
import io
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from ctypes import wintypes

from pystray import _win32
from pystray._util import win32

from tray_app.notify.notifier import ChannelError, Notifier
from tray_app.present.actions import Action, Command
from tray_app.present.messages import Button, Message
from tray_app.present.wording import cut_utf16
from tray_app.tray.icon import draw
from tray_app.tray.items import Item, Menu, keep_layout, walk
from tray_app.tray.state import BLANK, TrayState

assert sys.platform == "win32"

_WM_FRAME = win32.WM_USER + 40
_WM_TIMER = 0x113
_RETRY_TIMER, _RETRY_MILLISECONDS = 1, 3000
_SM_CXSMICON = 49
_DPI_PER_MONITOR_V2 = -4
_ICON_FORMAT_VERSION = 0x30000
_MENU_WINDOW_CLASS = "#32768"

_user32 = ctypes.WinDLL("user32")
_user32.SetMenuItemInfoW.argtypes = wintypes.HMENU, wintypes.UINT, wintypes.BOOL, wintypes.LPVOID
_user32.FindWindowExW.argtypes = wintypes.HWND, wintypes.HWND, wintypes.LPCWSTR, wintypes.LPCWSTR
_user32.FindWindowExW.restype = wintypes.HWND
_user32.InvalidateRect.argtypes = wintypes.HWND, wintypes.LPVOID, wintypes.BOOL
_user32.SetTimer.argtypes = wintypes.HWND, ctypes.c_size_t, wintypes.UINT, wintypes.LPVOID
_user32.KillTimer.argtypes = wintypes.HWND, ctypes.c_size_t
_user32.CreateIconFromResourceEx.restype = wintypes.HICON
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)


class _Icon(_win32.Icon):  # type: ignore[misc]
    _icon_handle: int | None
    _visible: bool

    def __init__(self, post: Callable[[Command], None]) -> None:
        super().__init__("warmtray")
        self._post = post
        self.appeared = threading.Event()
        self.latest = self._shown = BLANK
        self._open: Menu | None = None
        self._popup: int | None = None
        self._menu_handle = None  # pystray looks at it as it exits
        self._message_handlers |= {_WM_FRAME: self._on_frame, _WM_TIMER: self._on_retry}

    def wake(self) -> None:
        if self._hwnd:
            win32.PostMessage(self._hwnd, _WM_FRAME, 0, 0)

    def _update_menu(self) -> None:
        pass  # it is built as it opens

    def _assert_icon_handle(self) -> None:
        """From memory and at the size that the screen uses; pystray goes through a file and lets the shell scale it."""
        if not self._icon_handle:
            size, png = _user32.GetSystemMetrics(_SM_CXSMICON), io.BytesIO()
            draw(self._shown.face, size).save(png, "PNG")
            data = png.getvalue()
            self._icon_handle = _user32.CreateIconFromResourceEx(
                data, len(data), True, _ICON_FORMAT_VERSION, size, size, 0
            )

    def _message(self, code: int, flags: int, **fields: object) -> None:
        """pystray ignores the answer, and a busy taskbar drops calls, above all at login."""
        size = ctypes.sizeof(win32.NOTIFYICONDATAW)
        data = win32.NOTIFYICONDATAW(cbSize=size, hWnd=self._hwnd, uFlags=flags, **fields)
        # An icon that is there already cannot be added.
        codes = (code, win32.NIM_MODIFY) if code == win32.NIM_ADD else (code,)
        if any(win32.Shell_NotifyIcon(one, data) for one in codes):
            if code == win32.NIM_ADD:
                self._visible = True
                self.appeared.set()
        elif flags & (win32.NIF_ICON | win32.NIF_TIP):
            self._visible = False
            _user32.SetTimer(self._hwnd, _RETRY_TIMER, _RETRY_MILLISECONDS, None)
        elif fields.get("szInfo"):
            raise ChannelError("the taskbar does not answer")

    def _on_retry(self, wparam: int, lparam: int) -> None:
        _user32.KillTimer(self._hwnd, _RETRY_TIMER)
        self.wake()

    def _on_stop(self, wparam: int, lparam: int) -> None:
        _user32.EndMenu()
        super()._on_stop(wparam, lparam)

    def _on_display_change(self, wparam: int, lparam: int) -> None:
        self._update_icon()

    def _on_frame(self, wparam: int, lparam: int) -> None:
        before, self._shown = self._shown, self.latest
        # The tooltip's own escape for & is three of them.
        self.title = cut_utf16(self._shown.tooltip.replace("&", "&&&"), 127)
        if not self._visible:
            self._show()
        if self._shown.face != before.face:
            self._update_icon()
        if self._open is not None:
            old, self._open = self._open, keep_layout(self._open, self._shown.menu())
            for number, (was, item) in enumerate(zip(walk(old), walk(self._open), strict=True), 1):
                if was.appearance != item.appearance:
                    _user32.SetMenuItemInfoW(self._popup, number, False, ctypes.byref(_describe(item, number)))
            window = None
            while window := _user32.FindWindowExW(None, window, _MENU_WINDOW_CLASS, None):
                _user32.InvalidateRect(window, None, False)

    def _on_notify(self, wparam: int, lparam: int) -> None:
        if lparam not in (win32.WM_LBUTTONUP, win32.WM_RBUTTONUP) or self._open is not None:
            return
        self._open = self._shown.menu()
        self._popup = _build(self._open, {item.key: number for number, item in enumerate(walk(self._open), 1)})
        point = wintypes.POINT()
        try:
            win32.GetCursorPos(ctypes.byref(point))
            win32.SetForegroundWindow(self._hwnd)  # or a click elsewhere would not close the menu
            flags = win32.TPM_RIGHTALIGN | win32.TPM_BOTTOMALIGN | win32.TPM_RETURNCMD
            number = win32.TrackPopupMenuEx(self._popup, flags, point.x, point.y, self._menu_hwnd, None)
            if number > 0 and (command := list(walk(self._open))[number - 1].command):
                self._post(command)
        finally:
            win32.DestroyMenu(self._popup)
            self._open = self._popup = None


class WindowsTray:
    problem: str | None = None
    had_host = True

    def __init__(self, post: Callable[[Command], None], last_resort: Notifier) -> None:
        with suppress(AttributeError):  # before Windows 10 1703
            _user32.SetProcessDpiAwarenessContext(ctypes.c_void_p(_DPI_PER_MONITOR_V2))
        self._icon, self._post = _Icon(post), post
        self._stopping = False
        self._console_handler = _ConsoleHandler(self._on_console_event)
        self.notifier = _Balloons(self._icon, last_resort)

    def run(self) -> None:
        # Python's own handlers wait for bytecode to run, and in an idle message loop none does.
        ctypes.windll.kernel32.SetConsoleCtrlHandler(self._console_handler, True)
        try:
            self._icon.run(setup=lambda icon: icon.stop() if self._stopping else icon.wake())
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(self._console_handler, False)

    def show(self, frame: TrayState) -> None:
        self._icon.latest = frame
        self._icon.wake()

    def stop(self) -> None:
        self._stopping = True
        self._icon.stop()

    def _on_console_event(self, event: int) -> bool:
        self._post(Action.QUIT)
        return True


class _Balloons:
    """Notifications from the one icon. It shows one at a time."""

    available = True

    def __init__(self, icon: _Icon, last_resort: Notifier) -> None:
        self._icon, self._last_resort = icon, last_resort
        self._key = 0

    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None:
        # An alert can be due at launch, a moment before the icon is there.
        if not self._icon.appeared.wait(3):
            return self._last_resort.show(key, message, seconds, buttons)
        self._key = key
        self._icon.notify(cut_utf16(message.body, 255), cut_utf16(message.title, 63))
        return None

    def close(self, key: int) -> None:
        if key == self._key:
            self._icon.remove_notification()


def _build(menu: Menu, numbers: dict[str, int]) -> int:
    handle: int = win32.CreatePopupMenu()
    for position, item in enumerate(menu):
        info = _describe(item, numbers[item.key])
        if item.children:
            info.fMask |= win32.MIIM_SUBMENU
            info.hSubMenu = _build(item.children, numbers)
        win32.InsertMenuItem(handle, position, True, ctypes.byref(info))
    return handle


def _describe(item: Item, number: int) -> ctypes.Structure:
    size = ctypes.sizeof(win32.MENUITEMINFO)
    info: ctypes.Structure = win32.MENUITEMINFO(cbSize=size, fMask=win32.MIIM_FTYPE, fType=win32.MFT_SEPARATOR)
    if item.label:
        info.fMask, info.wID = win32.MIIM_ID | win32.MIIM_STRING | win32.MIIM_STATE, number
        info.dwTypeData = item.label.replace("&", "&&")
        info.fState = (win32.MFS_CHECKED if item.checked else 0) | (0 if item.enabled else win32.MFS_DISABLED)
    return info
