"""Raises a tab and window of the Terminal that comes with macOS."""

from functools import partial

from tray_app.jump.adapters import Terminal
from tray_app.jump.terminals.applescript import ADVICE, raise_tab

# The window is held by its id, because its position changes as it comes out of the Dock.
SCRIPT = """
on run argv
    set wantedTty to item 1 of argv
    tell application id "com.apple.Terminal"
        repeat with eachWindow in windows
            repeat with eachTab in tabs of eachWindow
                if tty of eachTab is wantedTty then
                    set windowId to id of eachWindow
                    set selected of eachTab to true
                    set miniaturized of window id windowId to false
                    set frontmost of window id windowId to true
                    activate
                    return "raised"
                end if
            end repeat
        end repeat
    end tell
end run
"""

APPLE_TERMINAL = Terminal(processes="terminal", name="Terminal", select_tab=partial(raise_tab, SCRIPT), advice=ADVICE)
