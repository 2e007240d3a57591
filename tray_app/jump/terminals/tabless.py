"""Terminals that have no tabs, so that their window is all there is to reach."""

from tray_app.jump.adapters import Tab, Terminal

TABLESS = Terminal(processes="alacritty|foot|st|xterm", select_tab=lambda seat: Tab.IN_FRONT)
