"""Selects a zellij pane, and finds the client that shows it."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

import psutil

from tray_app.jump.adapters import Multiplexer, Pane
from tray_app.jump.calls import HostError, output_of
from tray_app.jump.multiplexers.socket_peers import is_connected, peer_sockets
from tray_app.jump.seat import Seat, is_local, tty_of


def select_pane(seat: Seat) -> Pane:
    arguments = seat.host.cmdline()
    socket = Path(arguments[arguments.index("--server") + 1])  # <folder>/<version>/<session>
    pane_id = f"terminal_{int(seat.variables['ZELLIJ_PANE_ID'])}"
    client_pid = max(_client_pids(seat.host), key=_rank, default=None)
    return Pane(
        place=f"zellij session {socket.name}",
        selected=client_pid is not None and _focus(seat.host.exe(), socket, pane_id),
        client_pid=client_pid,
        attach_command=shlex.join(["zellij", "attach", socket.name]),
        advice="Selecting a pane needs zellij 0.44.1 or later, with one client attached.",
    )


def _focus(program: str, socket: Path, pane_id: str) -> bool:
    environment = {**os.environ, "ZELLIJ_SOCKET_DIR": str(socket.parent.parent)}

    def act(*action: str) -> str:
        return output_of([program, f"--session={socket.name}", "action", *action], environment=environment)

    # This fails on an older zellij, and also when the pane has the focus already.
    with suppress(HostError):
        act("focus-pane-id", pane_id)
    with suppress(HostError):
        # Each client has its own focus, and nothing says which row is which process.
        _heading, *clients = act("list-clients").strip().splitlines()
        return {client.split()[1] for client in clients} == {pane_id}
    return False


def _client_pids(server: psutil.Process) -> list[int]:
    """zellij does not name its clients' processes, so they are found by their connections to it."""
    peers = peer_sockets(server.pid)
    namesakes = [process.pid for process in psutil.process_iter(["name"]) if process.info["name"] == server.name()]
    return [pid for pid in namesakes if pid != server.pid and is_connected(pid, peers) and tty_of(pid)]


def _rank(client_pid: int) -> tuple[bool, float]:
    """Best is a client on this machine, then the last one typed in, which is the one that zellij moves."""
    return is_local(client_pid), os.stat(tty_of(client_pid) or os.devnull).st_atime


ZELLIJ = Multiplexer(processes="zellij", select_pane=select_pane)
