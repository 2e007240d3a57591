"""Takes the three steps of a jump (pane, tab, window) and words the result."""

import os
from contextlib import suppress

from tray_app.jump import hosts
from tray_app.jump.adapters import HOST_ERRORS, Pane, Tab, Terminal
from tray_app.jump.arrival import Arrival
from tray_app.jump.seat import Seat, find_seat, join_desktop, name_of
from tray_app.jump.windows import Outcome, bring_up_window

MAX_NESTING = 5  # multiplexers can be attached to each other in a ring
SHORTFALLS = {
    Outcome.TAB_UNSURE: "where its tab may be behind another",
    Outcome.SEVERAL_WINDOWS: "in one of several windows that cannot be told apart",
    Outcome.REFUSED: "whose window the desktop would not raise",
    Outcome.NO_WINDOW: "which has no window that can be raised from here",
}


def travel(pid: int, title: str) -> Arrival:
    """Changes this process's environment, so it belongs in a process of its own."""
    seat = find_seat(pid, hosts.is_host)
    panes: list[Pane] = []
    while len(panes) < MAX_NESTING and (multiplexer := hosts.multiplexer_named(name_of(seat.host))):
        try:
            pane = multiplexer.select_pane(seat)
        except HOST_ERRORS:
            return _short_of(_places(panes, name_of(seat.host).partition(":")[0]), "which did not show its pane")
        panes.append(pane)
        if pane.client_pid is None:
            return _short_of(_places(panes), "which no terminal shows", command=pane.attach_command)
        # The multiplexer's own ancestors and variables are those of whichever terminal first started it.
        seat = find_seat(pane.client_pid, hosts.is_host)

    join_desktop(seat)
    terminal = hosts.terminal_named(name_of(seat.host))
    tab = _select_tab(terminal, seat)
    outcome = Outcome.IN_FRONT if tab is Tab.RAISED else bring_up_window(seat, terminal, tab, title)

    place = _places(panes, terminal.name or name_of(seat.host))
    if outcome is Outcome.IN_FRONT:
        return _arrival_at_window(place, panes)
    command = panes[0].attach_command if panes and outcome is not Outcome.TAB_UNSURE else None
    return _short_of(place, SHORTFALLS[outcome], advice=_advice(terminal, tab, outcome), command=command)


def _select_tab(terminal: Terminal, seat: Seat) -> Tab:
    with suppress(*HOST_ERRORS):
        return terminal.select_tab(seat)
    return Tab.UNKNOWN


def _advice(terminal: Terminal, tab: Tab, outcome: Outcome) -> str:
    if outcome is Outcome.NO_WINDOW and "WAYLAND_DISPLAY" in os.environ:
        return "On Wayland, windows can be raised only on sway, Hyprland and KDE."
    return terminal.advice if tab is Tab.UNKNOWN else ""


def _arrival_at_window(place: str, panes: list[Pane]) -> Arrival:
    for pane in panes:
        if not pane.selected:
            return _short_of(place, "where its pane may be behind another", advice=pane.advice)
    return Arrival(reached=True)


def _places(panes: list[Pane], *outer: str) -> str:
    return ", in ".join([*(pane.place for pane in panes), *outer])


def _short_of(place: str, shortfall: str, *, advice: str = "", command: str | None = None) -> Arrival:
    sentence = f"It is in {place}, {shortfall}."
    if command:
        sentence += f" Run: {command}"
    elif advice:
        sentence += f" {advice}"
    return Arrival(reached=False, whereabouts=sentence, command=command)
