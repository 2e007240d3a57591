"""Runs an AppleScript that raises the tab with a given tty."""

from tray_app.jump.adapters import Tab
from tray_app.jump.calls import output_of
from tray_app.jump.seat import Seat

ADVICE = "To reach tabs, allow it in System Settings, under Privacy & Security, Automation."
SCRIPT_SECONDS = 3  # the first run waits for the user's consent


def raise_tab(script: str, seat: Seat) -> Tab:
    """The script gets the tty as its argument, and returns "raised" if it found the tab."""
    if not seat.tty:
        return Tab.UNKNOWN
    answer = output_of(["osascript", "-e", script, seat.tty], seconds=SCRIPT_SECONDS)
    return Tab.RAISED if answer.strip() == "raised" else Tab.UNKNOWN
