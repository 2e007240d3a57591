"""Puts the menu together: the totals, the sessions and the controls."""

from tray_app.core.view import View
from tray_app.present import cards, wording
from tray_app.present.actions import Action, Configure, Snooze
from tray_app.tray.hold_items import away_items
from tray_app.tray.items import Item, Menu
from tray_app.tray.session_items import session_items

_SNOOZES = (1800, 3600, 4 * 3600, 12 * 3600)
_PRICE_NOTE = Item("prices", wording.LIST_PRICE_NOTE)


def build_menu(view: View, now: float, *, compact: bool = False, blank_pages: bool = False) -> Menu:
    """`compact` is for GNOME, whose rows are tall, whose top level cannot scroll, and whose third level gets no room.

    With `blank_pages`, the pages of a long list are left for the backend to fill as they are opened.
    """
    items = [Item("total", cards.total_at_risk(view.at_risk) if view.rows else "No recent Claude Code sessions")]
    if view.lost_today_usd is not None:
        items.append(Item("lost", f"Lost today: {wording.dollars(view.lost_today_usd)}"))
    if view.warming_today.spent_usd or view.warming_today.saved_usd:
        items.append(Item("warming", f"Warming today: {wording.warming_result(view.warming_today)}"))
    items += [Item(f"problem:{i}", "⚠ " + wording.sanitise_line(text, 110)) for i, text in enumerate(view.problems)]
    if view.snoozed_until:
        items.append(Item("wake", f"Snoozed until {wording.time_of_day(view.snoozed_until)}: click to end", Snooze(0)))
    if sessions := session_items(view, now, compact, blank_pages):
        items += [Item("above sessions"), *sessions, *([] if compact else [_PRICE_NOTE])]
    return (*items, Item("above controls"), *away_items(view, now, compact), *_controls(view, compact))


def _controls(view: View, compact: bool) -> Menu:
    settings = view.settings
    snoozes = tuple(Item(f"snooze:{s}", f"For {wording.duration(s)}", Snooze(s)) for s in _SNOOZES)
    # GNOME draws no box beside an unchecked row, so the state is in the words too.
    switches = [
        Item(key, f"{name}: {'on' if on else 'off'}", Configure(key, not on), on)
        for key, name, on in (
            ("sound", "Sound", settings.sound),
            ("reminder", "Ten-minute reminder", settings.reminder),
        )
    ]
    cold_sends = tuple(
        Item(f"cold_send:{mode}", label, Configure("cold_send", mode), settings.cold_send == mode, one_of_several=True)
        for mode, label in (("confirm", "Ask me first"), ("note", "Show a note"), ("off", "Do nothing"))
    )
    cold_send = Item("cold_send", "Before a cold send", children=cold_sends)
    tools = Item("test", "Test alert", Action.TEST_ALERT), Item("config", "Open config", Action.OPEN_CONFIG)
    options: Menu = (*switches, cold_send, *tools)
    if compact:
        inside = (*switches, *tools, Item("cold_send", f"{cold_send.label}:"), *cold_sends, _PRICE_NOTE)
        options = (Item("options", "Settings", children=inside),)
    return (
        Item("snooze", "Snooze all alerts", children=snoozes),
        Item("report", "Open report", Action.OPEN_REPORT),
        *options,
        Item("quit", "Quit", Action.QUIT),
    )
