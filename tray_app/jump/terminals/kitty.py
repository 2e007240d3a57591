"""Selects a kitty tab and split, on its remote control socket. `kitty @` would take too long to start."""

import socket
import sys

import msgspec

from tray_app.jump.adapters import Tab, Terminal
from tray_app.jump.calls import ANSWER_SECONDS, HostError
from tray_app.jump.seat import Seat

START = b"\x1bP@kitty-cmd"
END = b"\x1b\\"
PROTOCOL_VERSION = (0, 14, 2)  # kitty refuses a version that is newer than its own
CHUNK_BYTES = 4096


class _Answer(msgspec.Struct):
    ok: bool


def select_tab(seat: Seat) -> Tab:
    kind, _, address = seat.variables["KITTY_LISTEN_ON"].partition(":")
    if kind != "unix":
        return Tab.UNKNOWN
    if address.startswith("@"):  # an abstract socket
        address = "\0" + address[1:]
    split = int(seat.variables["KITTY_WINDOW_ID"])
    request = {"cmd": "focus-window", "version": PROTOCOL_VERSION, "payload": {"match": f"id:{split}"}}
    return Tab.IN_FRONT if _ask(address, msgspec.json.encode(request), seat.host.pid).ok else Tab.UNKNOWN


def _ask(address: str, request: bytes, kitty_pid: int) -> _Answer:
    if sys.platform == "win32":
        raise HostError("no Unix sockets")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(ANSWER_SECONDS)
        connection.connect(address)
        if not _is_served_by(connection, kitty_pid):
            raise HostError("the address is inherited from another kitty")
        connection.sendall(START + request + END)
        answer = b""
        while not answer.endswith(END):
            chunk = connection.recv(CHUNK_BYTES)
            if not chunk:
                raise HostError("kitty hung up")
            answer += chunk
    return msgspec.json.decode(answer.removeprefix(START).removesuffix(END), type=_Answer)


def _is_served_by(connection: socket.socket, pid: int) -> bool:
    """Only Linux can tell."""
    if sys.platform != "linux":
        return True
    return connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) == pid  # the pid is the first field


KITTY = Terminal(
    processes="kitty",
    select_tab=select_tab,
    advice="To reach tabs, set allow_remote_control and listen_on in kitty.conf.",
)
