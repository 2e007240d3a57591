"""Jumps on a real X server and window manager, proved by typing."""

import os
import shlex
import shutil
import signal
import sys

import psutil
import pytest

from tests.support.tools import require, script, until
from tray_app.jump.go import Arrival, go_to

REACHED = Arrival(reached=True)
# A host with any number of windows, which runs the command on a pty and keeps what is written to it.
HOST = """
import os, pty, sys
from Xlib import Xatom, display
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("sh", ["sh", sys.argv[1]])
server = display.Display()
for title in sys.argv[2:]:
    window = server.screen().root.create_window(0, 0, 300, 200, 0, 0)
    window.change_property(server.get_atom("_NET_WM_PID"), Xatom.CARDINAL, 32, [os.getpid()])
    window.change_property(server.get_atom("_NET_WM_NAME"), server.get_atom("UTF8_STRING"), 8, title.encode())
    window.map()
server.sync()
with open(os.path.expanduser("~/written"), "wb", buffering=0) as written:
    while True:
        written.write(os.read(terminal, 1000))
"""


def open_host(x11, name, *titles, **options):
    session = x11.session()
    x11.start(script(x11.home / "bin" / name, HOST), session.command[1], *titles, **options)
    until(lambda: x11.run("xprop", "-root", "_NET_CLIENT_LIST").count("0x") == len(titles))
    return session


def test_a_covered_xterm_gets_the_keyboard(x11):
    session = x11.open_session("xterm", "-e")
    other = x11.cover()
    assert x11.typing_reaches() is other
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_a_minimised_window_is_visited_on_its_own_workspace(x11):
    session = x11.open_session("xterm", "-e")
    window = x11.focused()
    x11.cover()
    x11.run("xdotool", "set_num_desktops", 2, "windowminimize", "--sync", window, "set_desktop_for_window", window, 1)
    until(lambda: x11.run("xdotool", "get_desktop_for_window", window) == "1")
    assert session.go() == REACHED
    assert x11.typing_reaches() is session
    assert x11.run("xdotool", "get_desktop") == "1"


def test_the_callers_own_display_is_not_used(x11, monkeypatch, home):
    session = x11.open_session("xterm", "-e")
    x11.cover()
    monkeypatch.setenv("DISPLAY", "not a display")
    monkeypatch.setenv("XAUTHORITY", str(home / "missing"))
    assert session.go() == REACHED
    assert os.environ["DISPLAY"] == "not a display"


def test_variables_left_over_from_other_hosts_are_ignored(x11, home):
    other = x11.cover()
    left_over = {"TMUX": f"{home}/gone,1,0", "SWAYSOCK": f"{home}/gone", "WAYLAND_DISPLAY": "gone"}
    session = x11.open_session("xterm", "-e", "env", f"WINDOWID={x11.focused()}", env=left_over)
    assert other.go() == REACHED
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_an_unknown_terminal_is_reached_once_its_title_proves_the_tab(x11, home):
    shutil.copy(shutil.which("xterm"), home / "newterm")
    session = x11.open_session(home / "newterm", "-e")
    window = x11.focused()
    until(lambda: x11.title_of(window) == "* fix login")
    x11.cover()
    until(lambda: session.go() == REACHED)  # on a busy machine the mark can come too late
    assert x11.typing_reaches() is session
    until(lambda: x11.title_of(window) == "* fix login")


def test_the_only_window_is_raised_but_its_tab_is_not_vouched_for(x11):
    session = open_host(x11, "tabterm", "* fix login")
    x11.cover()
    assert session.go() == Arrival(False, "It is in tabterm, where its tab may be behind another.")
    assert x11.title_of(x11.focused()) == "* fix login"


def test_neither_of_two_possible_windows_is_raised(x11):
    session = open_host(x11, "tabterm", "* fix login", "sh")
    other = x11.cover()
    assert session.go() == Arrival(False, "It is in tabterm, in one of several windows that cannot be told apart.")
    assert x11.typing_reaches() is other


def test_a_title_cannot_send_commands_to_the_terminal(x11, home):
    session = open_host(x11, "tabterm", "sh")
    go_to(session.pid, "a\x07\x1b[2J\x9b\0\ud800é")
    until(lambda: (home / "written").read_bytes().endswith("\x1b]2;a[2Jé\x07\x1b[23;2t".encode()))


@pytest.mark.parametrize(
    ("program", "name", "wanted", "other"),
    [
        ("code", "VS Code", "cart.py - shop - Visual Studio Code", "shop.py - shop-admin - Visual Studio Code"),
        ("cursor", "Cursor", "shop - Cursor", "blog - Cursor"),
        ("pycharm", "your IDE", "shop [~/shop] – cart.py", "blog – shop.py"),
    ],
)
def test_an_editor_raises_the_window_named_after_the_project(x11, program, name, wanted, other):
    folder = x11.home / "shop" / "src"
    folder.mkdir(parents=True)
    session = open_host(x11, program, wanted, other, cwd=folder)
    x11.cover()
    assert session.go() == Arrival(False, f"It is in {name}, where its tab may be behind another.")
    assert x11.title_of(x11.focused()) == wanted


def test_a_session_under_script_is_reached_in_the_terminal_around_it(x11):
    require("script")
    session = x11.session()
    x11.open("xterm", "-e", "script", "--quiet", "--command", shlex.join(session.command), os.devnull)
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_a_session_inside_an_editor_in_a_terminal_is_not_vouched_for(x11, home):
    session = x11.session()
    x11.open("xterm", "-e", script(home / "bin" / "nvim", HOST), session.command[1])
    window = x11.focused()
    x11.cover()
    assert session.go() == Arrival(False, "It is in nvim, in xterm, where its pane may be behind another.")
    assert x11.focused() == window


def test_the_terminal_that_started_a_windowless_host_is_not_raised(x11, home):
    session = x11.session()
    host = script(home / "bin" / "hiddenterm", HOST)
    x11.open("xterm", "-e", host, session.command[1])
    other = x11.cover()
    assert session.go() == Arrival(False, "It is in hiddenterm, which has no window that can be raised from here.")
    assert x11.typing_reaches() is other


def test_a_frozen_display_is_given_up_on(x11):
    session = x11.open_session("xterm", "-e")
    server = next(child for child in psutil.Process().children() if child.name() == "Xvfb")
    server.send_signal(signal.SIGSTOP)
    try:
        arrival = session.go()
    finally:
        server.send_signal(signal.SIGCONT)
    assert arrival == Arrival(False, f"It is process {session.pid}, whose terminal or desktop did not answer.")


def test_a_process_that_has_just_ended_is_no_error(spawn):
    ended = spawn(sys.executable, "-c", "")
    ended.wait()
    assert go_to(ended.pid, None) == Arrival(False, f"It is process {ended.pid}, whose terminal could not be found.")
