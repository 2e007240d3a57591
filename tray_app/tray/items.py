"""A menu as data, and how it may change while it is open."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tray_app.present.actions import Command, Mute

INDENT = " " * 6


class Item(Struct, frozen=True):
    key: str  # unique in the whole menu, and the same for as long as the row means the same
    label: str = ""  # empty: a separator
    command: Command | None = None
    checked: bool | None = None
    children: tuple["Item", ...] = ()
    one_of_several: bool = False

    @property
    def enabled(self) -> bool:
        return self.command is not None or bool(self.children)

    @property
    def appearance(self) -> object:
        return self.label, self.checked, self.enabled


Menu = tuple[Item, ...]
BLANK_PAGE = (Item("blank", "…"),)  # an empty submenu would not open


def keep_layout(shown: Menu, latest: Menu, page_to_fill: str = "") -> Menu:
    """The latest labels on the rows that are on screen. While a menu is open, no row may move under the pointer."""
    by_key = {item.key: item for item in walk(latest)}

    def kept(item: Item) -> Item:
        if item.key == page_to_fill:
            return by_key.get(item.key, item)
        children = tuple(map(kept, item.children))
        if item.key in by_key:
            return replace(by_key[item.key], children=children)
        gone = INDENT + "(no longer listed)" if item.key.startswith("session:") else item.label
        # A project that has moved to another page can still be muted from this one.
        return replace(
            item, label=gone, command=item.command if isinstance(item.command, Mute) else None, children=children
        )

    return tuple(map(kept, shown))


def walk(menu: Menu) -> Iterator[Item]:
    for item in menu:
        yield item
        yield from walk(item.children)
