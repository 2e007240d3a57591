"""What an adapter gives for each of the three steps of a jump."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Protocol

import psutil
from msgspec import DecodeError, Struct

from tray_app.jump.calls import HostError
from tray_app.jump.marks import marked_title
from tray_app.jump.seat import Seat

# An adapter may raise any of these. LookupError and ValueError are for a variable or answer that is missing or odd.
HOST_ERRORS = (HostError, OSError, LookupError, ValueError, DecodeError, psutil.Error)


class Pane(Struct, frozen=True, kw_only=True):
    """What a multiplexer did."""

    place: str  # completes "It is in ..."
    selected: bool
    client_pid: int | None  # the process that shows the pane in a terminal
    attach_command: str | None = None
    advice: str = ""  # for when the pane was not selected


class Multiplexer(Struct, frozen=True, kw_only=True):
    """A program that shows a session inside some other terminal."""

    processes: str  # a regular expression for its process names, in lower case
    select_pane: Callable[[Seat], Pane]


class Tab(Enum):
    """What a terminal did."""

    UNKNOWN = auto()
    IN_FRONT = auto()  # of the other tabs in its window
    RAISED = auto()  # and so is the window


def leave_tabs_alone(seat: Seat) -> Tab:
    return Tab.UNKNOWN


class Terminal(Struct, frozen=True, kw_only=True):
    """A program that shows a session in a window."""

    processes: str  # a regular expression for its process names, in lower case
    name: str | None = None  # None: call it by its process name
    select_tab: Callable[[Seat], Tab] = leave_tabs_alone
    mark: Callable[[Seat, str, str], AbstractContextManager[None]] = marked_title
    is_editor: bool = False  # its windows are named after folders, whatever their terminals say
    advice: str = ""  # for when the tab may be behind


class Window(Struct, frozen=True, kw_only=True):
    """One of the host's windows."""

    id: str
    title: str
    is_whole_app: bool = False  # it stands for all the windows of a host that cannot list them


class Desktop(Protocol):
    """A module that lists a host's windows and raises one."""

    def windows_of(self, seat: Seat) -> list[Window]:
        """Empty if the host is not on this kind of desktop."""

    def raise_window(self, window: Window) -> bool:
        """True once the window has the keyboard."""
