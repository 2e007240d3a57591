"""Finds what a process sits in: its tty, the program that draws that tty, and a few of its variables."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import psutil
from msgspec import Struct

from tray_app.jump.calls import output_of

# An environment also holds keys. These two lists are all that is taken from one.
DESKTOP_VARIABLES = (
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "SWAYSOCK",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
)
HOST_VARIABLES = (
    "GNOME_TERMINAL_SCREEN",
    "GNOME_TERMINAL_SERVICE",
    "KITTY_LISTEN_ON",
    "KITTY_WINDOW_ID",
    "KONSOLE_DBUS_SERVICE",
    "KONSOLE_DBUS_SESSION",
    "TMUX",
    "WEZTERM_PANE",
    "WEZTERM_UNIX_SOCKET",
    "WINDOWID",
    "ZELLIJ_PANE_ID",
)
REMOTE_LOGINS = "sshd|sshd-session|dropbear|mosh-server"
LINUX_PTY_MAJOR = 136


class Seat(Struct, frozen=True):
    """A process, and the host that shows it: a multiplexer, a terminal or an editor."""

    process: psutil.Process
    tty: str | None
    host: psutil.Process
    variables: dict[str, str]

    def host_pids(self) -> set[int]:
        """The host and its parents of the same name, since an editor runs terminals in a child of itself."""
        pids = {self.host.pid}
        for parent in ancestors(self.host):
            if name_of(parent) != name_of(self.host):
                break
            pids.add(parent.pid)
        return pids


def find_seat(pid: int, is_host: Callable[[str], bool]) -> Seat:
    """The host is the nearest ancestor that has a host's name or is not on the process's tty."""
    process = psutil.Process(pid)
    tty = tty_of(pid)
    guests = [process]
    for ancestor in ancestors(process):
        if is_host(name_of(ancestor)) or (tty and tty_of(ancestor.pid) != tty):
            host = ancestor
            break
        guests.append(ancestor)
    else:
        host = process.parent() or process
        guests = [process]

    # The host's own child comes last and wins: it has the values as the host set them.
    variables = {}
    for guest in guests:
        variables.update(_read_variables(guest, DESKTOP_VARIABLES + HOST_VARIABLES))
    variables.update(_read_variables(host, DESKTOP_VARIABLES))
    return Seat(process=process, tty=tty, host=host, variables=variables)


def join_desktop(seat: Seat) -> None:
    """Gives this process the seat's display and bus in place of its own."""
    for name in DESKTOP_VARIABLES:
        os.environ.pop(name, None)
        if name in seat.variables:
            os.environ[name] = seat.variables[name]


def ancestors(process: psutil.Process) -> Iterator[psutil.Process]:
    """Nearest first."""
    parent = process.parent()
    while parent and parent.pid != process.pid:
        yield parent
        process = parent
        parent = process.parent()


def name_of(process: psutil.Process) -> str:
    with suppress(psutil.Error, OSError):  # Windows keeps some names to itself
        return process.name().lower().removesuffix(".exe")
    return f"process {process.pid}"


def is_local(pid: int) -> bool:
    """False for a process that someone started over SSH."""
    return not any(re.fullmatch(REMOTE_LOGINS, name_of(parent)) for parent in ancestors(psutil.Process(pid)))


def tty_of(pid: int) -> str | None:
    """The controlling pseudo-terminal. psutil lists them only once, by looking at every one."""
    if sys.platform == "win32":
        return None
    if sys.platform != "linux":
        name = output_of(["ps", "-o", "tty=", "-p", str(pid)]).strip()
        return f"/dev/{name}" if name.strip("?-") else None
    with open(f"/proc/{pid}/stat", "rb") as file:
        _state, _parent, _group, _session, device, *_ = file.read().rpartition(b")")[-1].split()
    if os.major(int(device)) != LINUX_PTY_MAJOR:
        return None
    return f"/dev/pts/{os.minor(int(device))}"


def _read_variables(process: psutil.Process, names: Iterable[str]) -> dict[str, str]:
    with suppress(psutil.Error):  # `login` and `sudo` belong to root
        environment = process.environ()
        return {name: environment[name] for name in names if environment.get(name)}
    return {}
