"""Lists and raises windows on sway, with the `swaymsg` that comes with it."""

import os
from collections.abc import Iterator

import msgspec

from tray_app.jump.adapters import Window
from tray_app.jump.calls import output_of
from tray_app.jump.seat import Seat


class _Node(msgspec.Struct):
    id: int
    focused: bool = False
    name: str | None = None
    pid: int | None = None
    nodes: list[_Node] = []
    floating_nodes: list[_Node] = []


def windows_of(seat: Seat) -> list[Window]:
    if "SWAYSOCK" not in os.environ:
        return []
    pids = seat.host_pids()
    return [Window(id=str(node.id), title=node.name or "") for node in _all_nodes() if node.pid in pids]


def raise_window(window: Window) -> bool:
    output_of(["swaymsg", f"[con_id={window.id}] focus"])
    return any(node.focused and str(node.id) == window.id for node in _all_nodes())


def _all_nodes() -> Iterator[_Node]:
    return _walk(msgspec.json.decode(output_of(["swaymsg", "--raw", "--type", "get_tree"]), type=_Node))


def _walk(node: _Node) -> Iterator[_Node]:
    yield node
    for child in node.nodes + node.floating_nodes:
        yield from _walk(child)
