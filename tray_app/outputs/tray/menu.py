"""The menu as data, the same on every system."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core import wording
from tray_app.core.commands import Action, Command, Configure, KeepWarm, Mute, Snooze
from tray_app.core.expiry import State
from tray_app.core.messages import keep_warm
from tray_app.core.projects import labels
from tray_app.core.settings import LARGE_TOKENS
from tray_app.core.view import Look, Row, View

_INLINE_ROWS = 16
_COMPACT_ROWS = 8
_PAGE_ROWS = 24
_MOST_UNPAGED_ROWS = 200  # GNOME makes a widget of each, inside the shell
_INDENT = " " * 6
_HOLDS = (1800, 3600, 2 * 3600, 4 * 3600)
_HOLD_HINT = "To keep it warm: warmtray install --hold, then finish a turn"
_SNOOZES = (1800, 3600, 4 * 3600, 12 * 3600)


class Item(Struct, frozen=True):
    key: str  # unique in the whole menu, and the same for as long as the row means the same
    label: str = ""  # empty: a separator
    command: Command | None = None
    checked: bool | None = None
    children: tuple["Item", ...] = ()
    one_of_several: bool = False

    @property
    def enabled(self) -> bool:
        return self.command is not None or bool(self.children)

    @property
    def appearance(self) -> object:
        return self.label, self.checked, self.enabled


Menu = tuple[Item, ...]
_PRICE_NOTE = Item("prices", wording.LIST_PRICE_NOTE)
BLANK_PAGE = (Item("blank", "…"),)  # an empty submenu would not open


def build_menu(view: View, now: float, *, compact: bool = False, blank_pages: bool = False) -> Menu:
    """`compact` is for GNOME, whose rows are tall, whose top level cannot scroll, and whose third level gets no room.

    With `blank_pages`, the pages of a long list are left for the backend to fill as they are opened.
    """
    names = labels(row.project for row in view.rows)
    main = [row for row in view.listed if row.attended]
    cold = [row for row in view.rows if row.attended and not row.listed and row.look is Look.COLD]
    unattended = [row for row in view.listed if not row.attended]
    inline = next(_pages(main, _COMPACT_ROWS if compact else _INLINE_ROWS))

    items = [Item("total", wording.total_at_risk(view.at_risk) if view.rows else "No Claude Code sessions yet")]
    if view.lost_today_usd is not None:
        items.append(Item("lost", f"Lost today: {wording.dollars(view.lost_today_usd)}"))
    if view.warming_today.spent_usd or view.warming_today.saved_usd:
        items.append(Item("warming", f"Warming today: {wording.warming_result(view.warming_today)}"))
    items += [Item(f"problem:{i}", "⚠ " + wording.plain(text, 110)) for i, text in enumerate(view.problems)]
    if view.snoozed_until:
        items.append(Item("wake", f"Snoozed until {wording.time_of_day(view.snoozed_until)}: click to end", Snooze(0)))
    sessions = list(_grouped("main", inline, names, now))
    for key, title, rows in (
        ("more", "More sessions", main[len(inline) :]),
        ("cold", "Cold but still open", cold),
        ("ended", "Ended or scripted", unattended),
    ):
        if rows:
            listed = _unpaged(key, rows, names, now) if compact else _paged(key, rows, names, now, blank_pages)
            sessions.append(Item(key, f"{title} ({len(rows)})", children=listed))
    if sessions:
        items += [Item("above sessions"), *sessions, *([] if compact else [_PRICE_NOTE])]
    return (*items, Item("above controls"), *_keep_all_warm(main, now), *_controls(view, compact))


def keep_layout(shown: Menu, latest: Menu, page_to_fill: str = "") -> Menu:
    """The latest labels on the rows that are on screen. While a menu is open, no row may move under the pointer."""
    by_key = {item.key: item for item in walk(latest)}

    def kept(item: Item) -> Item:
        if item.key == page_to_fill:
            return by_key.get(item.key, item)
        children = tuple(map(kept, item.children))
        if item.key in by_key:
            return replace(by_key[item.key], children=children)
        gone = _INDENT + "(no longer listed)" if item.key.startswith("session:") else item.label
        return replace(item, label=gone, command=None, children=children)

    return tuple(map(kept, shown))


def walk(menu: Menu) -> Iterator[Item]:
    for item in menu:
        yield item
        yield from walk(item.children)


def _keep_all_warm(rows: Sequence[Row], now: float) -> Iterator[Item]:
    large = [row for row in rows if (row.clock.context_tokens or 0) >= LARGE_TOKENS]
    if offers := _offers("hold all", large, now):
        yield Item("hold all", "Keep all large sessions warm", children=offers)
    if held := tuple(row.session_id for row in rows if row.holding and row.holding.limits.since):
        yield Item("release all", "Stop keeping sessions warm", KeepWarm(held, 0))


def _hold_items(row: Row, now: float) -> Menu:
    if row.holding and row.holding.limits.since:
        return (Item(f"release:{row.session_id}", "Stop keeping warm", KeepWarm((row.session_id,), 0)),)
    return _offers(f"hold:{row.session_id}", [row], now) if row.holdable_until else ()


def _offers(key: str, rows: Sequence[Row], now: float) -> Menu:
    return tuple(Item(f"{key}:{seconds}", *offer) for seconds in _HOLDS if (offer := keep_warm(rows, seconds, now)))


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
        for mode, label in (("confirm", "Hold the prompt once"), ("note", "Show a note"), ("off", "Do nothing"))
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


def _by_project(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.project.root, []).append(row)
    return list(groups.values())


def _pages(rows: Sequence[Row], size: int) -> Iterator[list[Row]]:
    """The soonest rows first, in pages that fit a screen with their project rows."""
    page, roots = list[Row](), set[str]()
    for row in rows:
        if len(page) + len(roots) + (row.project.root not in roots) >= size:
            yield page
            page, roots = [], set()
        page.append(row)
        roots.add(row.project.root)
    yield page


def _paged(key: str, rows: Sequence[Row], names: Mapping[str, str], now: float, blank: bool) -> Menu:
    pages = list(_pages(rows, _PAGE_ROWS))
    if len(pages) == 1:
        return tuple(_grouped(key, rows, names, now))
    return tuple(
        Item(
            f"{key}:{number}",
            f"Page {number}: {wording.plain(names[page[0].project.root], 44)}, …",
            children=BLANK_PAGE if blank else tuple(_grouped(f"{key}:{number}", page, names, now)),
        )
        for number, page in enumerate(pages, 1)
    )


def _unpaged(key: str, rows: Sequence[Row], names: Mapping[str, str], now: float) -> Menu:
    """One list that scrolls. Of each session's submenu, only the first thing to click is left."""
    items = []
    for item in _grouped(key, rows[:_MOST_UNPAGED_ROWS], names, now):
        items.append(replace(item, children=()))
        items += [replace(first, label=_INDENT * 2 + first.label) for first in item.children[:1] if first.command]
    if len(rows) > _MOST_UNPAGED_ROWS:
        items.append(Item(f"{key}:rest", f"{len(rows) - _MOST_UNPAGED_ROWS:,} more: see warmtray status --all"))
    return tuple(items)


