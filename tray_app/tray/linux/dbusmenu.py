"""Serves a menu over com.canonical.dbusmenu.

A row keeps its id for as long as it means the same, and ids are never reused, so a click that
arrives late can only do what its row said, or nothing.
"""

import itertools
from collections.abc import Callable
from typing import Any

from tray_app.present.actions import Command
from tray_app.tray.items import BLANK_PAGE, Item, Menu, keep_layout

INTERFACE = "com.canonical.dbusmenu"
PROPERTIES = {
    "Version": ("u", 3),
    "Status": ("s", "normal"),
    "TextDirection": ("s", "ltr"),
    "IconThemePath": ("as", []),
}
# Each method's arguments and results.
METHODS = {
    "GetLayout": (("i", "i", "as"), ("u", "(ia{sv}av)")),
    "GetGroupProperties": (("ai", "as"), ("a(ia{sv})",)),
    "GetProperty": (("i", "s"), ("v",)),
    "Event": (("i", "s", "v", "u"), ()),
    "EventGroup": (("a(isvu)",), ("ai",)),
    "AboutToShow": (("i",), ("b",)),
    "AboutToShowGroup": (("ai",), ("ai", "ai")),
}
SIGNALS = {"LayoutUpdated": ("u", "i"), "ItemsPropertiesUpdated": ("a(ia{sv})", "a(ias)")}

_ROOT = 0
# xfce reports an opening and never the closing, so there the rows stand still for this long, or until the next opening.
_LONGEST_OPEN_SECONDS = 120
_CLOSED_TICK_SECONDS = 10

_DEFAULTS = {"type": ("s", "standard"), "visible": ("b", True), "enabled": ("b", True), "toggle-state": ("i", -1)}
_DEFAULTS |= dict.fromkeys(("label", "icon-name", "toggle-type", "children-display"), ("s", ""))

Properties = dict[str, tuple[str, Any]]


