"""Picks the one window that shows a seat, and raises it. With two that could be it, it raises neither."""

import os
import re
from contextlib import suppress
from enum import Enum, auto
from pathlib import PurePath

from tray_app.jump.adapters import HOST_ERRORS, Desktop, Tab, Terminal, Window
from tray_app.jump.calls import ANSWER_SECONDS, wait_for
from tray_app.jump.hosts import DESKTOPS
from tray_app.jump.seat import Seat

# A tab that is behind never shows the mark, so this wait is part of every jump to one.
MARK_SECONDS = 0.2
TITLE_SEPARATOR = r" [-–—] | \["  # "main.py - shop - Cursor", "shop [~/shop]"


class Outcome(Enum):
    """How the window step ended."""

    IN_FRONT = auto()
    TAB_UNSURE = auto()
    SEVERAL_WINDOWS = auto()
    REFUSED = auto()
    NO_WINDOW = auto()


def bring_up_window(seat: Seat, terminal: Terminal, tab: Tab, title: str) -> Outcome:
    for desktop in DESKTOPS:
        # A variable can be left over from another desktop, so a failure only means "try the next".
        with suppress(*HOST_ERRORS):
            if windows := desktop.windows_of(seat):
                break
    else:
        return Outcome.NO_WINDOW

    if windows[0].is_whole_app:
        return _raise(desktop, windows, Outcome.TAB_UNSURE)
    if terminal.is_editor:
        return _raise(desktop, _named_after_folder(windows, seat), Outcome.TAB_UNSURE)
    if tab is Tab.IN_FRONT and len(windows) == 1:
        return _raise(desktop, windows, Outcome.IN_FRONT)
    patience = ANSWER_SECONDS if tab is Tab.IN_FRONT else MARK_SECONDS
    if marked := _showing_mark(desktop, seat, terminal, title=title, seconds=patience):
        return _raise(desktop, marked, Outcome.IN_FRONT)
    first_home = [window for window in windows if window.id == seat.variables.get("WINDOWID")]
    return _raise(desktop, first_home or windows, Outcome.TAB_UNSURE)


def _raise(desktop: Desktop, candidates: list[Window], success: Outcome) -> Outcome:
    if len(candidates) != 1:
        return Outcome.SEVERAL_WINDOWS
    with suppress(*HOST_ERRORS):
        if desktop.raise_window(candidates[0]):
            return success
    return Outcome.REFUSED


def _showing_mark(desktop: Desktop, seat: Seat, terminal: Terminal, *, title: str, seconds: float) -> list[Window]:
    """The session's own title would prove nothing: another tab can have the same."""
    mark = f"warmtray-{os.urandom(4).hex()}"

    def marked_windows() -> list[Window]:
        return [window for window in desktop.windows_of(seat) if mark in window.title]

    with suppress(*HOST_ERRORS), terminal.mark(seat, mark, title):
        return wait_for(marked_windows, seconds)
    return []


def _named_after_folder(windows: list[Window], seat: Seat) -> list[Window]:
    """Those named after the session's folder or the nearest folder above it; failing that, all."""
    with suppress(*HOST_ERRORS):
        for folder in reversed(PurePath(seat.process.cwd()).parts):
            if named := [window for window in windows if folder in re.split(TITLE_SEPARATOR, window.title)]:
                return named
    return windows
