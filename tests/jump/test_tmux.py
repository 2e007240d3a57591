"""Jumps through a real tmux, proved by typing."""

import shlex
import shutil

import pytest

from tests.support.tools import script, until
from tray_app.jump.go import Arrival

REACHED = Arrival(reached=True)
SSH_SERVER = "import pty, sys, os\nos.dup2(os.pipe()[0], 0)\npty.spawn(sys.argv[1:])"


@pytest.fixture
def session(x11, tmux):
    """In session shop, window 1, behind a zoomed pane and another window. There is also a session blog."""
    session = x11.session()
    tmux("new-session", "-d", "-s", "shop", *x11.session().command)
    tmux("new-window", *session.command)
    tmux("split-window", *x11.session().command, ";", "resize-pane", "-Z", ";", "select-window", "-t", 0)
    tmux("new-session", "-d", "-s", "blog", *x11.session().command)
    return session


def attach(x11, tmux, name, start=None):
    before = len(clients(tmux))
    terminal = (start or x11.open)(*(() if start else x11.TERMINAL), *tmux.command, "attach", "-t", name)
    until(lambda: len(clients(tmux)) > before)
    return terminal


def clients(tmux):
    return sorted(tmux("list-clients", "-F", "#{session_name}").splitlines())


def test_the_pane_window_and_session_are_all_switched(x11, tmux, session):
    attach(x11, tmux, "blog")
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_a_session_attached_again_is_reached_in_its_new_terminal(x11, tmux):
    session = x11.session()
    first = shlex.join(map(str, [*tmux.command, "new-session", "-s", "shop", *session.command]))
    x11.open("xterm", "-e", "sh", "-c", f"{first}; exec cat")
    assert session.pid
    tmux("detach-client", "-s", "shop")
    until(lambda: not clients(tmux))
    attach(x11, tmux, "shop")
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


def test_of_several_clients_the_one_that_has_the_session_is_used(x11, tmux, session):
    attach(x11, tmux, "blog")
    attach(x11, tmux, "shop")
    attach(x11, tmux, "blog")
    assert session.go() == REACHED
    assert x11.typing_reaches() is session
    assert clients(tmux) == ["blog", "blog", "shop"]


def test_a_client_of_a_grouped_session_stays_in_its_own(x11, tmux, session):
    tmux("new-session", "-d", "-s", "twin", "-t", "shop")
    attach(x11, tmux, "twin")
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session
    assert clients(tmux) == ["twin"]


def test_a_client_on_this_machine_comes_before_one_over_ssh(x11, tmux, session, home):
    server = script(home / "bin" / "sshd", SSH_SERVER)
    attach(x11, tmux, "shop", start=lambda *command: x11.start(server, *command))
    assert session.go().whereabouts.startswith("It is in tmux session shop, window 1, in a remote login, which has no")
    attach(x11, tmux, "blog")
    x11.cover()
    assert session.go() == REACHED
    assert x11.typing_reaches() is session


@pytest.mark.parametrize("name", ["shop", "-a b; #{pid} $(id) 'é'"])
def test_a_detached_session_offers_a_command_that_opens_its_pane(x11, tmux, session, name):
    tmux("rename-session", "-t", "shop", "--", name.replace("#", "##"))
    arrival = session.go()
    assert not arrival.reached
    assert (
        arrival.whereabouts
        == f"It is in tmux session {name}, window 1, which no terminal shows. Run: {arrival.command}"
    )
    x11.open("xterm", "-e", "sh", "-c", arrival.command)
    until(lambda: clients(tmux))
    assert x11.typing_reaches() is session


def test_tmux_inside_tmux_is_followed_outwards(x11, tmux, session, home):
    outer = ("tmux", "-S", home / "outer")
    x11.open("xterm", "-e", *outer, "new-session", "env", "-u", "TMUX", *tmux.command, "attach", "-t", "blog")
    try:
        until(lambda: clients(tmux))
        x11.run(*outer, "new-window", *x11.session().command)
        x11.cover()
        assert session.go() == REACHED
        assert x11.typing_reaches() is session
    finally:
        x11.run(*outer, "kill-server")


def test_a_terminal_started_from_a_pane_is_not_taken_for_the_pane(x11, tmux, session):
    inside = x11.session()
    tmux("new-window", "sh", "-c", f"xterm -e {shlex.join(inside.command)}; :")
    until(x11.focused)
    x11.cover()
    assert inside.go() == REACHED
    assert x11.typing_reaches() is inside


def test_a_session_that_hides_tmux_from_itself_is_still_found(x11, tmux, session):
    hidden = x11.session()
    tmux("new-window", "-d", "-t", "shop", "sh", "-c", f"env -u TMUX {shlex.join(hidden.command)}; :")
    attach(x11, tmux, "blog")
    assert hidden.go() == REACHED
    assert x11.typing_reaches() is hidden


def test_tmux_need_not_be_on_the_callers_path(x11, tmux, session, monkeypatch, home):
    attach(x11, tmux, "blog")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(home / "empty"))
        assert shutil.which("tmux") is None
        assert session.go() == REACHED
