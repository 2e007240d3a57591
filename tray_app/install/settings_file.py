"""Changes Claude Code's settings.json, with a backup, and changes it back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tray_app.files.atomic import try_to_remove, write_atomic
from tray_app.files.jsonfile import FileProblem, edited, read_object
from tray_app.install import entries, mod
from tray_app.install.programs import Version


class SettingsFile:
    """Each change reads the file afresh, since Claude Code may have written to it while we asked."""

    def __init__(self, claude_dir: str) -> None:
        self.claude_dir = claude_dir
        self.path = os.path.join(claude_dir, "settings.json")
        self.backup_path = self.path + ".warmtray-backup"

    def read(self) -> entries.Json:
        with self._explained():
            values = read_object(self.path)[0]
            entries.installed(values, entries.HOOK)  # checks the shape
            return values

    def has_ours(self) -> bool:
        values = self.read()
        with self._explained():
            return entries.without_ours(values, {}) != values

    def needs_backup(self) -> bool:
        is_wiped = os.path.exists(self.backup_path) and not self.read()
        return os.path.exists(self.path) and not self.has_ours() and not is_wiped

    def planned(self, client: Version | None, *, status_line: bool, hold: bool) -> entries.Json:
        values = self.read()
        with self._explained():
            mod_folder = mod.folder_in(self.claude_dir) if hold or entries.holds_sessions(values) else None
            return entries.with_ours(values, client, status_line=status_line, mod_folder=mod_folder)

    def install(self, client: Version | None, *, status_line: bool, hold: bool) -> None:
        wanted = self.planned(client, status_line=status_line, hold=hold)
        values, data = read_object(self.path)
        if wanted == values:
            return
        if self.needs_backup():
            write_atomic(self.backup_path, data, durable=True)
        write_atomic(self.path, edited(data, wanted), durable=True)

    def uninstall(self, *, purge: bool) -> None:
        """The backup stays if the settings have been wiped since, as it may be their only copy."""
        original: entries.Json = {}
        backup = None
        if os.path.exists(self.backup_path):
            with suppress(FileProblem):
                original, backup = read_object(self.backup_path)
        if self.has_ours():
            values, data = read_object(self.path)
            rest = entries.without_ours(values, original)
            if backup is not None and rest == original:
                write_atomic(self.path, backup, durable=True)
            elif rest or backup is not None or os.path.islink(self.path):
                write_atomic(self.path, edited(data, rest), durable=True)
            else:
                os.unlink(self.path)
        if purge or not original or self.read():
            try_to_remove(self.backup_path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileProblem as error:
            raise FileProblem(f"{self.path}: {error}. Nothing was changed.") from None
