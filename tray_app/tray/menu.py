"""Puts the menu together: the totals, the sessions and the controls."""

from enum import Enum, auto

from msgspec.structs import replace

from tray_app import __version__
from tray_app.core.view import View
from tray_app.present import actions, totals, wording
from tray_app.tray.away_items import away_items
from tray_app.tray.items import Item, Menu
from tray_app.tray.session_items import SessionList, active_rows

_MOST_ROWS = 29
_SMALL_SCREEN_PIXELS = 768
_COMPACT_ROW_PIXELS = 37
_COMPACT_FRAME_PIXELS = 120  # the top bar, the margins and the separators
# GNOME opens a submenu inside the menu, in whatever height the screen has left.
_COMPACT_SUBMENU_PIXELS = 130
_SNOOZES_SECONDS = (1800, 3600, 4 * 3600, 12 * 3600)
_COLD_SEND_CHOICES = {"confirm": "Ask me first", "note": "Show a note", "off": "Do nothing"}
_ALERT_CHOICES = {"quiet": "Quiet: one for each expiry", "escalating": "Escalating: chimes and a countdown"}


class Change(Enum):
    """The most that can differ between two menus."""

    TIME = auto()
    CONTENT = auto()
    ORDER = auto()
    HEIGHT = auto()


def change_between(before: View | None, after: View | None) -> Change:
    """A quick guess, which builds neither menu."""
    if before is after:
        return Change.TIME
    if not before or not after or _height_signs(before) != _height_signs(after):
        return Change.HEIGHT
    return Change.CONTENT if _order(before) == _order(after) else Change.ORDER


def _height_signs(view: View) -> object:
    wanted = sum(row.wanted for row in view.listed)
    counts = wanted, len(view.listed), len(view.needing_you), len(view.limits), len(view.problems)
    extra_rows = (
        view.snoozed_until,
        view.lost_today_usd,
        view.warming_today.spent_usd,
        actions.held_on_request(view.listed),
    )
    return counts, [bool(sign) for sign in extra_rows]


def _order(view: View) -> list[str]:
    return [row.session_id for row in (*view.needing_you, *active_rows(view))]


def build_menu(view: View, now: float, *, compact: bool = False, screen_height: int | None = None) -> Menu:
    """`compact` is for GNOME, whose rows are tall and whose top level cannot scroll."""
    sessions = SessionList(view, now, compact=compact)
    head = _head(view, now, compact=compact)
    pressing = sessions.pressing_items()
    controls = _controls(view, now, compact=compact)
    most_rows = _most_compact_rows(screen_height or _SMALL_SCREEN_PIXELS) if compact else _MOST_ROWS
    room = most_rows - len(head) - len(pressing) - len(controls)

    items = head
    for name, section in (("pressing", pressing), ("sessions", sessions.items(room)), ("controls", controls)):
        if section:
            items += [Item(f"above {name}"), *section]
    return tuple(items)


def _most_compact_rows(screen_height: int) -> int:
    pixels_for_rows = screen_height - _COMPACT_FRAME_PIXELS - _COMPACT_SUBMENU_PIXELS
    return min(pixels_for_rows // _COMPACT_ROW_PIXELS, _MOST_ROWS)


def _controls(view: View, now: float, *, compact: bool) -> list[Item]:
    items = [
        *away_items(view, now, compact=compact),
        _snooze_item(),
        Item("report", "Open report", actions.OpenReport()),
        Item("settings", "Settings", children=_settings_items(view)),
        Item("quit", "Quit", actions.Quit()),
    ]
    if not compact:
        # A tall menu can cover the icon, and then a second click on the icon lands on what is at the bottom.
        items += [Item("above version"), Item("version", f"warmtray {__version__}")]
    return items


def _head(view: View, now: float, *, compact: bool) -> list[Item]:
    items = []
    for first, *rest in filter(None, (_totals(view), _limits(view, now), _problems(view))):
        items += [replace(first, children=tuple(rest))] if compact else [first, *rest]
    if view.snoozed_until:
        label = f"Snoozed until {wording.time_of_day(view.snoozed_until)}: click to end"
        items.append(Item("wake", label, actions.EndSnooze()))
    return items


def _totals(view: View) -> list[Item]:
    items = [Item("total", totals.total_at_risk(view.at_risk) if view.rows else "warmtray: no sessions yet")]
    if any(row.subscriber for row in view.rows):
        items.append(Item("dollars", totals.dollars_note(view.rows) or ""))
    if view.lost_today_usd:
        items.append(Item("lost", f"Paid for cold restarts today: {wording.dollars(view.lost_today_usd)}"))
    if view.warming_today.spent_usd or view.warming_today.saved_usd:
        items.append(Item("warming", f"Warming today: {wording.warming_result(view.warming_today)}"))
    return items


def _limits(view: View, now: float) -> list[Item]:
    """The fullest comes first, since a compact menu folds the others away."""
    lines = zip(view.limits, totals.limit_lines(view, now), strict=True)
    fullest_first = sorted(lines, key=lambda pair: -pair[0].used_percentage)
    items = [Item(f"limit:{number}", line) for number, (_, line) in enumerate(fullest_first)]
    if after_the_limit := totals.after_the_limit(view, now):
        items.append(Item("after the limit", after_the_limit))
    return items


def _problems(view: View) -> list[Item]:
    lines = [wording.sanitise_line(problem, 160) for problem in view.problems]
    return [Item(f"problem:{number}", f"⚠ {line}") for number, line in enumerate(lines)]


def _snooze_item() -> Item:
    lengths = [
        Item(f"snooze:{seconds}", f"For {wording.duration(seconds)}", actions.Snooze(seconds))
        for seconds in _SNOOZES_SECONDS
    ]
    return Item("snooze", "Snooze all alerts", children=tuple(lengths))


def _settings_items(view: View) -> Menu:
    """One level, with headings, because GNOME has no room for another."""
    settings = view.settings
    is_unknown = all(row.subscriber is None for row in view.rows)
    unsure_of_prices = [Item("prices", wording.LIST_PRICE_NOTE)] if is_unknown else []
    alerts = _choices("alerts", _ALERT_CHOICES, chosen=settings.alerts)
    if not isinstance(settings.alerts, str):
        alerts += (Item("alerts:own", "My own list, in the config", checked=True, one_of_several=True),)
    return (
        _switch("sound", "Sound", is_on=settings.sound),
        _switch("reminder", "Ten-minute reminder", is_on=settings.reminder),
        Item("above alerts"),
        Item("alerts", "Alerts:"),
        *alerts,
        Item("above cold_send"),
        Item("cold_send", "When I prompt an expired session:"),
        *_choices("cold_send", _COLD_SEND_CHOICES, chosen=settings.cold_send),
        Item("above tools"),
        Item("test", "Test alert", actions.SendTestAlert()),
        Item("config", "Open config", actions.OpenConfig()),
        *unsure_of_prices,
    )


def _switch(key: str, name: str, *, is_on: bool) -> Item:
    """GNOME draws no box beside an unchecked row, so the state is in the words too."""
    label = f"{name}: on" if is_on else f"{name}: off"
    return Item(key, label, actions.Configure(key, value=not is_on), checked=is_on)


def _choices(key: str, labels: dict[str, str], *, chosen: object) -> Menu:
    return tuple(
        Item(f"{key}:{value}", label, actions.Configure(key, value), checked=value == chosen, one_of_several=True)
        for value, label in labels.items()
    )