def _grouped(place: str, rows: Sequence[Row], names: Mapping[str, str], now: float) -> Iterator[Item]:
    for group in _by_project(rows):
        project, muted = group[0].project, group[0].muted
        label = f"{wording.plain(names[project.root], 44)} — {'muted' if muted else 'click to mute'}"
        yield Item(f"project:{place}:{project.root}", label, Mute(project, not muted), muted)
        for row in group:
            summary, details = _described(row)
            details = _hold_items(row, now) + details
            yield Item(f"session:{row.session_id}", _INDENT + wording.time_left(row, now) + summary, children=details)


@lru_cache(1024)
def _described(row: Row) -> tuple[str, Menu]:
    """All of a session's entry that does not tick."""
    clock, cost = row.clock, wording.cost(row)
    cold = clock.state is State.COLD
    summary = (
        wording.plain(row.title or row.name or row.session_id[:8], 32),
        clock.context_tokens and wording.tokens(clock.context_tokens),
        f"{cost} to resume" if cold and row.cost_at_risk_usd and not row.in_flight else cost,
        row.look is not Look.HOT and wording.ACTIVITIES.get(row.activity),
        row.held and "kept warm",
    )
    lasts = clock.ttl_seconds and wording.lifetime(clock.ttl_seconds) + (", assumed" if clock.ttl_assumed else "")
    until = clock.expires_at and wording.time_of_day(clock.expires_at, seconds=True)
    shared = row.tokens_at_risk and (clock.context_tokens or 0) - row.tokens_at_risk
    details = {
        "title": row.title and wording.plain(row.title, 80),
        "state": clock.reason and f"{clock.state.capitalize()}: {wording.REASONS[clock.reason]}",
        "expiry": until and f"{'Expired' if cold else 'Expires'} at {until} (cache lifetime {lasts})",
        "stake": (stake := wording.stake(row)) and f"{'To send again' if cold else 'At risk'}: {stake}",
        "shared": shared and f"The other {wording.tokens(shared)} are shared with other sessions",
        "holding": wording.hold_status(row),
        "model": clock.model and f"Model: {wording.plain(clock.model)}",
        "folder": row.cwd and f"Folder: {wording.plain(row.cwd if len(row.cwd) < 70 else '…' + row.cwd[-68:], 70)}",
        "no hold": row.counting and row.attended and not row.holdable_until and not row.holding and _HOLD_HINT,
        "id": f"Session: {wording.plain(row.session_id)}",
    }
    items = tuple(Item(f"{name}:{row.session_id}", text) for name, text in details.items() if text)
    return "".join(f"  ·  {part}" for part in summary if part), items
