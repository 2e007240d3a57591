"""The real tray on Windows and macOS."""

import ctypes
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import ImageGrab

from tests.support.tools import UNDER_WINE, run, status, until, warmtray
from tray_app.storage.tray_lock import running_tray_pid

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
WM_TRAY, WM_LBUTTONUP, WM_RBUTTONUP, WM_KEYDOWN = 0x40B, 0x202, 0x205, 0x100
VK_RETURN, VK_DOWN = 0x0D, 0x28


@pytest.mark.skipif(sys.platform not in ("win32", "darwin"), reason="needs Windows or macOS")
def test_the_tray_runs_and_delivers_a_reminder(claude, spawn, screenshots):
    claude.config(sound=False)
    claude.expiring(590)
    tray = spawn(sys.executable, "-m", "tray_app", stderr=subprocess.PIPE)
    until(lambda: Path(claude.paths.state("sent-alerts.json")).exists(), 60)
    until(lambda: Path(claude.paths.state("today.json")).exists(), 60)  # the audit comes seconds after the reminder
    ImageGrab.grab().save(screenshots / "native-reminder.png")
    assert tray.poll() is None and running_tray_pid(claude.paths)
    log = Path(claude.paths.log("warmtray.log"))
    faults = log.read_text(encoding="utf-8").splitlines() if log.exists() else []
    if UNDER_WINE:  # which has no toasts
        assert faults and all("showing a balloon instead" in fault for fault in faults)
    else:
        assert not faults


@windows_only
def test_doctor_hears_of_the_icon_and_uninstall_lets_the_tray_quit_and_clears_the_registry(claude, spawn):
    import winreg

    def name_on_toasts():
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Software\Classes\AppUserModelId\app.warmtray") as key:
            return winreg.QueryValueEx(key, "DisplayName")[0]

    tray = spawn(sys.executable, "-m", "tray_app")
    until(lambda: "Icon:          on screen" in warmtray("doctor", code=None).stdout, 90)
    assert name_on_toasts() == "warmtray"
    warmtray("uninstall", "--yes")
    assert tray.wait(10) == 0
    with pytest.raises(FileNotFoundError):
        name_on_toasts()


def tray_windows():
    found, name = [], ctypes.create_unicode_buffer(100)

    @ctypes.WINFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p)
    def visit(window, _):
        ctypes.windll.user32.GetClassNameW(ctypes.c_void_p(window), name, len(name))
        found.extend([ctypes.c_void_p(window)] * name.value.startswith("warmtray"))
        return True

    ctypes.windll.user32.EnumWindows(visit, None)
    return found


@windows_only
@pytest.mark.parametrize("button", [WM_LBUTTONUP, WM_RBUTTONUP])
def test_the_windows_menu_ticks_while_open_and_keeps_its_click(claude, spawn, screenshots, button):
    user32 = ctypes.windll.user32
    claude.timer("first", time.time() - 20, project="R&D")
    spawn(sys.executable, "-m", "tray_app")
    until(lambda: len(tray_windows()) == 2, 60)
    time.sleep(3)
    user32.SetCursorPos(500, 500)
    for window in tray_windows():
        user32.PostMessageW(window, WM_TRAY, 0, button)
    popup = until(lambda: user32.FindWindowW("#32768", None))
    time.sleep(1)
    before = ImageGrab.grab()
    claude.timer("sooner", time.time() - 100, project="newcomer")
    time.sleep(2)
    (after := ImageGrab.grab()).save(screenshots / "native-menu.png")
    area = (ctypes.c_long * 4)()
    user32.GetWindowRect(popup, area)
    assert before.crop(area).tobytes() != after.crop(area).tobytes()
    for key in (VK_DOWN, VK_DOWN, VK_RETURN):  # past the total, to the first project
        user32.PostMessageW(popup, WM_KEYDOWN, key, 0)
    assert until(lambda: [row["project"] for row in status() if row["muted"]]) == ["R&D"]


CTRL_C = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
kernel32.FreeConsole(), kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.AttachConsole(int(sys.argv[1])) and kernel32.GenerateConsoleCtrlEvent(0, 0)
"""


@windows_only
def test_ctrl_c_ends_a_tray_that_has_nothing_to_redraw(spawn):
    tray = spawn(sys.executable, "-m", "tray_app", creationflags=subprocess.CREATE_NEW_CONSOLE)
    until(lambda: len(tray_windows()) == 2, 60)
    time.sleep(3)
    run(sys.executable, "-c", CTRL_C, tray.pid)
    assert tray.wait(10) == 0


TAB = """
import ctypes, pathlib, time
ctypes.windll.kernel32.SetConsoleTitleW("my tab")
while True:
    ctypes.windll.kernel32.GetConsoleTitleW(title := ctypes.create_unicode_buffer(200), 200)
    with open("titles", "a", encoding="utf-8") as file:
        print(title.value, file=file)
    time.sleep(0.1)
"""


@windows_only
def test_a_tabs_title_is_set_and_restored(claude, spawn, home):
    tab = spawn(sys.executable, "-c", TAB, creationflags=subprocess.CREATE_NEW_CONSOLE)
    until((home / "titles").exists, 60)
    claude.timer("a", time.time(), host_pid=tab.pid)
    watch = spawn(sys.executable, "-m", "tray_app", "watch", "--quiet", "--display", "windows")

    def title():
        return (home / "titles").read_text(encoding="utf-8").splitlines()[-1]

    until(lambda: title().startswith("🟢 4:") and title().endswith(" myapp"), 60)
    watch.kill()
    until(lambda: title() == "my tab")
