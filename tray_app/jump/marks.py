"""Puts a mark in a terminal's title for a moment. The window that shows the mark has that tab in front."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tray_app.jump.calls import HostError
from tray_app.jump.seat import Seat

SAVE_TITLE = "\x1b[22;2t"
SET_TITLE = "\x1b]2;{}\x07"
RESTORE_TITLE = "\x1b[23;2t"

if sys.platform == "win32":
    from tray_app.jump.desktops.win32_api import attached_console, console_title, kernel32

    @contextmanager
    def marked_title(seat: Seat, mark: str, title: str) -> Iterator[None]:
        with attached_console(seat.process.pid) as attached:
            if not attached:
                raise HostError("no console")
            original = console_title()
            kernel32.SetConsoleTitleW(mark)
            try:
                yield
            finally:
                kernel32.SetConsoleTitleW(original)

else:

    @contextmanager
    def marked_title(seat: Seat, mark: str, title: str) -> Iterator[None]:
        """A terminal that cannot save its title is left with `title`."""
        if not seat.tty:
            raise HostError("no tty")
        # Without O_NONBLOCK, a terminal stopped by Ctrl+S would hold up the write.
        tty = os.open(seat.tty, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            os.write(tty, (SAVE_TITLE + SET_TITLE.format(mark)).encode())
            try:
                yield
            finally:
                os.write(tty, (SET_TITLE.format(title) + RESTORE_TITLE).encode())
        finally:
            os.close(tty)
