"""Judges whether the menu-bar item is on screen. macOS has no call for that, so it goes by the item's window."""

from typing import Any

_MISSING = (
    "macOS does not show the icon. Allow warmtray in System Settings, Menu Bar, and in any menu bar manager. "
    "If it is not listed there, run `warmtray install`."
)
_UNDER_THE_NOTCH = "The menu bar is full, and the notch hides the icon. Remove another item from the menu bar."
_MOST_POINTS_FROM_THE_TOP = 60  # a menu bar that hides itself takes its items a little above the screen


def why_hidden(window: Any, screens: Any) -> str | None:
    """None if the window is in the menu bar of one of the screens, and clear of its notch."""
    if window is None or not window.frame().size.height:
        return _MISSING
    item = window.frame()
    for screen in screens:
        if _is_at_the_top(item, screen.frame()):
            return _UNDER_THE_NOTCH if _is_left_of_the_free_part(item, screen) else None
    return _MISSING


def _is_at_the_top(item: Any, screen: Any) -> bool:
    is_between_the_sides = screen.origin.x <= item.origin.x < _right(screen)
    return bool(is_between_the_sides and abs(_top(item) - _top(screen)) <= _MOST_POINTS_FROM_THE_TOP)


def _is_left_of_the_free_part(item: Any, screen: Any) -> bool:
    """Beside a notch, items are drawn only to its right."""
    if not screen.respondsToSelector_("auxiliaryTopRightArea"):  # before macOS 12
        return False
    free_width = screen.auxiliaryTopRightArea().size.width  # 0 with no notch
    middle = item.origin.x + item.size.width / 2
    return bool(free_width and middle < _right(screen.frame()) - free_width)


def _right(frame: Any) -> Any:
    return frame.origin.x + frame.size.width


def _top(frame: Any) -> Any:
    return frame.origin.y + frame.size.height
