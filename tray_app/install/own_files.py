"""Knows which files are ours, and deletes them. Each goes by its name, since its folder may hold other things too."""

import glob
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress

from tray_app.claude.layout import settings_path, state_folder
from tray_app.claude.ownership import our_state_files
from tray_app.files.atomic import remove_scratch, try_to_remove, write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.install import autostart
from tray_app.install.original import old_backup_path
from tray_app.install.programs import is_usual_claude_dir
from tray_app.storage import names
from tray_app.storage.config_location import own_config_path, stop_sharing
from tray_app.storage.paths import Paths

_USERS_STATE_FILES = (names.MUTES, names.HOLDS, names.LEDGER)
# Patterns. A trailing * takes in a file's lock, its unreadable copy or its older parts.
_WORKING_STATE = (
    *(f"{name}.lock" for name in _USERS_STATE_FILES),
    f"{names.INSTALLED}*",
    f"{names.SENT_ALERTS}*",
    f"{names.TODAY}*",
    f"{names.TRAY_ICON}*",
    names.TRAY_PID,
    names.TRAY_LOCK,
)
_CACHE = (names.INDEX.format("????????") + "*", names.REPORT)
_LOGS = (f"{names.LOG}*", names.STDERR_LOG)


def user_data(paths: Paths, claude_dirs: Sequence[str]) -> list[str]:
    """The paths of what the user chose or may want to look back on, whether they exist or not."""
    unreadable_copies = [f"{name}.unreadable" for name in (*_USERS_STATE_FILES, names.RECORD)]
    history = (names.RECORD, f"{names.RECORD}-journal", names.DAILY_LOG)
    in_state_folder = [paths.state(name) for name in (*_USERS_STATE_FILES, *unreadable_copies, *history)]
    configs = [own_config_path(folder) for folder in claude_dirs]
    return [*in_state_folder, *configs, paths.log(names.PROXY_LOGS)]


def delete_user_data(paths: Paths, claude_dirs: Sequence[str]) -> None:
    _delete(user_data(paths, claude_dirs))
    shutil.rmtree(paths.log(names.PROXY_LOGS), ignore_errors=True)  # the one folder among them


def delete_working_files(paths: Paths, claude_dirs: Sequence[str]) -> None:
    """Deletes every file of ours but the user's data."""
    for folder in claude_dirs:
        _delete(our_state_files(folder))
        stop_sharing(folder)
    _delete_matching(paths.state(), _WORKING_STATE)
    _delete_matching(paths.cache(), _CACHE)
    _delete_matching(paths.log(), _LOGS)
    login_folder = os.path.dirname(autostart.location())
    settings_folders = [os.path.dirname(os.path.realpath(settings_path(folder))) for folder in claude_dirs]
    for folder in (*_our_folders(paths, claude_dirs), *claude_dirs, *settings_folders, login_folder):
        remove_scratch(folder, older_than_seconds=0)


def folders_with_kept_files(paths: Paths) -> list[str]:
    """The Claude folders in which an earlier `uninstall` left files that a purge deletes."""
    folders = load_object(paths.state(names.UNINSTALLED)).get("claude_dirs")
    return [str(folder) for folder in folders] if isinstance(folders, list) else []


def note_folders_with_kept_files(paths: Paths, claude_dirs: Sequence[str]) -> None:
    """Lets a later purge find them, now that the list of installed folders is gone."""
    folders = [
        folder
        for folder in dict.fromkeys([*claude_dirs, *folders_with_kept_files(paths)])
        if os.path.exists(own_config_path(folder)) or os.path.exists(old_backup_path(folder))
    ]
    if all(map(is_usual_claude_dir, folders)):
        try_to_remove(paths.state(names.UNINSTALLED))
    else:
        write_atomic(paths.state(names.UNINSTALLED), json.dumps({"version": 1, "claude_dirs": folders}).encode())


def delete_empty_folders(paths: Paths, claude_dirs: Sequence[str]) -> None:
    for folder in _our_folders(paths, claude_dirs):
        with suppress(OSError):
            os.rmdir(folder)


def _our_folders(paths: Paths, claude_dirs: Sequence[str]) -> list[str]:
    """The folders that we make for our files. The log's and the cache's come first, as they can be inside the next."""
    return [paths.log(), paths.cache(), paths.state(), *map(state_folder, claude_dirs)]


def _delete_matching(folder: str, patterns: Iterable[str]) -> None:
    for pattern in patterns:
        _delete(glob.glob(os.path.join(glob.escape(folder), pattern)))


def _delete(files: Iterable[str]) -> None:
    for path in files:
        try_to_remove(path)
