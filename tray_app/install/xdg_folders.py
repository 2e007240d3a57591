"""Moves a Mac user's data out of $XDG_STATE_HOME, where releases up to 0.3 kept it.

Only a shell has that variable, so a tray that started at login wrote to ~/Library meanwhile. The two are merged.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tray_app.audit.daily_file import append_to_log, read_log
from tray_app.core.holding import Holds
from tray_app.core.ledger import Day, Ledger
from tray_app.core.projects import Mutes
from tray_app.files.atomic import try_to_remove
from tray_app.files.jsonfile import FileProblem
from tray_app.storage import names
from tray_app.storage.paths import Installed, Paths, chosen_home
from tray_app.storage.state_file import StateFile


def former_paths(paths: Paths) -> Paths | None:
    """The same paths with the state folder of those releases. None if there is no other such folder."""
    state_home = os.environ.get("XDG_STATE_HOME", "")
    folder = os.path.join(state_home, "warmtray")
    if sys.platform != "darwin" or chosen_home() or not os.path.isabs(state_home) or not os.path.isdir(folder):
        return None
    if os.path.realpath(folder) == os.path.realpath(paths.state()):
        return None
    return replace(paths, known_state_folder=folder)


def move_into_library(new: Paths) -> list[str]:
    """Returns a warning for each file that has to stay where it is."""
    old = former_paths(new)
    if old is None:
        return []
    moves: dict[str, Callable[[str, str], None]] = {
        names.MUTES: _mover(Mutes, _both_mutes),
        names.HOLDS: _mover(Holds, _both_holds),
        names.LEDGER: _mover(Ledger, _both_ledgers),
        names.INSTALLED: _mover(Installed, _both_lists),
        names.UNINSTALLED: _mover(Installed, _both_lists),
        names.DAILY_LOG: _move_daily_log,
    }
    warnings = []
    for name, move in moves.items():
        if os.path.exists(old.state(name)):
            try:
                move(old.state(name), new.state(name))
            except (OSError, FileProblem) as error:
                warnings.append(f"{old.state(name)} was not moved to {new.state()}. {error}")
    with suppress(OSError):
        os.rmdir(old.state())
    return warnings


def _mover[T: Struct](kind: type[T], merge: Callable[[T, T], T]) -> Callable[[str, str], None]:
    def move(old_path: str, new_path: str) -> None:
        old_file = StateFile(old_path, kind)
        new_file = StateFile(new_path, kind)
        with new_file.locked() as new, old_file.locked() as old:
            if problem := old_file.problem or new_file.problem:
                raise FileProblem(problem)
            new_file.save(merge(old, new))
            with suppress(FileNotFoundError):  # another command was first, and `old` is empty
                os.unlink(old_path)
        try_to_remove(old_path + ".lock")

    return move


def _both_mutes(old: Mutes, new: Mutes) -> Mutes:
    return Mutes(
        projects=old.projects | new.projects,
        snoozed_until=max(old.snoozed_until, new.snoozed_until),
        dismissed=old.dismissed | new.dismissed,
    )


def _both_holds(old: Holds, new: Holds) -> Holds:
    """Of two holds on one session, the later wish counts."""
    oldest_first = sorted([*old.sessions.items(), *new.sessions.items()], key=lambda entry: entry[1].since)
    return Holds(dict(oldest_first))


def _both_ledgers(old: Ledger, new: Ledger) -> Ledger:
    days = dict(new.days)
    for date, day in old.days.items():
        other = days.get(date, Day())
        days[date] = Day(day.warms + other.warms, day.spent_usd + other.spent_usd, day.saved_usd + other.saved_usd)
    return replace(
        new,
        days=days,
        episodes=old.episodes | new.episodes,
        reservations=old.reservations | new.reservations,
        claims=old.claims | new.claims,
    )


def _both_lists(old: Installed, new: Installed) -> Installed:
    return Installed(tuple(dict.fromkeys([*old.claude_dirs, *new.claude_dirs])))


def _move_daily_log(old_path: str, new_path: str) -> None:
    """Lines add up, so a day that both logs have for a folder is taken once. The old log stays, under another name."""
    logged = {(line.day, folder) for line in read_log(new_path) for folder in line.claude_dirs}
    missing = [
        line for line in read_log(old_path) if all((line.day, folder) not in logged for folder in line.claude_dirs)
    ]
    if missing:
        append_to_log(new_path, missing)
    os.replace(old_path, f"{old_path}.moved")
