"""Changes Claude Code's settings.json, with a backup, and changes it back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tray_app.claude import layout
from tray_app.claude.layout import settings_path
from tray_app.files.atomic import try_to_remove, write_atomic
from tray_app.files.json_edit import edited
from tray_app.files.jsonfile import FileProblem, JsonObject, read_object
from tray_app.install import entries
from tray_app.install.programs import Version


class SettingsFile:
    """One Claude folder's settings. Each call reads them afresh, since Claude Code may write while we ask the user."""

    def __init__(self, claude_dir: str) -> None:
        self.claude_dir = claude_dir
        self.path = settings_path(claude_dir)
        self.backup_path = self.path + ".warmtray-backup"

    def read(self) -> entries.Json:
        with self._naming_the_file():
            values = read_object(self.path).values
            entries.installed(values, entries.HOOK)  # raises if the hooks have the wrong shape
            return values

    def has_ours(self) -> bool:
        values = self.read()
        with self._naming_the_file():
            return entries.without_ours(values, {}) != values

    def needs_backup(self) -> bool:
        """Whether the file is all the user's own, and so worth keeping before we change it."""
        if not os.path.exists(self.path) or self.has_ours():
            return False
        # Settings that have been wiped must not replace an earlier backup, which may be their only copy.
        is_wiped = not self.read()
        return not (is_wiped and os.path.exists(self.backup_path))

    def planned(self, client: Version | None, *, status_line: bool, hold: bool) -> entries.Json:
        """The settings as `install` would leave them."""
        values = self.read()
        with self._naming_the_file():
            wants_mod = hold or entries.holds_sessions(values)
            mod_folder = layout.mod_folder(self.claude_dir) if wants_mod else None
            return entries.with_ours(values, client, status_line=status_line, mod_folder=mod_folder)

    def install(self, client: Version | None, *, status_line: bool, hold: bool) -> None:
        wanted = self.planned(client, status_line=status_line, hold=hold)
        present = read_object(self.path)
        if wanted == present.values:
            return
        if self.needs_backup():
            write_atomic(self.backup_path, present.data, durable=True)
        write_atomic(self.path, edited(present.data, wanted), durable=True)

    def uninstall(self, *, purge: bool) -> None:
        """Takes our entries out, and deletes the backup unless it is the only copy of the user's settings."""
        backup = self._read_backup()
        if self.has_ours():
            self._remove_our_entries(backup)
        backup_has_settings = backup is not None and backup.values != {}
        if purge or not backup_has_settings or self.read():
            try_to_remove(self.backup_path)

    def _remove_our_entries(self, backup: JsonObject | None) -> None:
        present = read_object(self.path)
        rest = entries.without_ours(present.values, backup.values if backup else {})
        was_made_by_us = backup is None and not os.path.islink(self.path)
        if backup and rest == backup.values:
            write_atomic(self.path, backup.data, durable=True)  # the very bytes that the user had
        elif was_made_by_us and not rest:
            os.unlink(self.path)
        else:
            write_atomic(self.path, edited(present.data, rest), durable=True)

    def _read_backup(self) -> JsonObject | None:
        if not os.path.exists(self.backup_path):
            return None
        try:
            return read_object(self.backup_path)
        except FileProblem:
            return None

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except FileProblem as error:
            raise FileProblem(f"{self.path}: {error}. Nothing was changed.") from None
