"""Takes the names of people and projects out of `doctor`'s lines, so that they can be pasted into a bug report."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tray_app.host.git_roots import find_project

_SLASH = r"[/\\]+"  # an error message can double a backslash
_FOLDER_NAME = r"[^/\\]+(?=[/\\])"
_NAME_ENDS = r"""(?![^/\\\s'"`:;,)])"""


class PrivateNames:
    """Knows the user's folders, and what to write in place of each."""

    def __init__(self, claude_dirs: Sequence[str], working_folders: Sequence[str]) -> None:
        home = os.path.expanduser("~")
        homes = [home, os.path.realpath(home)]
        roots = [find_project(folder).root for folder in working_folders]
        # A session can run in the home folder, or above it, and then its folder is no project's name.
        projects = [folder for folder in (*working_folders, *roots) if not _holds_any(folder, [*homes, *claude_dirs])]
        stand_ins = dict.fromkeys(projects, "<project>") | dict.fromkeys(homes, "~")
        longest_first = sorted(stand_ins, key=len, reverse=True)
        self._rules = [(_pattern_for(folder), stand_ins[folder]) for folder in longest_first if Path(folder).name]
        self._rules += [
            # Claude Code names a folder of transcripts after the project's whole path.
            (rf"({_SLASH}projects{_SLASH}){_FOLDER_NAME}", r"\1<project>"),
            # Other homes, such as the one in WSL, and the user's folder on another disk.
            (rf"({_SLASH}(?:home|Users){_SLASH}){_FOLDER_NAME}", r"\1<user>"),
            (rf"({_SLASH}){re.escape(Path(home).name or '<user>')}{_NAME_ENDS}", r"\1<user>"),
        ]

    def hide(self, text: str) -> str:
        for pattern, stand_in in self._rules:
            text = re.sub(pattern, stand_in, text, flags=re.IGNORECASE)
        return text


def _holds_any(folder: str, others: Sequence[str]) -> bool:
    return any(Path(other).is_relative_to(folder) for other in others)


def _pattern_for(folder: str) -> str:
    """Matches the folder with either kind of slash, and not a longer name that starts the same."""
    names = re.split(_SLASH, folder.rstrip("/\\"))
    return r"(?<![\w~>])" + _SLASH.join(map(re.escape, names)) + _NAME_ENDS
