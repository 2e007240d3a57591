"""Puts each session's line in the title of its own Windows Terminal tab.

A process can set only the title of the console that it is attached to. Attaching to another means
leaving our own, so a second process with no console does it: this module, run as a program.
Each line of its input is a JSON object that maps process ids to titles.
"""

import ctypes
import json
import subprocess
import sys
from collections.abc import Sequence

from tray_app.core.view import Row, View
from tray_app.host import children
from tray_app.terminal.displays import LineDisplay

assert sys.platform == "win32"

_RESTORE_FLAG = "--restore"
_MOST_TITLE_CHARACTERS = 1024


def windows_tabs(*, restores: bool) -> LineDisplay:
    command = children.module_command(__name__)
    if restores:
        command.append(_RESTORE_FLAG)
    title_setter = subprocess.Popen(command, stdin=subprocess.PIPE, creationflags=children.NO_WINDOW)

    def write(rows: Sequence[Row], lines: list[str]) -> None:
        titles: dict[int | None, str] = {}
        for row, line in zip(rows, lines, strict=True):
            titles.setdefault(row.pid, line)  # of a process's sessions, the one that is listed first
        assert title_setter.stdin
        title_setter.stdin.write(json.dumps(titles).encode() + b"\n")
        title_setter.stdin.flush()

    def close() -> None:
        title_setter.communicate(timeout=5)

    return LineDisplay(_rows_with_a_tab, write, close)


def _rows_with_a_tab(view: View) -> list[Row]:
    return [row for row in view.listed if row.pid and row.attended]


class _Tabs:
    """Sets the titles of other processes' consoles, and remembers those that they had."""

    def __init__(self) -> None:
        self._kernel32 = ctypes.WinDLL("kernel32")
        self._kernel32.SetConsoleCtrlHandler(None, 1)  # ignores Ctrl+C, which is meant for the tab that we visit
        self._original_titles: dict[str, str] = {}

    def show(self, titles: dict[str, str]) -> None:
        """Sets these titles. A tab that is no longer named gets its own back."""
        for pid in {*self._original_titles, *titles}:
            self._kernel32.FreeConsole()
            if not self._kernel32.AttachConsole(int(pid)):
                self._original_titles.pop(pid, None)
            elif pid in titles:
                self._remember_title(pid)
                self._kernel32.SetConsoleTitleW(titles[pid])
            else:
                self._kernel32.SetConsoleTitleW(self._original_titles.pop(pid))
        self._kernel32.FreeConsole()

    def _remember_title(self, pid: str) -> None:
        if pid not in self._original_titles:
            buffer = ctypes.create_unicode_buffer(_MOST_TITLE_CHARACTERS)
            self._kernel32.GetConsoleTitleW(buffer, len(buffer))
            self._original_titles[pid] = buffer.value


def _set_titles_until_input_ends() -> None:
    """The input also ends when `watch` is killed, so the titles are restored even then."""
    tabs = _Tabs()
    for line in sys.stdin.buffer:
        tabs.show(json.loads(line))
    if _RESTORE_FLAG in sys.argv:
        tabs.show({})


if __name__ == "__main__":
    _set_titles_until_input_ends()
