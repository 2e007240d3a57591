"""Finds and raises the window that hosts a session on Windows."""

import sys
from functools import cache

from tray_app.jump.adapters import Window
from tray_app.jump.calls import wait_for
from tray_app.jump.seat import Seat, name_of

assert sys.platform == "win32"

from tray_app.jump.desktops import win32_api as api  # noqa: E402

GA_ROOTOWNER = 3
SW_RESTORE = 9


def windows_of(seat: Seat) -> list[Window]:
    console = _console_window(seat.process.pid)
    handles = [console] if console else _host_windows(seat)
    return [Window(id=str(handle), title=api.window_title(handle)) for handle in handles]


def raise_window(window: Window) -> bool:
    handle = int(window.id)
    if api.user32.IsIconic(handle):
        api.user32.ShowWindowAsync(handle, SW_RESTORE)
    api.user32.SetForegroundWindow(handle)
    return wait_for(lambda: bool(api.user32.GetForegroundWindow() == handle) and not api.user32.IsIconic(handle))


@cache  # it is asked for again while the title is marked, when leaving the console would strand the mark
def _console_window(pid: int) -> int | None:
    """The classic console's own window, or the Windows Terminal window that owns a hidden one."""
    with api.attached_console(pid):
        console = api.kernel32.GetConsoleWindow()
    if not console:
        return None
    owner: int = api.user32.GetAncestor(console, GA_ROOTOWNER)
    return owner if _is_main_window(owner) else None


def _host_windows(seat: Seat) -> list[int]:
    if name_of(seat.host) == "explorer":  # it starts programs, but its windows are folders
        return []
    pids = seat.host_pids()
    return [window for window in api.top_level_windows() if api.window_pid(window) in pids and _is_main_window(window)]


def _is_main_window(window: int) -> bool:
    if not api.user32.IsWindowVisible(window) or api.window_class(window) == "PseudoConsoleWindow":
        return False
    return bool(api.user32.GetAncestor(window, GA_ROOTOWNER) == window)
