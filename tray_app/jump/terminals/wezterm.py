"""Selects a WezTerm tab and pane, with its command line."""

import os
from pathlib import Path

from tray_app.jump.adapters import Tab, Terminal
from tray_app.jump.calls import output_of
from tray_app.jump.seat import Seat


def select_tab(seat: Seat) -> Tab:
    program = Path(seat.host.exe()).with_stem("wezterm")
    pane = int(seat.variables["WEZTERM_PANE"])
    environment = {**os.environ, "WEZTERM_UNIX_SOCKET": seat.variables["WEZTERM_UNIX_SOCKET"]}
    output_of([str(program), "cli", "--no-auto-start", "activate-pane", f"--pane-id={pane}"], environment=environment)
    # That also succeeds in a workspace which no window shows, so the window's title has to confirm it.
    return Tab.UNKNOWN


WEZTERM = Terminal(processes="wezterm-gui", name="WezTerm", select_tab=select_tab)
