"""Deletes the state files that we wrote for sessions that are long over."""

import os
from collections.abc import Callable

from tray_app.claude.layout import state_files
from tray_app.claude.ownership import ours_among
from tray_app.files.atomic import try_to_remove


def remove_old_state_files(claude_dir: str, *, before: float, is_in_use: Callable[[str], bool]) -> None:
    """Deletes those of our files that were last written before that instant, unless they are in use."""
    unused = [path for path in state_files(claude_dir) if not is_in_use(path)]
    old = [path for path in unused if modified_before(path, before)]
    for path in ours_among(old):
        try_to_remove(path)


def modified_before(path: str, instant: float) -> bool:
    """False for a file that is gone."""
    try:
        return os.stat(path).st_mtime < instant
    except OSError:
        return False