class DBusMenu:
    def __init__(self, emit: Callable[..., None], post: Callable[[Command], None], clock: Callable[[], float]) -> None:
        self._emit, self._post, self._clock = emit, post, clock
        self.only_first_underscore = False
        self._build: Callable[..., Menu] = lambda blank_pages: ()
        self._laid_out: Callable[..., Menu] = self._build
        self._last_shown: dict[int, Item] = {}  # the rows of the last opening, for a click that comes late
        self._stale = False
        self._open_until = self._synced_at = 0.0
        self._open_seconds = _LONGEST_OPEN_SECONDS
        self._reported_open = self._fetches_by_level = False
        self._revision = 1
        self._next_id = itertools.count(1)
        self._ids: dict[tuple[int, str], int] = {}
        self._items = {_ROOT: Item("root", "warmtray")}
        self._children: dict[int, list[int]] = {_ROOT: []}

    def update(self, build: Callable[..., Menu], *, only_time_changed: bool) -> None:
        self._build, self._stale = build, True
        now = self._clock()
        # A change cannot wait for the opening: xfce sizes a menu before it asks for it.
        if not only_time_changed or now < self._open_until or now > self._synced_at + _CLOSED_TICK_SECONDS:
            self._sync()

    def closed(self) -> None:
        self._open_until, self._reported_open = 0, False

    def GetLayout(self, parent: int, depth: int, names: list[str]) -> tuple[Any, ...]:
        if self._stale:
            self._sync()
        self._fetches_by_level = depth == 1
        if parent == _ROOT:
            self._offer_submenus(parent)
        return self._revision, self._layout(parent, depth, names)

    def GetGroupProperties(self, ids: list[int], names: list[str]) -> tuple[Any, ...]:
        return ([(one, self._properties(self._items[one], names)) for one in ids or self._items if one in self._items],)

    def GetProperty(self, item_id: int, name: str) -> tuple[Any, ...]:
        return ((_DEFAULTS | self._properties(self._items[item_id], []))[name],)

    def Event(self, item_id: int, kind: str, data: object, timestamp: int) -> tuple[Any, ...]:
        item = self._items.get(item_id) or self._last_shown.get(item_id)
        if kind == "opened":
            self.AboutToShow(item_id)
            self._reported_open |= item_id == _ROOT
            self._open_until = self._clock() + self._open_seconds
        elif kind == "clicked" and item and item.command:
            self._post(item.command)
            self.closed()
        elif kind == "closed" and item_id == _ROOT:
            # Some hosts report the click after the closing, so its row has to stay until the next update.
            self.closed()
            self._stale, self._open_seconds = True, 3600  # this host says when it closes
        return ()

    def EventGroup(self, events: list[tuple[int, str, object, int]]) -> tuple[Any, ...]:
        unknown = [event[0] for event in events if event[0] not in self._items]
        for event in events:
            self.Event(*event)
        return (unknown,)

    def AboutToShow(self, item_id: int) -> tuple[Any, ...]:
        revision, now = self._revision, self._clock()
        if item_id == _ROOT and not (self._reported_open and now < self._open_until):
            self.closed()
            self._sync()
            self._open_until, self._last_shown = now + self._open_seconds, {}
        elif item_id != _ROOT:
            if now < self._open_until:
                self._open_until = now + self._open_seconds
            if (item := self._items.get(item_id)) and self._needs_filling(item):
                self._open_until = now + self._open_seconds
                self._sync(item.key)
            self._offer_submenus(item_id)
        return (revision != self._revision,)

    def AboutToShowGroup(self, ids: list[int]) -> tuple[Any, ...]:
        return [one for one in ids if self.AboutToShow(one)[0]], [one for one in ids if one not in self._items]

    def _needs_filling(self, item: Item) -> bool:
        """Plasma places a page before it has fetched it again, so there the pages are filled a level ahead."""
        return any(page.children == BLANK_PAGE for page in (item, *(item.children if self._fetches_by_level else ())))

    def _offer_submenus(self, parent: int) -> None:
        """Plasma fetches a submenu only as it opens, and so places it, still empty, off the edge of the screen."""
        for one in self._children.get(parent, ()) if self._fetches_by_level else ():
            if one in self._children:
                self._emit("LayoutUpdated", self._revision, one)

    def _sync(self, page_to_fill: str = "") -> None:
        self._stale, self._synced_at = False, self._clock()
        if self._synced_at < self._open_until:
            menu = self._items[_ROOT].children
            if page_to_fill:  # as it was when the menu opened, so that each session is on one page
                menu = keep_layout(menu, self._laid_out(blank_pages=False), page_to_fill)
            menu = keep_layout(menu, self._build(blank_pages=False))
        else:
            self._last_shown = self._last_shown or self._items
            # Hosts fetch the whole menu at each change, so the pages of a long list stay blank until they are opened.
            self._laid_out, menu = self._build, self._build(blank_pages=True)
        old_ids, old_items, old_children = self._ids, self._items, self._children
        ids: dict[tuple[int, str], int] = {}
        items, children = {_ROOT: Item("root", "warmtray", children=menu)}, dict[int, list[int]]()
        changed: list[int] = []
        pending = [_ROOT]
        while pending:
            parent = pending.pop()
            children[parent] = []
            for item in items[parent].children:
                item_id = ids[parent, item.key] = old_ids.get((parent, item.key)) or next(self._next_id)
                items[item_id] = item
                children[parent].append(item_id)
                if item.children:
                    pending.append(item_id)
                if (old := old_items.get(item_id, item)) is not item and old.appearance != item.appearance:
                    changed.append(item_id)
        self._ids, self._items, self._children = ids, items, children
        if changed:
            self._emit(
                "ItemsPropertiesUpdated", [(one, self._changes(old_items[one], items[one])) for one in changed], []
            )
        if children != old_children:
            self._revision += 1
            self._emit("LayoutUpdated", self._revision, _ROOT)

    def _changes(self, old: Item, new: Item) -> Properties:
        before = self._properties(old, [])
        return {name: value for name, value in self._properties(new, []).items() if before.get(name) != value}

    def _layout(self, item_id: int, depth: int, names: list[str]) -> tuple[Any, ...]:
        below = [
            ("(ia{sv}av)", self._layout(one, depth - 1, names)) for one in self._children.get(item_id, ()) if depth
        ]
        return item_id, self._properties(self._items[item_id], names), below

    def _properties(self, item: Item, names: list[str]) -> Properties:
        if not item.label:
            found: Properties = {"type": ("s", "separator")}
        else:
            # An underscore marks a shortcut key. GNOME's extension undoes only the first doubled one.
            label = item.label.replace("_", "__", 1 if self.only_first_underscore else -1)
            found = {"label": ("s", label), "enabled": ("b", item.enabled)}
        if item.checked is not None:
            kind = "radio" if item.one_of_several else "checkmark"
            found |= {"toggle-type": ("s", kind), "toggle-state": ("i", int(item.checked))}
        if item.children:
            found["children-display"] = ("s", "submenu")
        return {name: value for name, value in found.items() if name in names} if names else found
