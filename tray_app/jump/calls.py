"""The ways to ask a host for something, each with a time limit: a program, a D-Bus call, or repeated looks."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

lazy from jeepney import DBusAddress, DBusErrorResponse, MessageFlag, new_method_call
lazy from jeepney.io.blocking import open_dbus_connection
lazy from jeepney.wrappers import unwrap_msg

from tray_app.host import children
from tray_app.host.dbus import BUS_ERRORS, session_bus_address

ANSWER_SECONDS = 1.5
PAUSE_SECONDS = 0.01


class HostError(Exception):
    """A host refused, or did not answer."""


def output_of(
    command: Sequence[str], *, environment: Mapping[str, str] | None = None, seconds: float = ANSWER_SECONDS
) -> str:
    try:
        done = children.run(command, seconds, environment)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HostError(command[0]) from error
    if done.returncode != 0:
        raise HostError(command[0])
    return done.stdout.decode(errors="replace")


def wait_for[Found](look: Callable[[], Found], seconds: float = ANSWER_SECONDS) -> Found:
    """Returns the first true result, or the last one when time is up."""
    deadline = time.monotonic() + seconds
    while True:
        found = look()
        if found or time.monotonic() >= deadline:
            return found
        time.sleep(PAUSE_SECONDS)


def open_bus() -> Any:
    try:
        return open_dbus_connection(session_bus_address() or "")
    except BUS_ERRORS as error:
        raise HostError("session bus") from error


class BusObject(NamedTuple):
    """One interface of another program on the session bus."""

    bus: Any
    service: str
    path: str
    interface: str

    def call(self, method: str, signature: str | None = None, arguments: Sequence[object] = ()) -> Any:
        """Returns the method's first result, if it has one."""
        address = DBusAddress(self.path, self.service, self.interface)
        message = new_method_call(address, method, signature, tuple(arguments))
        message.header.flags |= MessageFlag.no_auto_start
        try:
            results = unwrap_msg(self.bus.send_and_get_reply(message, timeout=ANSWER_SECONDS))
        except (DBusErrorResponse, *BUS_ERRORS) as error:
            raise HostError(self.service) from error
        return results[0] if results else None
