"""Opens the display that `watch --display` names."""

import os
import sys

from tray_app.notify.notifier import ChannelError
from tray_app.present.display import Display
from tray_app.terminal.displays import plain_lines, terminal_title
from tray_app.terminal.live import LiveTable
from tray_app.terminal.tmux import TmuxBar

_WHERE = {"tmux": "tmux's status bar", "ansi": "this terminal's title", "windows": "each session's tab title"}


def open_display(name: str, *, interval: float, once: bool) -> Display:
    """With `once`, a title or a bar stays set."""
    on_terminal = sys.stdout.isatty()
    if name == "auto":
        name = _best_display(on_terminal=on_terminal)
    if name == "stdout":
        return LiveTable(sys.stdout) if on_terminal else plain_lines(sys.stdout)
    if on_terminal and not once:
        print(f"The countdown is in {_WHERE[name]}; --display stdout shows a table. Ctrl+C ends it.", file=sys.stderr)
    if name == "tmux":
        return TmuxBar(restores=not once, plans_ahead=not once and interval <= 1)
    if name == "ansi":
        return terminal_title(sys.stdout, restores=not once)
    if sys.platform == "win32":
        from tray_app.terminal.windows_tabs import windows_tabs

        return windows_tabs(restores=not once)
    raise ChannelError("--display windows works only on Windows")


def _best_display(*, on_terminal: bool) -> str:
    if sys.platform == "win32" and on_terminal:
        return "windows"
    if os.environ.get("TMUX"):
        return "tmux"
    return "ansi" if on_terminal else "stdout"
