"""Jumps to tabs of real terminals, proved by typing.

On Debian they need xfce4-terminal, konsole, gnome-terminal, kitty, kwin-x11, plasma-workspace, libglib2.0-bin and
libgl1-mesa-dri, and zellij from elsewhere.
"""

import os
import shlex
import shutil

import psutil
import pytest

from tests.support.tools import require, until
from tray_app.jump.go import Arrival

pytestmark = pytest.mark.slow
REACHED = Arrival(reached=True)
ZELLIJ = shutil.which("zellij")  # it is often outside the folders that tests have on their PATH
GNOME_SERVER = "/usr/libexec/gnome-terminal-server"


def test_kwin_on_x11_gives_a_minimised_xterm_the_keyboard(screens, home, spawn):
    kwin = screens.X11Screen(home, spawn, manager=("kwin_x11",))
    session = kwin.open_session("xterm", "-e")
    kwin.run("xdotool", "windowminimize", "--sync", kwin.focused())
    kwin.cover()
    assert session.go() == REACHED
    assert kwin.typing_reaches() is session


def test_the_script_for_kde_wayland_raises_a_window_in_the_x11_kwin(screens, home, spawn):
    """Both KWins run the same scripts. With no DISPLAY to be read, nothing else can raise the window."""
    kwin = screens.X11Screen(home, spawn, manager=("kwin_x11",))
    shutil.copy(shutil.which("xterm"), home / "newterm")  # an unknown terminal, so that titles are read too
    terminal = (home / "newterm", "-display", kwin.variables["DISPLAY"], "-e", "env", "-u", "DISPLAY")
    session = kwin.open_session(*terminal, env={"DISPLAY": "", "WAYLAND_DISPLAY": "pretended"})
    window = kwin.focused()
    other = kwin.cover()
    for _ in range(2):
        kwin.run("xdotool", "windowminimize", "--sync", window)
        assert kwin.typing_reaches() is other
        assert session.go() == REACHED
        assert kwin.typing_reaches() is session
    assert not list(kwin.runtime.glob("warmtray*"))


def test_xfce_terminal_reaches_a_window_and_owns_up_to_a_hidden_tab(x11):
    require("xfce4-terminal")
    first = x11.open_session("xfce4-terminal", "-x")
    second = x11.open_session("xfce4-terminal", "-x")
    in_front = x11.session()
    x11.start("xfce4-terminal", "--tab", "-x", *in_front.command)
    assert in_front.pid
    assert first.go() == REACHED
    assert x11.typing_reaches() is first
    assert second.go() == Arrival(False, "It is in xfce4-terminal, where its tab may be behind another.")
    assert x11.typing_reaches() is in_front


def konsole_service(session):
    return psutil.Process(session.pid).environ()["KONSOLE_DBUS_SERVICE"]


def hide_konsole_tab(x11, service, window=1):
    """Opens a tab in front, and then covers the window. Typing at each shows that Konsole has caught up."""
    in_front = x11.session()
    [number] = x11.call(service, f"/Windows/{window}", "org.kde.konsole.Window.newSession")
    x11.type_line(shlex.join(in_front.command))
    assert in_front.pid
    assert x11.typing_reaches() is in_front
    other = x11.cover()
    assert x11.typing_reaches() is other
    return number


def test_konsole_brings_up_a_hidden_tab(x11):
    require("konsole")
    session = x11.open_session("konsole", "-e")
    hide_konsole_tab(x11, konsole_service(session))
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_konsole_is_followed_to_a_tab_hidden_in_another_window_and_keeps_its_titles(x11):
    require("konsole")
    session = x11.open_session("konsole", "-e")
    first_window = x11.focused()
    service = konsole_service(session)
    x11.call(service, "/Windows/1", "org.kde.konsole.Window.newSession")
    x11.call(service, "/Windows/1", "org.kde.konsole.Window.setCurrentSession", "i", (1,))
    x11.call(service, "/konsole/MainWindow_1", "org.kde.KMainWindow.activateAction", "s", ("detach-tab",))
    until(lambda: x11.focused() not in (first_window, None))
    marked_tab = f"/Sessions/{hide_konsole_tab(x11, service, window=2)}"
    title_format = (service, marked_tab, "org.kde.konsole.Session.tabTitleFormat", "i", (0,))
    original = x11.call(*title_format)
    assert session.go() == REACHED
    assert x11.typing_reaches() is session
    assert x11.call(*title_format) == original
    assert "warmtray" not in x11.call(service, marked_tab, "org.kde.konsole.Session.title", "i", (1,))[0]


