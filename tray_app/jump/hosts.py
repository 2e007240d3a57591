"""The table of hosts. A new host is one file, and one line here."""

import re
import sys

from tray_app.jump.adapters import Desktop, Multiplexer, Terminal
from tray_app.jump.desktops import hyprland, kwin, macos, sway, x11
from tray_app.jump.multiplexers import tmux, wrappers, zellij
from tray_app.jump.seat import REMOTE_LOGINS
from tray_app.jump.terminals import apple_terminal, editors, gnome_terminal, iterm2, kitty, konsole, tabless, wezterm

MULTIPLEXERS = (
    tmux.TMUX,
    zellij.ZELLIJ,
    wrappers.RELAYS,
    wrappers.VIM,
)
TERMINALS = (
    apple_terminal.APPLE_TERMINAL,
    editors.CURSOR,
    editors.JETBRAINS,
    editors.VS_CODE,
    gnome_terminal.GNOME_TERMINAL,
    iterm2.ITERM2,
    kitty.KITTY,
    konsole.KONSOLE,
    tabless.TABLESS,
    wezterm.WEZTERM,
    Terminal(processes="windowsterminal", name="Windows Terminal"),
    Terminal(processes=REMOTE_LOGINS, name="a remote login"),
)
OTHER_TERMINAL = Terminal(processes=".*")

DESKTOPS: tuple[Desktop, ...]
if sys.platform == "win32":
    from tray_app.jump.desktops import win32

    DESKTOPS = (win32,)
else:
    # X11 is last, because a Wayland desktop offers it too, for only some of its windows.
    DESKTOPS = (macos, sway, hyprland, kwin, x11)


def multiplexer_named(name: str) -> Multiplexer | None:
    return next((host for host in MULTIPLEXERS if re.fullmatch(host.processes, name)), None)


def terminal_named(name: str) -> Terminal:
    return next((host for host in TERMINALS if re.fullmatch(host.processes, name)), OTHER_TERMINAL)


def is_host(name: str) -> bool:
    return multiplexer_named(name) is not None or terminal_named(name) is not OTHER_TERMINAL
