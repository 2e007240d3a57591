"""The part of the menu that lists sessions."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tray_app.core.projects import labels
from tray_app.core.view import Look, Row, View
from tray_app.present.actions import Mute, Place, offers_for
from tray_app.present.cards import Card
from tray_app.present.wording import sanitise_line
from tray_app.tray.items import INDENT, Item, Menu, item_for

_MOST_TOP_LEVEL_ROWS = 16
_MOST_COMPACT_ROWS = 8
_MOST_FOLDED_SESSIONS = 40


class SessionList:
    """The sessions of one view, under their projects. Those that do not fit, or matter less, go in submenus."""

    def __init__(self, view: View, now: float, *, compact: bool) -> None:
        self._view = view
        self._now = now
        self._compact = compact
        self._project_labels = labels(row.project for row in view.rows)

    def items(self) -> list[Item]:
        view = self._view
        active = [row for row in view.listed if row.attended]
        fitting = _ids_that_fit(active, _MOST_COMPACT_ROWS if self._compact else _MOST_TOP_LEVEL_ROWS)
        cold = [row for row in view.rows if row.attended and not row.listed and row.look is Look.COLD]
        return [
            *self._grouped("main", [row for row in active if row.session_id in fitting]),
            *self._folded("more", "More sessions", [row for row in active if row.session_id not in fitting]),
            *self._folded("cold", "Cold but still open", cold),
            *self._folded("ended", "Ended or scripted", [row for row in view.listed if not row.attended]),
        ]

    def _folded(self, key: str, title: str, rows: Sequence[Row]) -> Menu:
        if not rows:
            return ()
        items = list(self._grouped(key, rows[:_MOST_FOLDED_SESSIONS]))
        if self._compact:
            items = [flat for item in items for flat in _without_submenu(item)]
        if len(rows) > _MOST_FOLDED_SESSIONS:
            items.append(Item(f"{key}:rest", f"{len(rows) - _MOST_FOLDED_SESSIONS:,} more: see warmtray status --all"))
        return (Item(key, f"{title} ({len(rows)})", children=tuple(items)),)

    def _grouped(self, list_key: str, rows: Sequence[Row]) -> Iterator[Item]:
        by_project: dict[str, list[Row]] = {}
        for row in rows:
            by_project.setdefault(row.project.root, []).append(row)
        for group in by_project.values():
            yield self._project_item(list_key, group[0])
            yield from map(self._session_item, group)

    def _project_item(self, list_key: str, row: Row) -> Item:
        name = sanitise_line(self._project_labels[row.project.root], 44)
        label = f"{name} — muted" if row.muted else f"{name} — click to mute"
        action = Mute(row.project, muted=not row.muted)
        return Item(f"project:{list_key}:{row.project.root}", label, action, checked=row.muted)

    def _session_item(self, row: Row) -> Item:
        card = Card(row)
        offers = [item_for(offer, row.session_id) for offer in offers_for([row], self._view, self._now, Place.MENU)]
        details = [Item(f"{name}:{row.session_id}", text) for name, text in card.details().items()]
        label = INDENT + "  ·  ".join(card.summary(self._now))
        return Item(f"session:{row.session_id}", label, children=(*offers, *details))


def _ids_that_fit(rows: Sequence[Row], most_rows: int) -> set[str]:
    """The soonest sessions that fit with their projects' rows. Muted ones give way."""
    session_ids: set[str] = set()
    projects: set[str] = set()
    for row in sorted(rows, key=lambda row: row.muted):
        projects.add(row.project.root)
        if len(session_ids) + len(projects) >= most_rows:
            break
        session_ids.add(row.session_id)
    return session_ids


def _without_submenu(item: Item) -> list[Item]:
    """For where a third level gets no room: the row, and below it the first thing that its submenu offers."""
    items = [replace(item, children=())]
    if item.children and item.children[0].action:
        first = item.children[0]
        items.append(replace(first, label=INDENT + INDENT + first.label))
    return items
