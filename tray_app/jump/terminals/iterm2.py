"""Raises an iTerm2 pane, tab and window."""

from functools import partial

from tray_app.jump.adapters import Terminal
from tray_app.jump.terminals.applescript import ADVICE, raise_tab

# The loops refer to windows by position, so the window, which moves when it is selected, comes last.
SCRIPT = """
on run argv
    set wantedTty to item 1 of argv
    tell application id "com.googlecode.iterm2"
        repeat with eachWindow in windows
            repeat with eachTab in tabs of eachWindow
                repeat with eachSession in sessions of eachTab
                    if tty of eachSession is wantedTty then
                        select eachTab
                        select eachSession
                        select eachWindow
                        activate
                        return "raised"
                    end if
                end repeat
            end repeat
        end repeat
    end tell
end run
"""

ITERM2 = Terminal(processes="iterm2|itermserver.*", name="iTerm2", select_tab=partial(raise_tab, SCRIPT), advice=ADVICE)
