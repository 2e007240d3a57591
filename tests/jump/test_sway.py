"""Jumps on a real sway, proved by typing."""

from tests.support.tools import until
from tray_app.jump.go import Arrival

REACHED = Arrival(reached=True)


def test_a_floating_window_on_another_workspace_gets_the_keyboard(sway):
    session = sway.open_session("foot")
    sway.run("swaymsg", "floating enable; workspace 9")
    sway.cover()
    assert session.go() == REACHED
    assert sway.typing_reaches() is session


def test_windows_of_one_process_with_one_title_are_told_apart(sway):
    socket = sway.runtime / "foot"
    sway.start("foot", f"--server={socket}")
    until(socket.exists)
    sessions = [sway.open_session("footclient", f"--server-socket={socket}") for _ in range(3)]
    for session in sessions:
        assert session.go() == REACHED
        assert sway.typing_reaches() is session
