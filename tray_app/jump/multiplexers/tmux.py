"""Selects a tmux pane, and finds or switches a client to show it."""

import os
import re
import shlex
import sys
from typing import NamedTuple

from tray_app.jump.adapters import Multiplexer, Pane
from tray_app.jump.calls import HostError, output_of
from tray_app.jump.seat import Seat, is_local

PANE_FORMAT = "#{pane_tty} #{session_id} #{window_id} #{pane_id} #{window_index} #{session_name}"
CLIENT_FORMAT = "#{client_pid} #{client_tty} #{session_id} #{client_activity} #{client_readonly} #{client_control_mode}"


class _Listing(NamedTuple):
    """A pane as one session has it. Grouped sessions each list the same pane."""

    tty: str
    session_id: str
    window_id: str
    pane_id: str
    window_index: str
    session_name: str

    @property
    def target(self) -> str:
        """Made of ids, because tmux reads patterns and commands into names."""
        return f"{self.session_id}:{self.window_id}.{self.pane_id}"


class _Client(NamedTuple):
    pid: str
    tty: str
    session_id: str
    active_at: str
    read_only: str
    control_mode: str


def select_pane(seat: Seat) -> Pane:
    socket = _socket_of(seat)

    def tmux(*arguments: str) -> list[str]:
        # The server's own program speaks its protocol, and may be missing from the tray's PATH.
        return output_of([seat.host.exe(), "-u", "-S", socket, *arguments]).split("\n")[:-1]

    panes = [_Listing(*line.split(" ", len(_Listing._fields) - 1)) for line in tmux("list-panes", "-aF", PANE_FORMAT)]
    ours = {pane.session_id: pane for pane in panes if pane.tty == seat.tty}
    if not ours:
        raise HostError("tmux lists no pane with this tty")
    pane = next(iter(ours.values()))

    clients = [_Client(*line.split(" ")) for line in tmux("list-clients", "-F", CLIENT_FORMAT)]
    inner_ttys = {pane.tty for pane in panes}
    usable = [client for client in clients if _takes_typing(client) and client.tty not in inner_ttys]
    client = max(usable, key=lambda client: _rank(client, ours), default=None)
    if client:
        pane = ours.get(client.session_id, pane)

    commands = ["select-window", "-t", pane.target, ";", "select-pane", "-t", pane.target]
    if client:
        commands += [";", "switch-client", "-c", client.tty, "-t", pane.target]
    tmux(*commands)
    return Pane(
        place=f"tmux session {pane.session_name}, window {pane.window_index}",
        selected=True,
        client_pid=int(client.pid) if client else None,
        attach_command=_attach_command(socket, pane),
    )


def _socket_of(seat: Seat) -> str:
    if "TMUX" in seat.variables:
        socket, _server_pid, _session = seat.variables["TMUX"].rsplit(",", 2)
        return socket
    # People unset the variable, to nest tmux or to get more colours.
    for connection in seat.host.net_connections("unix"):
        if connection.laddr:
            return str(connection.laddr)
    raise HostError("tmux has no socket")


def _takes_typing(client: _Client) -> bool:
    return client.read_only != "1" and client.control_mode != "1"


def _rank(client: _Client, ours: dict[str, _Listing]) -> tuple[bool, bool, int]:
    """Best is a client on this machine, then one that has the session already, then the last one used."""
    return is_local(int(client.pid)), client.session_id in ours, int(client.active_at)


def _attach_command(socket: str, pane: _Listing) -> str:
    server = [] if _is_default(socket) else ["-S", socket]
    is_plain_name = re.fullmatch(r"\w[\w -]*", pane.session_name)
    return shlex.join(["tmux", *server, "attach", "-t", pane.session_name if is_plain_name else pane.session_id])


def _is_default(socket: str) -> bool:
    if sys.platform == "win32":
        return False
    return os.path.realpath(socket) == os.path.realpath(f"/tmp/tmux-{os.getuid()}/default")


TMUX = Multiplexer(processes="tmux(: server)?", select_pane=select_pane)
