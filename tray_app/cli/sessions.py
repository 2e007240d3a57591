"""Finds the session that a command-line argument names."""

from collections.abc import Callable, Sequence

import click

from tray_app.cli.options import Refusal
from tray_app.core.view import Row, View
from tray_app.present.cards import Card
from tray_app.present.wording import sanitise_line

_LEAST_ID_CHARACTERS = 6  # a shorter start of an id, such as "add" or "db", is as likely to be a part of a title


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
    """By the first of these that fits: its id, its whole name, its project, the start of its id, a part of its name.

    A session's names are its title, the name that the client gives it, its branch and its worktree.
    """
    wanted = name.casefold()
    tests: tuple[Callable[[Row], bool], ...] = (
        lambda row: row.session_id == name,
        lambda row: wanted in _names(row),
        lambda row: row.project.name == name,
        lambda row: len(name) >= _LEAST_ID_CHARACTERS and row.session_id.startswith(wanted),
        lambda row: row.session_id.startswith(wanted) or any(wanted in one for one in _names(row)),
    )
    if not name:
        raise NoSuchSession(name, [])
    for test in tests:
        if matches := [row for row in rows if test(row)]:
            # A name is often used again, and then means the session that is still open.
            is_a_name = not any(row.session_id.startswith(wanted) for row in matches)
            still_open = [row for row in matches if row.attended]
            return _only(name, still_open if is_a_name and still_open else matches)
    raise NoSuchSession(name, [])


def named_or_most_pressing(view: View, name: str | None) -> Row:
    """Ends the command if there is no such session."""
    if name is None:
        if view.most_pressing is None:
            raise click.ClickException("No session needs you. `warmtray status --all` lists them all.")
        return view.most_pressing
    try:
        return find_session(view.rows, name)
    except NoSuchSession as error:
        raise Refusal(str(error)) from None


def _names(row: Row) -> list[str]:
    return [name.casefold() for name in (row.title, row.name, row.branch, row.project.worktree) if name]


def _only(name: str, matches: Sequence[Row]) -> Row:
    if len(matches) != 1:
        raise NoSuchSession(name, matches)
    return matches[0]
