"""Jumps to real console windows, proved by typing."""

import ctypes
import subprocess
import sys
import time

import pytest

from tests.support.tools import until
from tray_app.jump.go import Arrival, go_to

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
VK_RETURN = 0x0D
KEY_UP = 2
SW_MINIMIZE = 6
SESSION = """
import ctypes, os, pathlib, sys
ctypes.windll.kernel32.SetConsoleTitleW("fix login")
pathlib.Path(sys.argv[1] + ".pid").write_text(str(os.getpid()))
open("CONIN$").readline()
pathlib.Path(sys.argv[1] + ".typed").touch()
"""


def open_console(spawn, home, name):
    """Returns the session's process id and its window."""
    user32 = ctypes.windll.user32
    before = user32.GetForegroundWindow()
    spawn(sys.executable, "-c", SESSION, home / name, creationflags=subprocess.CREATE_NEW_CONSOLE)
    pid_file = home / f"{name}.pid"
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    until(lambda: user32.GetForegroundWindow() not in (before, 0))
    return pid, user32.GetForegroundWindow()


@pytest.mark.parametrize("minimised", [False, True])
def test_of_two_consoles_with_one_title_the_sessions_gets_the_keyboard(spawn, home, minimised):
    from tray_app.jump.desktops.win32_api import window_title

    user32 = ctypes.windll.user32
    pid, window = open_console(spawn, home, "wanted")
    open_console(spawn, home, "other")
    if minimised:
        user32.ShowWindow(window, SW_MINIMIZE)
    started_at = time.monotonic()
    assert go_to(pid, "fix login") == Arrival(reached=True)
    print(f"jump: {time.monotonic() - started_at:.2f} s")
    until(lambda: window_title(window) == "fix login")
    user32.keybd_event(VK_RETURN, 0, 0, 0)
    user32.keybd_event(VK_RETURN, 0, KEY_UP, 0)
    until((home / "wanted.typed").exists)
    assert not (home / "other.typed").exists()
