"""The part of the menu that lists sessions."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tray_app.core.projects import labels
from tray_app.core.view import Look, Row, View, by_need
from tray_app.present.actions import Mute, Place, go_to, offers_for
from tray_app.present.cards import Card
from tray_app.present.details import details
from tray_app.present.wording import sanitise_line
from tray_app.tray.icon import Dot
from tray_app.tray.items import Item, Menu, item_for

_MOST_PRESSING_ROWS = 3
_MOST_COMPACT_PRESSING_ROWS = 2
_FEWEST_SESSION_ROWS = 2
_MOST_FOLDED_SESSIONS = 40
_WAITING_SYMBOL = "🟣"  # as the violet mark on the icon


class SessionList:
    """The sessions of one view, under their projects. Those that do not fit, or matter less, go in submenus."""

    def __init__(self, view: View, now: float, *, compact: bool) -> None:
        self._view = view
        self._now = now
        self._compact = compact
        self._project_labels = labels(row.project for row in view.rows)

    def pressing_items(self) -> list[Item]:
        """A row for each of the few sessions that most need the person, which goes there with one click."""
        most = _MOST_COMPACT_PRESSING_ROWS if self._compact else _MOST_PRESSING_ROWS
        items = []
        for row in self._view.needing_you[:most]:
            card = Card(row)
            label = f"Go to {card.title(32) or card.heading}: {card.plea(self._now)}"
            items.append(self._with_look(Item(f"pressing:{row.session_id}", label, go_to([row])), row))
        return items

    def items(self, room: int) -> list[Item]:
        """`room` is how many rows of the top level they may take."""
        view = self._view
        expired = [row for row in view.rows if row.wanted and not row.listed and row.look is Look.COLD]
        inactive = [
            *self._folded("expired", "Expired", expired),
            *self._folded("done", "Done", [row for row in view.rows if row.attended and row.dismissed]),
            *self._folded("closed", "Closed", [row for row in view.listed if not row.attended]),
        ]
        if self._compact and inactive:
            inactive = [_joined("inactive", inactive)]
        active = active_rows(view)
        room_left = room - len(inactive)
        fitting = _ids_that_fit(active, room_left)
        if len(fitting) < len(active):  # "More sessions" needs a row too
            fitting = _ids_that_fit(active, max(room_left - 1, _FEWEST_SESSION_ROWS))
        in_view = [row for row in active if row.session_id in fitting]
        if self._compact:  # GNOME makes every row anew when one moves
            in_view.sort(key=lambda row: row.session_id)
        return [
            *self._grouped("main", in_view),
            *self._folded("more", "More sessions", [row for row in active if row.session_id not in fitting]),
            *inactive,
        ]

    def _folded(self, key: str, title: str, rows: Sequence[Row]) -> Menu:
        if not rows:
            return ()
        items = list(self._grouped(key, rows[:_MOST_FOLDED_SESSIONS]))
        if len(rows) > _MOST_FOLDED_SESSIONS:
            items.append(Item(f"{key}:rest", f"{len(rows) - _MOST_FOLDED_SESSIONS:,} more: see warmtray status --all"))
        return (Item(key, f"{title} ({len(rows)})", children=tuple(items)),)

    def _grouped(self, list_key: str, rows: Sequence[Row]) -> Iterator[Item]:
        by_project: dict[str, list[Row]] = {}
        for row in rows:
            by_project.setdefault(row.project.root, []).append(row)
        # By name, so that a project stays where the eye and the pointer expect it.
        for root in sorted(by_project, key=lambda root: self._project_labels[root].casefold()):
            yield self._project_item(list_key, by_project[root][0])
            yield from map(self._session_item, by_project[root])

    def _project_item(self, list_key: str, row: Row) -> Item:
        name = sanitise_line(self._project_labels[row.project.root], 44)
        action = Mute(row.project, muted=not row.muted)
        return Item(f"project:{list_key}:{row.project.root}", f"{name} — {_mute_hint(row)}", action)

    def _session_item(self, row: Row) -> Item:
        card = Card(row)
        offers = [item_for(offer, row.session_id) for offer in offers_for([row], self._view, self._now, Place.MENU)]
        lines = [Item(f"{name}:{row.session_id}", text) for name, text in details(card, self._now).items()]
        separator = [Item(f"below offers:{row.session_id}")] if offers else []
        label = "  ·  ".join(card.summary(self._now))
        item = Item(f"session:{row.session_id}", label, children=(*offers, *separator, *lines))
        return self._with_look(item, row)

    def _with_look(self, item: Item, row: Row) -> Item:
        if row.dismissed:  # a colour would ask for attention
            return item
        if self._compact:  # GNOME draws no picture on a row that has a submenu
            symbol = _WAITING_SYMBOL if row.need else Card(row).symbol
            return replace(item, label=f"{symbol}  {item.label}")
        return replace(item, dot=Dot(row.look, is_waiting=row.need is not None))


def active_rows(view: View) -> list[Row]:
    """Those at work come last and in a fixed order, or each of their replies would shuffle the menu."""
    rows = [row for row in view.listed if row.wanted]
    at_rest = [row for row in rows if row.look is not Look.HOT]
    at_work = sorted((row for row in rows if row.look is Look.HOT), key=lambda row: row.session_id)
    return by_need(at_rest + at_work)


def _mute_hint(row: Row) -> str:
    if not row.muted:
        return "click to mute"
    outermost = min(row.muted_roots, key=len)
    if outermost == row.project.root:
        return "muted, click to unmute"
    return f"muted, click to unmute all of {sanitise_line(os.path.basename(outermost), 30)}"


def _ids_that_fit(rows: Sequence[Row], most_rows: int) -> set[str]:
    """The first sessions that fit with their projects' rows. Muted ones give way."""
    session_ids: set[str] = set()
    projects: set[str] = set()
    for row in sorted(rows, key=lambda row: row.muted):
        projects.add(row.project.root)
        if len(session_ids) + len(projects) >= most_rows:
            break
        session_ids.add(row.session_id)
    return session_ids


def _joined(key: str, lists: Sequence[Item]) -> Item:
    """One submenu in place of several, such as "Expired (2), Done (1)"."""
    label = ", ".join(one.label for one in lists)
    return Item(key, label, children=tuple(item for one in lists for item in one.children))
