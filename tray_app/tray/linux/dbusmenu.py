"""Serves a menu over com.canonical.dbusmenu.

A row keeps its id for as long as it means the same, and ids are never reused, so a click that
arrives late can only do what its row said, or nothing.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from tray_app.present.actions import Action
from tray_app.tray.icon import Dot, as_png, draw_dot
from tray_app.tray.items import Item, Menu, keep_layout, two_levels_deep
from tray_app.tray.linux.interface import Interface, Method, Properties
from tray_app.tray.menu import Change

INTERFACE = Interface(
    name="com.canonical.dbusmenu",
    path="/MenuBar",
    methods={
        "GetLayout": Method(takes=("i", "i", "as"), gives=("u", "(ia{sv}av)")),
        "GetGroupProperties": Method(takes=("ai", "as"), gives=("a(ia{sv})",)),
        "GetProperty": Method(takes=("i", "s"), gives=("v",)),
        "Event": Method(takes=("i", "s", "v", "u")),
        "EventGroup": Method(takes=("a(isvu)",), gives=("ai",)),
        "AboutToShow": Method(takes=("i",), gives=("b",)),
        "AboutToShowGroup": Method(takes=("ai",), gives=("ai", "ai")),
    },
    signals={"LayoutUpdated": ("u", "i"), "ItemsPropertiesUpdated": ("a(ia{sv})", "a(ias)")},
)
PROPERTIES: Properties = {
    "Version": ("u", 3),
    "Status": ("s", "normal"),
    "TextDirection": ("s", "ltr"),
    "IconThemePath": ("as", []),
}
_ROW_DEFAULTS: Properties = {
    "type": ("s", "standard"),
    "label": ("s", ""),
    "visible": ("b", True),
    "enabled": ("b", True),
    "icon-name": ("s", ""),
    "icon-data": ("ay", b""),
    "toggle-type": ("s", ""),
    "toggle-state": ("i", -1),
    "children-display": ("s", ""),
}

_ROOT = 0
# xfce reports an opening and never the closing, so there the rows stand still for this long, or until the next opening.
_OPEN_SECONDS_IF_UNREPORTED = 120
_OPEN_SECONDS_IF_REPORTED = 3600
_CLOSED_TICK_SECONDS = 60
_QUIET_SECONDS = 5
_DOT_PIXELS = 16


class _Rows:
    """One version of the menu, by the ids that the host knows its rows by."""

    def __init__(self, menu: Menu, *, is_gnome: bool = False) -> None:
        self.menu = menu
        self.items = {_ROOT: Item("root", "warmtray", children=two_levels_deep(menu) if is_gnome else menu)}
        self.children: dict[int, list[int]] = {_ROOT: []}
        self.ids: dict[tuple[int, str], int] = {}  # by the parent's id and the row's key

    def keys_below(self, parent: int) -> list[str]:
        return [item.key for item in self.items[parent].children] if parent in self.items else []


class DBusMenu:
    """Answers a host's calls, which have the protocol's own names, and tells it what has changed."""

    def __init__(self, emit: Callable[..., None], post: Callable[[Action], None], clock: Callable[[], float]) -> None:
        self.is_gnome = False
        self._emit = emit
        self._post = post
        self._clock = clock
        self._build: Callable[[], Menu] = tuple
        self._is_stale = False
        self._synced_at = -math.inf
        self._changed_at = -math.inf
        self._rows = _Rows(())
        self._last_opened: _Rows | None = None  # for a click that is reported after the closing
        self._revision = 1
        self._new_ids = itertools.count(1)
        self._open_until: float | None = None
        self._open_seconds = _OPEN_SECONDS_IF_UNREPORTED
        self._is_reported_open = False
        self._host_fetches_by_level = False

    def update(self, build: Callable[[], Menu], change: Change) -> None:
        """Each announcement makes the panel work, so a closed menu's changes mostly wait until it opens."""
        self._build = build
        self._is_stale = True
        now = self._clock()
        is_due = self._is_open() or now > self._synced_at + _CLOSED_TICK_SECONDS
        ends_a_quiet_spell = change is not Change.TIME and now > self._changed_at + _QUIET_SECONDS
        if change is not Change.TIME:
            self._changed_at = now
        # xfce sizes a menu before it asks for it, and GNOME's goes blank for a moment when its rows move.
        cannot_wait = change is Change.HEIGHT or (change is Change.ORDER and self.is_gnome)
        if is_due or ends_a_quiet_spell or cannot_wait:
            self._sync()

    def closed(self) -> None:
        self._open_until = None
        self._is_reported_open = False

    def GetLayout(self, parent: int, depth: int, names: list[str]) -> tuple[Any, ...]:
        if self._is_stale:
            self._sync()
        self._host_fetches_by_level = depth == 1
        if parent == _ROOT:
            self._offer_submenus(parent)
        return self._revision, self._layout(parent, depth, names)

    def GetGroupProperties(self, ids: list[int], names: list[str]) -> tuple[Any, ...]:
        items = self._rows.items
        return ([(one, self._properties(items[one], names)) for one in ids or items if one in items],)

    def GetProperty(self, item_id: int, name: str) -> tuple[Any, ...]:
        properties = _ROW_DEFAULTS | self._properties(self._rows.items[item_id], [])
        return (properties[name],)

    def Event(self, item_id: int, kind: str, data: object, timestamp: int) -> tuple[Any, ...]:
        if kind == "opened":
            self.AboutToShow(item_id)
            self._stay_open()
            if item_id == _ROOT:
                self._is_reported_open = True
        elif kind == "clicked":
            self._clicked(item_id)
        elif kind == "closed" and item_id == _ROOT:
            self.closed()
            self._is_stale = True
            self._open_seconds = _OPEN_SECONDS_IF_REPORTED
        return ()

    def EventGroup(self, events: list[tuple[int, str, object, int]]) -> tuple[Any, ...]:
        unknown = [item_id for item_id, *_ in events if item_id not in self._rows.items]
        for event in events:
            self.Event(*event)
        return (unknown,)

    def AboutToShow(self, item_id: int) -> tuple[Any, ...]:
        """Answers whether the host has to fetch the menu again."""
        revision = self._revision
        if item_id != _ROOT:
            if self._is_open():
                self._stay_open()
            self._offer_submenus(item_id)
        elif not (self._is_reported_open and self._is_open()):
            self.closed()
            self._sync()
            if not self.is_gnome:  # which also asks when it starts, and reports each real opening
                self._stay_open()
            self._last_opened = self._rows
        return (revision != self._revision,)

    def AboutToShowGroup(self, ids: list[int]) -> tuple[Any, ...]:
        to_fetch_again = [one for one in ids if self.AboutToShow(one) == (True,)]
        unknown = [one for one in ids if one not in self._rows.items]
        return to_fetch_again, unknown

    def _is_open(self) -> bool:
        return self._open_until is not None and self._clock() < self._open_until

    def _stay_open(self) -> None:
        self._open_until = self._clock() + self._open_seconds

    def _clicked(self, item_id: int) -> None:
        item = self._rows.items.get(item_id)
        if item is None and self._last_opened:
            item = self._last_opened.items.get(item_id)
        if item and item.action:
            self._post(item.action)
            self.closed()

    def _offer_submenus(self, parent: int) -> None:
        """Plasma fetches a submenu only as it opens, and so places it, still empty, off the edge of the screen."""
        if not self._host_fetches_by_level:
            return
        for child in self._rows.children.get(parent, ()):
            if child in self._rows.children:
                self._emit("LayoutUpdated", self._revision, child)

    def _sync(self) -> None:
        """Builds the menu, and tells the host how it differs from the last."""
        self._is_stale = False
        self._synced_at = self._clock()
        old = self._rows
        is_open = self._is_open()
        menu = keep_layout(old.menu, self._build()) if is_open else self._build()
        self._rows = _Rows(menu, is_gnome=self.is_gnome)
        self._number_children(_ROOT, old)
        if is_open:
            self._last_opened = self._rows

        changes = [
            (item_id, self._changed_properties(old.items[item_id], item))
            for item_id, item in self._rows.items.items()
            if item_id != _ROOT and old.items.get(item_id, item).appearance != item.appearance
        ]
        if changes:
            self._emit("ItemsPropertiesUpdated", changes, [])
        if self._rows.children != old.children:
            self._revision += 1
            self._emit("LayoutUpdated", self._revision, _ROOT)

    def _number_children(self, parent: int, old: _Rows) -> None:
        rows = self._rows
        rows.children[parent] = []
        # GNOME puts rows in the wrong order if some keep their ids while others come, go or move.
        keeps_ids = not self.is_gnome or rows.keys_below(parent) == old.keys_below(parent)
        old_ids = old.ids if keeps_ids else {}
        for item in rows.items[parent].children:
            item_id = old_ids.get((parent, item.key)) or next(self._new_ids)
            rows.ids[parent, item.key] = item_id
            rows.items[item_id] = item
            rows.children[parent].append(item_id)
            if item.children:
                self._number_children(item_id, old)

    def _changed_properties(self, old: Item, new: Item) -> Properties:
        before = self._properties(old, [])
        return {name: value for name, value in self._properties(new, []).items() if before.get(name) != value}

    def _layout(self, item_id: int, depth: int, names: list[str]) -> tuple[Any, ...]:
        """A negative depth means all the way down."""
        children = self._rows.children.get(item_id, []) if depth else []
        below = [("(ia{sv}av)", self._layout(child, depth - 1, names)) for child in children]
        return item_id, self._properties(self._rows.items[item_id], names), below

    def _properties(self, item: Item, names: list[str]) -> Properties:
        """Those that are named, or with no names all."""
        found: Properties = {}
        if item.label:
            found["label"] = ("s", self._escaped(item.label))
            found["enabled"] = ("b", item.enabled)
        else:
            found["type"] = ("s", "separator")
        if item.dot:
            found["icon-data"] = ("ay", _dot_png(item.dot))
        if item.checked is not None:
            found["toggle-type"] = ("s", "radio" if item.one_of_several else "checkmark")
            found["toggle-state"] = ("i", 1 if item.checked else 0)
        if item.children:
            found["children-display"] = ("s", "submenu")
        return {name: value for name, value in found.items() if name in names} if names else found

    def _escaped(self, label: str) -> str:
        """An underscore marks a shortcut key. GNOME's extension undoes only the first doubled one."""
        return label.replace("_", "__", 1) if self.is_gnome else label.replace("_", "__")


@cache
def _dot_png(dot: Dot) -> bytes:
    return as_png(draw_dot(dot, _DOT_PIXELS))
