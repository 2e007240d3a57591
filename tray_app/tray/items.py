"""A menu as data, and how it may change while it is open."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tray_app.present.actions import Action, GoTo, Mute, Offer
from tray_app.tray.icon import Dot

INDENT = " " * 6


class Item(Struct, frozen=True):
    """A row of the menu. With no label it is a separator."""

    key: str  # unique in the whole menu, and the same for as long as the row means the same
    label: str = ""
    action: Action | None = None
    checked: bool | None = None
    children: tuple[Item, ...] = ()
    one_of_several: bool = False
    dot: Dot | None = None  # a picture, since a native menu has no coloured text

    @property
    def enabled(self) -> bool:
        return self.action is not None or bool(self.children)

    @property
    def appearance(self) -> object:
        return self.label, self.checked, self.enabled, self.dot


Menu = tuple[Item, ...]


def item_for(offer: Offer, owner: str) -> Item:
    """`owner` tells it from the same offer elsewhere in the menu."""
    return Item(f"{offer.key}:{owner}", offer.label, offer.action)


def keep_layout(shown: Menu, latest: Menu) -> Menu:
    """The latest labels on the rows that are on screen. While a menu is open, no row may move under the pointer."""
    by_key = {item.key: item for item in walk(latest)}

    def kept(item: Item) -> Item:
        current = by_key.get(item.key) or _left_over(item)
        return replace(current, children=tuple(map(kept, item.children)))

    return tuple(map(kept, shown))


def two_levels_deep(menu: Menu) -> Menu:
    """For where a third level gets no room: a click on a row does the first thing that its submenu would offer."""
    return tuple(replace(item, children=tuple(map(_without_submenu, item.children))) for item in menu)


def changed_items(before: Menu, after: Menu) -> list[Item]:
    """The rows that look different in `after`, which `keep_layout` has made from `before`."""
    pairs = zip(walk(before), walk(after), strict=True)
    return [item for was, item in pairs if was.appearance != item.appearance]


def walk(menu: Menu) -> Iterator[Item]:
    for item in menu:
        yield item
        yield from walk(item.children)


def _without_submenu(item: Item) -> Item:
    if not item.children:
        return item
    first = item.children[0]
    label = f"{item.label}  —  {first.label}" if first.action else item.label
    return replace(item, label=label, children=(), action=first.action)


def _left_over(item: Item) -> Item:
    """What stands in an open menu for a row that has gone."""
    if isinstance(item.action, Mute | GoTo):  # its target has only moved, and the click still means the same
        return item
    label = "(no longer listed)" if item.key.startswith("session:") else item.label
    return replace(item, label=label, action=None)
