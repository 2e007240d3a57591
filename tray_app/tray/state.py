"""Turns the view into what a tray shows, and says what a backend owes its caller."""

import math
from typing import Protocol

from msgspec import Struct

from tray_app.core.cache_status import State
from tray_app.core.view import Look, View
from tray_app.present import cards, wording
from tray_app.tray.icon import GAUGE_STEPS, IconKind, IconSpec
from tray_app.tray.items import Menu
from tray_app.tray.menu import build_menu

_SHAPES = {look: IconKind[look.name] for look in Look}


class TrayState(Struct, frozen=True):
    face: IconSpec
    label: str  # beside the icon, where the host has room
    tooltip: str
    view: View | None = None
    now: float = 0

    def menu(self, *, compact: bool = False, blank_pages: bool = False) -> Menu:
        """A backend builds it only when someone can see it."""
        return build_menu(self.view, self.now, compact=compact, blank_pages=blank_pages) if self.view else ()


BLANK = TrayState(IconSpec(IconKind.EMPTY), "", "")


class Backend(Protocol):
    """`run` blocks on the main thread. The rest may be called from any thread."""

    problem: str | None  # why no icon is on screen
    had_host: bool

    def run(self) -> None: ...

    def show(self, frame: TrayState) -> None: ...

    def stop(self) -> None: ...


def build_state(view: View, now: float) -> TrayState:
    lead = view.lead
    silenced = bool(view.snoozed_until) or (lead is None and any(row.attended for row in view.listed))
    label, tooltip = "", "No warm sessions"
    if lead:
        label = "" if lead.look is Look.COLD else cards.time_left(lead, now).replace(" min", "m")
        # In minutes, because a host fetches the whole icon again whenever the tooltip changes.
        left = wording.duration(lead.whole_seconds(now)) + " left" if lead.counting else cards.time_left(lead, now)
        doubt = "?" if lead.counting and lead.cache.state is State.DOUBTFUL else ""
        tooltip = f"{wording.sanitise_line(lead.project.name, 30)}: {left}{doubt}"
        if held := cards.kept_warm(lead):
            tooltip += f", {held}"
        elif stake := cards.stake(lead):
            tooltip += f"\n{stake} would be sent again"
    if silenced:
        face = IconSpec(IconKind.MUTED)
        tooltip = f"Alerts are snoozed\n{tooltip}" if view.snoozed_until else "Every active project is muted"
    elif lead is None:
        face = IconSpec(IconKind.EMPTY)
    elif not lead.counting:
        face = IconSpec(_SHAPES[lead.look])
    else:
        seconds, doubtful = lead.whole_seconds(now), lead.cache.state is State.DOUBTFUL
        if lead.held:
            seconds = max(seconds, 60)  # the red seconds would ask for a reply
        if seconds < 60:
            face = IconSpec(IconKind.SECONDS, seconds, math.ceil(seconds / 60 * GAUGE_STEPS), doubtful)
        else:
            gauge = math.ceil(seconds / (lead.cache.ttl_seconds or seconds) * GAUGE_STEPS)
            face = IconSpec(_SHAPES[lead.look], seconds // 60, gauge, doubtful)
    if view.problems:
        tooltip += "\n⚠ See the menu"
    return TrayState(face, label, tooltip, view, now)


class TrayDisplay:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._view: View | None = None
        self._next_at = 0.0

    def show(self, view: View, now: float) -> float:
        if view is not self._view or now >= self._next_at:
            self._backend.show(build_state(view, now))
            self._view, self._next_at = view, view.next_tick_at(now, by_second=False)
        return self._next_at

    def close(self) -> None:
        self._backend.stop()
