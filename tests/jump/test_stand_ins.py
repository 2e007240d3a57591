"""Hosts that do not run here. The process trees and ptys are real; the hosts' own programs are stand-ins."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support.tools import ROOT, linux_only, require, script, until
from tray_app.jump.go import Arrival
from tray_app.jump.seat import DESKTOP_VARIABLES, HOST_VARIABLES, find_seat, tty_of

pytestmark = linux_only
REACHED = Arrival(reached=True)
RECORDER = """
import json, os, sys
with open(os.path.expanduser("~/calls"), "a") as calls:
    print(json.dumps([os.path.basename(sys.argv[0]), *sys.argv[1:]]), file=calls)
"""
HYPRCTL = """
assert os.environ["HYPRLAND_INSTANCE_SIGNATURE"] == "ours"
active = os.path.expanduser("~/active")
if sys.argv[1:] == ["-j", "clients"]:
    print(json.dumps([
        {{"address": "0xa1", "mapped": True, "pid": 1, "title": "* fix login", "class": "foot"}},
        {{"address": "0xb2", "mapped": True, "pid": {pid}, "title": "* fix login", "class": "foot"}},
        {{"address": "0xc3", "mapped": False, "pid": {pid}, "title": "", "class": ""}},
    ]))
elif sys.argv[1:] == ["-j", "activewindow"]:
    print(json.dumps({{"address": "0xb2"}} if os.path.exists(active) else {{}}))
elif sys.argv[1:] == ["dispatch", {dispatcher!r}]:
    open(active, "w").close()
    print("ok")
else:
    print("Invalid dispatcher")
"""


@pytest.fixture
def stand_in(home, monkeypatch):
    """Puts a program on the PATH that records its arguments, and then runs `body`."""
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return lambda name, body="": script(home / "bin" / name, RECORDER + body)


@pytest.fixture
def session_in(screens, home, spawn):
    """Runs a session on a pty under a program at this path, and returns both."""

    def start(path, **variables):
        require("script")
        program = home / path
        program.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shutil.which("script"), program)
        session = screens.Session(home, "session")
        command = ("--quiet", "--command", f"exec {shlex.join(session.command)}", os.devnull)
        host = spawn(program, *command, stdin=subprocess.PIPE, env={**os.environ, **variables})
        started.append(session.pid)
        return session, host

    started = []
    yield start
    for pid in started:
        psutil.Process(pid).terminate()


def calls(home):
    return [json.loads(line) for line in (home / "calls").read_text().splitlines()]


def tty(session):
    return os.readlink(f"/proc/{session.pid}/fd/0")


@pytest.mark.parametrize("dispatcher", ["focuswindow address:0xb2", 'hl.dsp.focus({ window = "address:0xb2" })'])
def test_hyprland_is_asked_in_the_language_of_its_config(stand_in, session_in, dispatcher):
    session, foot = session_in("foot", HYPRLAND_INSTANCE_SIGNATURE="ours")
    stand_in("hyprctl", HYPRCTL.format(pid=foot.pid, dispatcher=dispatcher))
    assert session.go() == REACHED


def test_a_desktop_that_refuses_is_not_called_a_success(stand_in, session_in):
    session, foot = session_in("foot", HYPRLAND_INSTANCE_SIGNATURE="ours")
    stand_in("hyprctl", HYPRCTL.format(pid=foot.pid, dispatcher="none"))
    assert session.go() == Arrival(False, "It is in foot, whose window the desktop would not raise.")


def test_another_wayland_desktop_is_named_as_the_obstacle(session_in):
    session, _ = session_in("foot", WAYLAND_DISPLAY="pretended")
    assert session.go().whereabouts.endswith("windows can be raised only on sway, Hyprland and KDE.")


@pytest.mark.parametrize(
    ("path", "app"),
    [
        ("iTerm.app/Contents/MacOS/iTerm2", "com.googlecode.iterm2"),
        ("Application Support/iTerm2/iTermServer-3.5.4", "com.googlecode.iterm2"),
        ("Terminal.app/Contents/MacOS/Terminal", "com.apple.Terminal"),
    ],
)
def test_a_mac_terminal_gets_the_tty_as_an_argument(stand_in, session_in, home, path, app):
    session, _ = session_in(path)
    stand_in("osascript", "print('raised')")
    assert session.go() == REACHED
    [(_, option, source, argument)] = calls(home)
    assert (option, argument) == ("-e", tty(session))
    assert f'tell application id "{app}"' in source
    assert argument not in source


@pytest.mark.parametrize("osascript", ["sys.exit(1)", "print()"], ids=["no consent", "no such tab"])
def test_a_mac_terminal_that_cannot_be_scripted_is_still_activated(stand_in, session_in, home, osascript):
    session, _ = session_in("Terminal.app/Contents/MacOS/Terminal")
    stand_in("osascript", osascript)
    stand_in("open")
    arrival = session.go()
    assert not arrival.reached
    assert "Automation" in arrival.whereabouts
    assert calls(home)[-1] == ["open", "-a", f"{home}/Terminal.app"]


@pytest.mark.parametrize(
    ("inside", "name"),
    [("Frameworks/Code Helper.app/Contents/MacOS/Code Helper", "VS Code"), ("MacOS/alacritty", "alacritty")],
)
def test_any_other_mac_host_has_its_outermost_app_activated(stand_in, session_in, home, inside, name):
    session, _ = session_in(f"My $App.app/Contents/{inside}")
    stand_in("open")
    assert session.go() == Arrival(False, f"It is in {name}, where its tab may be behind another.")
    assert calls(home) == [["open", "-a", f"{home}/My $App.app"]]


def test_ps_names_the_same_tty_as_linux_does(session_in, monkeypatch):
    require("ps")
    session, _ = session_in("foot")
    assert tty_of(session.pid) == tty(session)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        assert tty_of(session.pid) == tty(session)


def test_wezterm_is_asked_for_the_pane_on_its_own_socket(x11, stand_in, home):
    stand_in("wezterm", "open(os.environ['WEZTERM_UNIX_SOCKET'], 'w').close()")
    shutil.copy(shutil.which("xterm"), home / "bin" / "wezterm-gui")
    variables = {"WEZTERM_PANE": "7", "WEZTERM_UNIX_SOCKET": str(home / "socket")}
    session = x11.open_session(home / "bin" / "wezterm-gui", "-e", env=variables)
    x11.cover()
    until(lambda: session.go() == REACHED)  # on a busy machine the mark can come too late
    assert x11.typing_reaches() is session
    assert calls(home)[0] == ["wezterm", "cli", "--no-auto-start", "activate-pane", "--pane-id=7"]
    assert (home / "socket").exists()


def test_only_the_listed_variables_are_taken_from_a_session(session_in):
    session, _ = session_in("foot", ANTHROPIC_API_KEY="made-up", WINDOWID="5", SWAYSOCK="/none")
    assert find_seat(session.pid, is_host=lambda name: False).variables == {"WINDOWID": "5", "SWAYSOCK": "/none"}


def test_the_manual_names_each_variable_that_is_read():
    manual = (ROOT / "docs" / "privacy.md").read_text(encoding="utf-8")
    assert [name for name in DESKTOP_VARIABLES + HOST_VARIABLES if f"`{name}`" not in manual] == []
