"""Puts each session's line in the title of its own Windows Terminal tab.

A process can set only the title of the console that it is attached to. Attaching to another means
leaving our own, so a helper process with no console does it.
"""

import ctypes
import json
import subprocess
import sys
from collections.abc import Sequence
from itertools import chain

from tray_app.core.view import Row
from tray_app.terminal.displays import LineDisplay

assert sys.platform == "win32"


def windows_tabs(*, restores: bool) -> LineDisplay:
    command = [sys.executable, "-P", "-m", __name__, *(["--restore"] if restores else [])]
    helper = subprocess.Popen(command, stdin=subprocess.PIPE, creationflags=subprocess.CREATE_NO_WINDOW)

    def write(rows: Sequence[Row], lines: list[str]) -> None:
        assert helper.stdin
        titles = {row.pid: line for row, line in zip(reversed(rows), reversed(lines), strict=True)}
        helper.stdin.write(json.dumps(titles).encode() + b"\n")
        helper.stdin.flush()

    def restore() -> None:
        helper.communicate(timeout=5)

    return LineDisplay(lambda view: [row for row in view.listed if row.pid and row.attended], write, restore)


def _serve() -> None:
    """Each input line maps process ids to titles. A tab that is no longer named gets its own title back."""
    kernel32 = ctypes.WinDLL("kernel32")
    kernel32.SetConsoleCtrlHandler(None, True)  # Ctrl+C in a tab that we are visiting is not meant for us
    originals: dict[str, str] = {}
    # The input also ends when `watch` is killed.
    for line in chain(sys.stdin.buffer, [b"{}"] if "--restore" in sys.argv else []):
        titles = json.loads(line)
        for pid in {*originals, *titles}:
            kernel32.FreeConsole()
            if not kernel32.AttachConsole(int(pid)):
                originals.pop(pid, None)
                continue
            if pid not in originals:
                kernel32.GetConsoleTitleW(buffer := ctypes.create_unicode_buffer(1024), len(buffer))
                originals[pid] = buffer.value
            kernel32.SetConsoleTitleW(titles[pid] if pid in titles else originals.pop(pid))
        kernel32.FreeConsole()


if __name__ == "__main__":
    _serve()