def test_tmux_in_a_hidden_konsole_tab_is_reached(x11, tmux):
    require("konsole")
    session = x11.session()
    tmux("new-session", "-d", *session.command, ";", "new-window", *x11.session().command)
    konsole = x11.open("konsole", "-e", *tmux.command, "attach")
    until(lambda: tmux("list-clients"))
    hide_konsole_tab(x11, f"org.kde.konsole-{konsole.pid}")
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def hidden_in_gnome_terminal(x11, search):
    """A session behind another tab, in the first of two windows."""
    require("gnome-terminal", "gsettings", GNOME_SERVER)
    x11.run("gsettings", "set", "org.gnome.Terminal.Legacy.Settings", "shell-integration-enabled", search)
    x11.start(GNOME_SERVER)
    x11.wait_for_service("org.gnome.Terminal")
    session = x11.open_session("gnome-terminal", "--")
    x11.run("xdotool", "key", "ctrl+shift+t")
    until(lambda: x11.title_of(x11.focused()) == "Terminal")
    x11.open_session("gnome-terminal", "--")
    return session


def test_gnome_terminal_brings_up_a_hidden_tab_in_the_right_window(x11):
    session = hidden_in_gnome_terminal(x11, search="true")
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_gnome_terminal_without_its_search_names_the_setting(x11):
    session = hidden_in_gnome_terminal(x11, search="false")
    other = x11.cover()
    arrival = session.go()
    assert not arrival.reached
    assert "shell-integration-enabled" in arrival.whereabouts
    assert x11.typing_reaches() is other


def open_kitty(x11, *options, **more):
    """Returns the session in the tab behind, and the one in front."""
    require("kitty")
    behind = x11.session()
    in_front = x11.session()
    tabs = f"launch {shlex.join(behind.command)}\nnew_tab\nlaunch {shlex.join(in_front.command)}\nfocus\n"
    (x11.home / "tabs").write_text(tabs)
    x11.open("kitty", *options, "--session", x11.home / "tabs", **more)
    assert behind.pid != in_front.pid
    return behind, in_front


@pytest.mark.parametrize("address", ["unix:{}/kitty", "unix:@{}"])
def test_kitty_with_remote_control_brings_up_a_hidden_tab(x11, home, address):
    behind, _ = open_kitty(x11, "-o", "allow_remote_control=socket-only", "--listen-on", address.format(home))
    x11.cover()
    assert behind.go() == REACHED
    assert x11.typing_reaches() is behind


def test_kitty_with_only_an_inherited_socket_reaches_just_the_tab_in_front(x11, home):
    address = f"unix:{home}/kitty"
    open_kitty(x11, "-o", "allow_remote_control=socket-only", "--listen-on", address)
    behind, in_front = open_kitty(x11, env={"KITTY_LISTEN_ON": address})
    x11.cover()
    assert in_front.go() == REACHED
    assert x11.typing_reaches() is in_front
    arrival = behind.go()
    assert not arrival.reached
    assert "allow_remote_control" in arrival.whereabouts


@pytest.fixture
def zellij(x11, home):
    """Opens a zellij session in an xterm, with one of ours in its focused pane."""
    names = []

    def open_zellij(name):
        names.append(name)
        session = x11.session()
        shell = home / f"{name}.sh"
        shell.write_text(f"#!/bin/sh\nexec {shlex.join(session.command)}\n")
        shell.chmod(0o755)
        terminal = x11.open("xterm", "-e", ZELLIJ, "--session", name, "options", "--default-shell", shell)
        until(lambda: x11.type_line("ready") or session.typed(), pause=0.5)  # keys can be lost while it starts
        return session, terminal

    require(ZELLIJ or "zellij")
    os.makedirs(home / ".config/zellij")
    (home / ".config/zellij/config.kdl").write_text("show_startup_tips false\nshow_release_notes false\n")
    yield open_zellij
    for name in names:
        x11.run(ZELLIJ, "kill-session", name, code=None)


def test_zellij_is_reached_in_the_terminal_of_its_own_client(x11, zellij):
    session, terminal = zellij("shop")
    zellij("blog")
    assert session.go() == REACHED
    assert x11.typing_reaches() is session
    terminal.terminate()
    until(lambda: session.go().command == "zellij attach shop")


def test_zellij_is_reached_at_a_hidden_pane_or_says_that_it_is_not(x11, zellij):
    session, _ = zellij("shop")
    in_front = x11.session()
    x11.run(ZELLIJ, "--session", "shop", "run", "--", *in_front.command)
    assert in_front.pid
    x11.cover()
    can_focus = "focus-pane-id" in x11.run(ZELLIJ, "action", "--help")
    arrival = session.go()
    assert arrival.reached == can_focus
    assert can_focus or "0.44.1" in arrival.whereabouts
    assert x11.typing_reaches() is (session if can_focus else in_front)
