"""Recognises the commands in Claude Code's settings that run our programs, however the user has spelt them.

An entry is a hook or the status line: an object with a "command". It is ours if that starts with one of our programs.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tray_app.install.command_lines import first_word, is_powershell, program_of, words_of
from tray_app.install.programs import own_program

HOOK = "warmtray-hook"
STATUS_LINE = "warmtray-statusline"
# Release 0.2.0 held sessions through this hook. Its program is gone, so an entry that was left would fail at each turn.
WAITER = "warmtray-waiter"


def command_of(entry: Any) -> str:
    command = entry.get("command") if isinstance(entry, dict) else None
    return command if isinstance(command, str) else ""


def runs_any(programs: tuple[str, ...], entry: Any) -> bool:
    return any(path_if_it_runs(program, entry) for program in programs)


def path_if_it_runs(program: str, entry: Any) -> str | None:
    """The path by which the entry runs this program, or None if it runs something else."""
    command = command_of(entry)
    if program not in command:
        return None
    try:
        path = command if "args" in entry else program_of(command)
    except ValueError:
        return None
    file_name = re.split(r"[\\/]", path)[-1]
    return path if file_name in (program, f"{program}.exe") else None


def wraps(program: str, entry: Any) -> bool:
    """Whether the user's own command has our program inside it, as in `nice ~/bin/warmtray-hook`."""
    if path_if_it_runs(program, entry):
        return False
    return re.search(rf"[\\/]{program}(\.exe)?(?![\w./\\-])", command_of(entry)) is not None


def is_gone(path: str) -> bool:
    """False for a path with a variable that only Claude Code's shell may know."""
    has_variable = re.search(r"\$[{A-Z]", path) is not None
    return not has_variable and shutil.which(path) is None


def users_spelling(program: str, entries: Iterable[Any]) -> str | None:
    """The program as the user has written it for the shell, if that should stay. None asks for our own path.

    People who share their settings between machines write ~, a variable or the bare name.
    """
    for entry in entries:
        path = path_if_it_runs(program, entry)
        if path is None or "args" in entry or is_powershell(entry["command"]):
            continue
        spelling = first_word(entry["command"])
        is_portable = not os.path.isabs(words_of(spelling)[0])
        if is_gone(path):
            if is_portable:
                return _from_home(own_program(program))
        elif is_portable or _is_link_to(path, own_program(program)):
            return spelling
    return None


def _from_home(path: str) -> str | None:
    if not Path(path).is_relative_to(Path.home()):
        return None
    return "~/" + shlex.quote(Path(path).relative_to(Path.home()).as_posix())


def _is_link_to(path: str, target: str) -> bool:
    return os.path.islink(path) and os.path.realpath(path) == os.path.realpath(target)
