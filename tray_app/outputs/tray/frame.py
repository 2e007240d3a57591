"""Turns the view into what a tray shows, and says what a backend owes its caller."""

import math
from typing import Protocol

from msgspec import Struct

from tray_app.core import wording
from tray_app.core.expiry import State
from tray_app.core.view import Look, View
from tray_app.outputs.tray.icon import GAUGE_STEPS, Face, Shape
from tray_app.outputs.tray.items import Menu
from tray_app.outputs.tray.menu import build_menu

_SHAPES = {look: Shape[look.name] for look in Look}


class Frame(Struct, frozen=True):
    face: Face
    label: str  # beside the icon, where the host has room
    tooltip: str
    view: View | None = None
    now: float = 0

    def menu(self, *, compact: bool = False, blank_pages: bool = False) -> Menu:
        """A backend builds it only when someone can see it."""
        return build_menu(self.view, self.now, compact=compact, blank_pages=blank_pages) if self.view else ()


BLANK = Frame(Face(Shape.EMPTY), "", "")


class Backend(Protocol):
    """`run` blocks on the main thread. The rest may be called from any thread."""

    problem: str | None  # why no icon is on screen
    had_host: bool

    def run(self) -> None: ...

    def show(self, frame: Frame) -> None: ...

    def stop(self) -> None: ...


def build_frame(view: View, now: float) -> Frame:
    lead = view.lead
    silenced = bool(view.snoozed_until) or (lead is None and any(row.attended for row in view.listed))
    label, tooltip = "", "No warm sessions"
    if lead:
        label = "" if lead.look is Look.COLD else wording.time_left(lead, now).replace(" min", "m")
        # In minutes, because a host fetches the whole icon again whenever the tooltip changes.
        left = wording.duration(lead.whole_seconds(now)) + " left" if lead.counting else wording.time_left(lead, now)
        doubt = "?" if lead.counting and lead.clock.state is State.DOUBTFUL else ""
        tooltip = f"{wording.plain(lead.project.name, 30)}: {left}{doubt}"
        if held := wording.kept_warm(lead):
            tooltip += f", {held}"
        elif stake := wording.stake(lead):
            tooltip += f"\n{stake} would be sent again"
    if silenced:
        face = Face(Shape.MUTED)
        tooltip = f"Alerts are snoozed\n{tooltip}" if view.snoozed_until else "Every active project is muted"
    elif lead is None:
        face = Face(Shape.EMPTY)
    elif not lead.counting:
        face = Face(_SHAPES[lead.look])
    else:
        seconds, doubtful = lead.whole_seconds(now), lead.clock.state is State.DOUBTFUL
        if lead.held:
            seconds = max(seconds, 60)  # the red seconds would ask for a reply
        if seconds < 60:
            face = Face(Shape.SECONDS, seconds, math.ceil(seconds / 60 * GAUGE_STEPS), doubtful)
        else:
            gauge = math.ceil(seconds / (lead.clock.ttl_seconds or seconds) * GAUGE_STEPS)
            face = Face(_SHAPES[lead.look], seconds // 60, gauge, doubtful)
    if view.problems:
        tooltip += "\n⚠ See the menu"
    return Frame(face, label, tooltip, view, now)


class TrayDisplay:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._view: View | None = None
        self._next_at = 0.0

    def show(self, view: View, now: float) -> float:
        if view is not self._view or now >= self._next_at:
            self._backend.show(build_frame(view, now))
            self._view, self._next_at = view, view.next_tick_at(now, by_second=False)
        return self._next_at

    def close(self) -> None:
        self._backend.stop()
