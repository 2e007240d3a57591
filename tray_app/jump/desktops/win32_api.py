"""The Windows functions that a jump calls, with their types."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import wintypes

assert sys.platform == "win32"

MAX_TEXT = 1024
_WM_CLOSE = 0x10
WindowVisitor = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)

kernel32 = ctypes.WinDLL("kernel32")
kernel32.GetConsoleWindow.restype = wintypes.HWND

user32 = ctypes.WinDLL("user32")
user32.EnumWindows.argtypes = (WindowVisitor, wintypes.LPARAM)
user32.GetAncestor.argtypes = (wintypes.HWND, wintypes.UINT)
user32.GetAncestor.restype = wintypes.HWND
user32.GetClassNameW.argtypes = (wintypes.HWND, wintypes.LPWSTR, ctypes.c_int)
user32.GetForegroundWindow.restype = wintypes.HWND
user32.GetWindowTextW.argtypes = (wintypes.HWND, wintypes.LPWSTR, ctypes.c_int)
user32.GetWindowThreadProcessId.argtypes = (wintypes.HWND, wintypes.LPDWORD)
user32.IsIconic.argtypes = (wintypes.HWND,)
user32.IsWindowVisible.argtypes = (wintypes.HWND,)
user32.PostMessageW.argtypes = (wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM)
user32.SetForegroundWindow.argtypes = (wintypes.HWND,)
user32.ShowWindowAsync.argtypes = (wintypes.HWND, ctypes.c_int)


@contextmanager
def attached_console(pid: int) -> Iterator[bool]:
    """Leaves this process's console for that of `pid`, and says whether it has one."""
    kernel32.FreeConsole()
    try:
        yield bool(kernel32.AttachConsole(pid))
    finally:
        kernel32.FreeConsole()


def console_title() -> str:
    text = ctypes.create_unicode_buffer(MAX_TEXT)
    kernel32.GetConsoleTitleW(text, MAX_TEXT)
    return text.value


def window_title(window: int) -> str:
    text = ctypes.create_unicode_buffer(MAX_TEXT)
    user32.GetWindowTextW(window, text, MAX_TEXT)
    return text.value


def window_class(window: int) -> str:
    text = ctypes.create_unicode_buffer(MAX_TEXT)
    user32.GetClassNameW(window, text, MAX_TEXT)
    return text.value


def window_pid(window: int) -> int:
    pid = wintypes.DWORD()
    user32.GetWindowThreadProcessId(window, ctypes.byref(pid))
    return pid.value


def top_level_windows() -> list[int]:
    windows = []

    def visit(window: int, _unused: int) -> bool:
        windows.append(window)
        return True

    user32.EnumWindows(WindowVisitor(visit), 0)
    return windows


def close_windows_of(pid: int, *, class_prefix: str) -> bool:
    """Asks them to close, and returns whether there were any."""
    of_process = [window for window in top_level_windows() if window_pid(window) == pid]
    windows = [window for window in of_process if window_class(window).startswith(class_prefix)]
    for window in windows:
        user32.PostMessageW(window, _WM_CLOSE, 0, 0)
    return bool(windows)
