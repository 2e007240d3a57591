"""Finds the session that a command-line argument names."""

from collections.abc import Callable, Sequence

from tray_app.core.view import Row
from tray_app.present.cards import Card
from tray_app.present.wording import sanitise_line


class NoSuchSession(Exception):
    """The name fits none, or several."""

    def __init__(self, name: str, matches: Sequence[Row]) -> None:
        self.ambiguous = bool(matches)
        fits = (
            f"Several sessions fit {sanitise_line(name, 200)}:"
            if matches
            else f"No recent session fits {sanitise_line(name, 200)}."
        )
        super().__init__(fits + listing(matches))


def listing(rows: Sequence[Row]) -> str:
    """A line for each, with the id to name it by."""
    return "".join(f"\n  {sanitise_line(row.session_id, 128)}  {Card(row).name}" for row in rows)


def find_session(rows: Sequence[Row], name: str) -> Row:
    """By id, then its own name or title, then its project's name, then the start of an id."""
    tests: tuple[Callable[[Row], bool], ...] = (
        lambda row: row.session_id == name,
        lambda row: name.casefold() in ((row.name or "").casefold(), (row.title or "").casefold()),
        lambda row: row.project.name == name,
    )
    if not name:
        raise NoSuchSession(name, [])
    for test in tests:
        if matches := [row for row in rows if test(row)]:
            # A name is often used again, and then means the session that is still open.
            return _only(name, [row for row in matches if row.attended] or matches)
    return _only(name, [row for row in rows if row.session_id.startswith(name.lower())])


def _only(name: str, matches: Sequence[Row]) -> Row:
    if len(matches) != 1:
        raise NoSuchSession(name, matches)
    return matches[0]
