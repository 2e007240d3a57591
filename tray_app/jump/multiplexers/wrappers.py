"""Steps out of programs that give a session a tty of its own while they run in a terminal themselves."""

from tray_app.jump.adapters import Multiplexer, Pane
from tray_app.jump.seat import Seat, name_of


def _leave_relay(seat: Seat) -> Pane:
    return Pane(place=name_of(seat.host), selected=True, client_pid=seat.host.pid)


def _leave_vim(seat: Seat) -> Pane:
    """The session's buffer may be hidden."""
    return Pane(place=name_of(seat.host), selected=False, client_pid=seat.host.pid)


RELAYS = Multiplexer(processes="sudo|script", select_pane=_leave_relay)
VIM = Multiplexer(processes=r"n?vim|vim\.(basic|nox)", select_pane=_leave_vim)
