"""Lists and raises windows on Hyprland, with the `hyprctl` that comes with it."""

import os
from contextlib import suppress
from typing import Annotated

import msgspec

from tray_app.jump.adapters import Window
from tray_app.jump.calls import HostError, output_of
from tray_app.jump.seat import Seat


class _Client(msgspec.Struct):
    address: Annotated[str, msgspec.Meta(pattern=r"\A0x[0-9a-f]+\Z")]  # checked, since it goes into Lua
    pid: int
    title: str
    mapped: bool


class _ActiveWindow(msgspec.Struct):
    address: str | None = None


def windows_of(seat: Seat) -> list[Window]:
    if "HYPRLAND_INSTANCE_SIGNATURE" not in os.environ:
        return []
    pids = seat.host_pids()
    clients = msgspec.json.decode(output_of(["hyprctl", "-j", "clients"]), type=list[_Client])
    return [Window(id=client.address, title=client.title) for client in clients if client.mapped and client.pid in pids]


def raise_window(window: Window) -> bool:
    # Hyprland takes dispatchers in the language of the user's config: Lua, or its own.
    for dispatcher in (f'hl.dsp.focus({{ window = "address:{window.id}" }})', f"focuswindow address:{window.id}"):
        with suppress(HostError):
            if output_of(["hyprctl", "dispatch", dispatcher]).strip() == "ok":
                break
    active = msgspec.json.decode(output_of(["hyprctl", "-j", "activewindow"]), type=_ActiveWindow)
    return active.address == window.id
