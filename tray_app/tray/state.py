"""Turns the view into what a tray shows at one instant."""

import math

from msgspec import Struct

from tray_app.core.cache_status import State
from tray_app.core.view import Look, Row, View
from tray_app.present.cards import Card
from tray_app.present.wording import plural
from tray_app.tray.icon import GAUGE_STEPS, IconKind, IconSpec, Mark
from tray_app.tray.items import Menu
from tray_app.tray.menu import build_menu


class TrayState(Struct, frozen=True):
    """All that a backend shows."""

    icon: IconSpec
    label: str  # beside the icon, where the host has room
    tooltip: str
    view: View | None = None
    now: float | None = None

    def menu(self, *, compact: bool = False, screen_height: int | None = None) -> Menu:
        """A backend builds it only when someone can see it."""
        if self.view is None or self.now is None:
            return ()
        return build_menu(self.view, self.now, compact=compact, screen_height=screen_height)


BLANK = TrayState(IconSpec(IconKind.EMPTY), label="", tooltip="")


def build_state(view: View, now: float) -> TrayState:
    icon = _icon(view, now)._replace(mark=_mark(view))
    return TrayState(icon=icon, label=_label(view, now), tooltip=_tooltip(view, now), view=view, now=now)


def _icon(view: View, now: float) -> IconSpec:
    if view.snoozed_until or _is_all_muted(view):
        return IconSpec(IconKind.MUTED)
    if view.lead is None:
        return IconSpec(IconKind.EMPTY)
    if not view.lead.counting:
        return IconSpec(IconKind[view.lead.look.name])
    return _countdown_icon(view.lead, now)


def _mark(view: View) -> Mark | None:
    rows = view.needing_you
    if any(row.need for row in rows):
        return Mark.WAITING
    looks = {row.look for row in rows if row is not view.lead}
    if view.snoozed_until or not looks:
        return None
    return Mark.RED if Look.RED in looks else Mark.AMBER


def _countdown_icon(row: Row, now: float) -> IconSpec:
    seconds = row.whole_seconds(now)
    if row.needs_nobody:
        seconds = max(seconds, 60)  # the red seconds would ask for a reply
    doubtful = row.cache.state is State.DOUBTFUL
    if seconds < 60:
        return IconSpec(IconKind.SECONDS, number=seconds, gauge=_gauge(seconds, 60), doubtful=doubtful)
    gauge = _gauge(seconds, row.cache.ttl_seconds or seconds)
    return IconSpec(IconKind[row.look.name], number=seconds // 60, gauge=gauge, doubtful=doubtful)


def _gauge(seconds: int, of_seconds: int) -> int:
    return math.ceil(seconds / of_seconds * GAUGE_STEPS)


def _label(view: View, now: float) -> str:
    if view.lead is None or view.lead.look is Look.COLD:
        return ""
    return Card(view.lead).time_left(now).replace(" min", "m")


def _tooltip(view: View, now: float) -> str:
    lines = []
    if view.snoozed_until:
        lines.append("Alerts are snoozed")
    if view.lead and view.lead.look is Look.HOT:  # which of them leads, and its size, change with each reply
        at_work = sum(row.look is Look.HOT for row in view.listed if row.audible)
        lines.append(f"warmtray: {plural(at_work, 'session')} at work")
    elif view.lead:
        lines.append(Card(view.lead).tooltip(now))
    elif _is_all_muted(view):
        lines.append("Every active project is muted")
    else:
        lines.append("warmtray: no warm sessions" if view.rows else "warmtray: no sessions yet")
    waiting = [Card(row) for row in view.needing_you if row.need]
    if len(waiting) == 1:
        lines.append(f"{waiting[0].heading} {waiting[0].need}")
    elif waiting:
        lines.append(f"{len(waiting)} sessions are waiting for you")
    if view.problems:
        lines.append("⚠ See the menu")
    return "\n".join(lines)


def _is_all_muted(view: View) -> bool:
    return view.lead is None and any(row.wanted for row in view.listed)
