"""The part of the menu that lists sessions."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from tray_app.core.cache_status import State
from tray_app.core.projects import labels
from tray_app.core.view import Look, Row, View
from tray_app.present import cards, wording
from tray_app.present.actions import Mute
from tray_app.tray.hold_items import hold_items
from tray_app.tray.items import BLANK_PAGE, INDENT, Item, Menu

_INLINE_ROWS = 16
_COMPACT_ROWS = 8
_PAGE_ROWS = 24
_MOST_UNPAGED_ROWS = 200  # GNOME makes a widget of each, inside the shell


def session_items(view: View, now: float, compact: bool, blank_pages: bool) -> list[Item]:
    names = labels(row.project for row in view.rows)
    main = [row for row in view.listed if row.attended]
    cold = [row for row in view.rows if row.attended and not row.listed and row.look is Look.COLD]
    unattended = [row for row in view.listed if not row.attended]
    # Where there is not room for all, muted sessions give way.
    fitting = next(_pages(sorted(main, key=lambda row: row.muted), _COMPACT_ROWS if compact else _INLINE_ROWS))
    inline_ids = {row.session_id for row in fitting}
    inline = [row for row in main if row.session_id in inline_ids]

    sessions = list(_grouped("main", inline, names, view, now))
    for key, title, rows in (
        ("more", "More sessions", [row for row in main if row.session_id not in inline_ids]),
        ("cold", "Cold but still open", cold),
        ("ended", "Ended or scripted", unattended),
    ):
        if rows:
            listed = (
                _unpaged(key, rows, names, view, now) if compact else _paged(key, rows, names, view, now, blank_pages)
            )
            sessions.append(Item(key, f"{title} ({len(rows)})", children=listed))
    return sessions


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


def _paged(key: str, rows: Sequence[Row], names: Mapping[str, str], view: View, now: float, blank: bool) -> Menu:
    pages = list(_pages(rows, _PAGE_ROWS))
    if len(pages) == 1:
        return tuple(_grouped(key, rows, names, view, now))
    return tuple(
        Item(
            f"{key}:{number}",
            f"Page {number}: {wording.sanitise_line(names[page[0].project.root], 44)}, …",
            children=BLANK_PAGE if blank else tuple(_grouped(f"{key}:{number}", page, names, view, now)),
        )
        for number, page in enumerate(pages, 1)
    )


def _unpaged(key: str, rows: Sequence[Row], names: Mapping[str, str], view: View, now: float) -> Menu:
    """One list that scrolls. Of each session's submenu, only the first thing to click is left."""
    items = []
    for item in _grouped(key, rows[:_MOST_UNPAGED_ROWS], names, view, now):
        items.append(replace(item, children=()))
        items += [replace(first, label=INDENT * 2 + first.label) for first in item.children[:1] if first.command]
    if len(rows) > _MOST_UNPAGED_ROWS:
        items.append(Item(f"{key}:rest", f"{len(rows) - _MOST_UNPAGED_ROWS:,} more: see warmtray status --all"))
    return tuple(items)


def _grouped(place: str, rows: Sequence[Row], names: Mapping[str, str], view: View, now: float) -> Iterator[Item]:
    for group in _by_project(rows):
        project, muted = group[0].project, group[0].muted
        label = f"{wording.sanitise_line(names[project.root], 44)} — {'muted' if muted else 'click to mute'}"
        yield Item(f"project:{place}:{project.root}", label, Mute(project, not muted), muted)
        for row in group:
            summary, details = _described(row, time.tzname)
            details = hold_items(row, view, now) + details
            yield Item(f"session:{row.session_id}", INDENT + cards.time_left(row, now) + summary, children=details)


@lru_cache(1024)
def _described(row: Row, time_zone: object) -> tuple[str, Menu]:
    """All of a session's entry that does not tick. The time zone is only part of the cache's key."""
    clock, cost = row.cache, cards.cost(row)
    cold = clock.state is State.COLD
    summary = (
        wording.sanitise_line(row.title or row.name or row.session_id[:8], 32),
        clock.context_tokens and wording.tokens(clock.context_tokens),
        f"{cost} to resume" if cold and row.cost_at_risk_usd and not row.in_flight else cost,
        row.look is not Look.HOT and cards.ACTIVITIES.get(row.activity),
        cards.kept_warm(row),
    )
    lasts = clock.ttl_seconds and wording.lifetime(clock.ttl_seconds) + (", assumed" if clock.ttl_assumed else "")
    until = clock.expires_at and wording.time_of_day(clock.expires_at, seconds=True)
    shared = row.tokens_at_risk and (clock.context_tokens or 0) - row.tokens_at_risk
    details = {
        "title": row.title and wording.sanitise_line(row.title, 80),
        "state": clock.reason and f"{clock.state.capitalize()}: {cards.REASONS[clock.reason]}",
        "expiry": until and f"{'Expired' if cold else 'Expires'} at {until} (cache lifetime {lasts})",
        "stake": (stake := cards.stake(row)) and f"{'To send again' if cold else 'At risk'}: {stake}",
        "shared": shared and f"The other {wording.tokens(shared)} are shared with other sessions",
        "holding": cards.hold_details(row),
        "model": clock.model and f"Model: {wording.sanitise_line(clock.model)}",
        "folder": row.cwd
        and f"Folder: {wording.sanitise_line(row.cwd if len(row.cwd) < 70 else '…' + row.cwd[-68:], 70)}",
        "id": f"Session: {wording.sanitise_line(row.session_id)}",
    }
    items = tuple(Item(f"{name}:{row.session_id}", text) for name, text in details.items() if text)
    return "".join(f"  ·  {part}" for part in summary if part), items
