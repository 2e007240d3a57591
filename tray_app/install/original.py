"""Remembers what `uninstall` needs to know about the settings from before `install`, and none of their content.

A secret can be anywhere in that file, so we keep no copy. The note says only that the file was there, and which of
the members that we fill were there already. Releases up to 0.3.0 kept a whole copy, which the note replaces.
"""

import json
import os

from tray_app.claude.layout import settings_path, state_folder
from tray_app.files.atomic import try_to_remove, write_atomic
from tray_app.files.jsonfile import FileProblem, JsonObject, read_object
from tray_app.install import entries


def old_backup_path(claude_dir: str) -> str:
    return settings_path(claude_dir) + ".warmtray-backup"


def remember(claude_dir: str, settings: JsonObject) -> None:
    # A file with no members holds no secret, and its text cannot be told from what we make of it.
    note = json.dumps(entries.outline(settings.values)).encode() if settings.values else settings.data
    write_atomic(_note_path(claude_dir), note, durable=True)


def recall(claude_dir: str) -> JsonObject | None:
    """The note, or else an earlier release's copy. None if there were no settings."""
    return _read(_note_path(claude_dir)) or old_backup(claude_dir)


def forget(claude_dir: str) -> None:
    try_to_remove(_note_path(claude_dir))


def old_backup(claude_dir: str) -> JsonObject | None:
    return _read(old_backup_path(claude_dir))


def _note_path(claude_dir: str) -> str:
    return os.path.join(state_folder(claude_dir), "warmtray-before-install")


def _read(path: str) -> JsonObject | None:
    if not os.path.exists(path):
        return None
    try:
        return read_object(path)
    except FileProblem:
        return None
