"""Puts the menu together: the totals, the sessions and the controls."""

from tray_app.core.settings import Settings
from tray_app.core.view import View
from tray_app.present import actions, cards, wording
from tray_app.tray.away_items import away_items
from tray_app.tray.items import Item, Menu
from tray_app.tray.session_items import SessionList

_SNOOZES_SECONDS = (1800, 3600, 4 * 3600, 12 * 3600)
_COLD_SEND_CHOICES = {"confirm": "Ask me first", "note": "Show a note", "off": "Do nothing"}
_PRICE_NOTE = Item("prices", wording.LIST_PRICE_NOTE)


def build_menu(view: View, now: float, *, compact: bool = False) -> Menu:
    """`compact` is for GNOME, whose rows are tall, whose top level cannot scroll, and whose third level has no room."""
    items = _totals_and_problems(view)
    sessions = SessionList(view, now, compact=compact).items()
    if sessions:
        items += [Item("above sessions"), *sessions]
    if sessions and not compact:
        items.append(_PRICE_NOTE)
    return (
        *items,
        Item("above controls"),
        *away_items(view, now, compact=compact),
        _snooze_item(),
        Item("report", "Open report", actions.OpenReport()),
        *_settings_items(view.settings, compact=compact),
        Item("quit", "Quit", actions.Quit()),
    )


def _totals_and_problems(view: View) -> list[Item]:
    items = [Item("total", cards.total_at_risk(view.at_risk) if view.rows else "No recent Claude Code sessions")]
    if view.lost_today_usd is not None:
        items.append(Item("lost", f"Lost today: {wording.dollars(view.lost_today_usd)}"))
    if view.warming_today.spent_usd or view.warming_today.saved_usd:
        items.append(Item("warming", f"Warming today: {wording.warming_result(view.warming_today)}"))
    for number, problem in enumerate(view.problems):
        items.append(Item(f"problem:{number}", f"⚠ {wording.sanitise_line(problem, 110)}"))
    if view.snoozed_until:
        label = f"Snoozed until {wording.time_of_day(view.snoozed_until)}: click to end"
        items.append(Item("wake", label, actions.EndSnooze()))
    return items


def _snooze_item() -> Item:
    lengths = [
        Item(f"snooze:{seconds}", f"For {wording.duration(seconds)}", actions.Snooze(seconds))
        for seconds in _SNOOZES_SECONDS
    ]
    return Item("snooze", "Snooze all alerts", children=tuple(lengths))


def _settings_items(settings: Settings, *, compact: bool) -> Menu:
    switches = (
        _switch("sound", "Sound", is_on=settings.sound),
        _switch("reminder", "Ten-minute reminder", is_on=settings.reminder),
    )
    cold_sends = _choices("cold_send", _COLD_SEND_CHOICES, chosen=settings.cold_send)
    tools = (Item("test", "Test alert", actions.SendTestAlert()), Item("config", "Open config", actions.OpenConfig()))
    if compact:
        inside = (*switches, *tools, Item("cold_send", "Before a cold send:"), *cold_sends, _PRICE_NOTE)
        return (Item("options", "Settings", children=inside),)
    return (*switches, Item("cold_send", "Before a cold send", children=cold_sends), *tools)


def _switch(key: str, name: str, *, is_on: bool) -> Item:
    """GNOME draws no box beside an unchecked row, so the state is in the words too."""
    label = f"{name}: on" if is_on else f"{name}: off"
    return Item(key, label, actions.Configure(key, value=not is_on), checked=is_on)


def _choices(key: str, labels: dict[str, str], *, chosen: object) -> Menu:
    return tuple(
        Item(f"{key}:{value}", label, actions.Configure(key, value), checked=value == chosen, one_of_several=True)
        for value, label in labels.items()
    )
