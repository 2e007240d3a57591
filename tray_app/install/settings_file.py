"""Changes Claude Code's settings.json and changes it back, without losing what others write meanwhile."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tray_app.claude import layout
from tray_app.files.atomic import try_to_remove
from tray_app.files.json_edit import edited
from tray_app.files.jsonfile import FileProblem, JsonObject, is_blank, read_object
from tray_app.files.users_file import is_read_only, rewrite
from tray_app.install import entries, original
from tray_app.install.our_commands import HOOK
from tray_app.install.programs import Version

_MOST_TRIES = 50
_WRITING_SECONDS = 0.5  # a blank or broken file that is newer than this may be in the middle of being written
_PAUSE_SECONDS = 0.02


class SettingsFile:
    """One Claude folder's settings. Each call reads them afresh, since Claude Code may write while we ask the user."""

    def __init__(self, claude_dir: str) -> None:
        self.claude_dir = claude_dir
        self.path = layout.settings_path(claude_dir)
        self.old_backup_path = original.old_backup_path(claude_dir)

    def read(self) -> entries.Json:
        with self._naming_the_file():
            values = self._read_whole().values
            entries.installed(values, HOOK)  # raises if the hooks have the wrong shape
            return values

    def has_ours(self) -> bool:
        values = self.read()
        with self._naming_the_file():
            return _has_ours(values)

    def refuse_if_read_only(self) -> None:
        if is_read_only(self.path):
            advice = "Make it writable, or change it where it is generated"
            raise FileProblem(f"{self.path} is read-only. {advice}. Nothing was changed.")

    def has_needless_backup(self) -> bool:
        """Whether an earlier release's copy is there to delete. Once the settings are wiped it may be the only one."""
        if not os.path.exists(self.old_backup_path):
            return False
        backup = original.old_backup(self.claude_dir)
        return bool(self.read()) or backup is None or not backup.values

    def planned(self, client: Version | None, *, status_line: bool, hold: bool) -> entries.Json:
        """The settings as `install` would leave them."""
        values = self.read()
        with self._naming_the_file():
            return self._with_ours(values, client, status_line=status_line, hold=hold)

    def install(self, client: Version | None, *, status_line: bool, hold: bool) -> None:
        is_backup_needless = self.has_needless_backup()
        backup = original.old_backup(self.claude_dir) if is_backup_needless else None
        if backup:
            original.remember(self.claude_dir, backup)

        def installed(present: JsonObject) -> bytes:
            wanted = self._with_ours(present.values, client, status_line=status_line, hold=hold)
            if backup and _is_backup_of(present, backup) and not is_read_only(self.path):
                return edited(backup.data, wanted)
            if wanted == present.values:
                return present.data
            if os.path.exists(self.path) and not _has_ours(present.values):
                original.remember(self.claude_dir, present)
            return edited(present.data, wanted)

        self._change(installed)
        if is_backup_needless:
            os.unlink(self.old_backup_path)

    def uninstall(self, *, purge: bool) -> None:
        before = original.recall(self.claude_dir)
        backup = original.old_backup(self.claude_dir)

        def uninstalled(present: JsonObject) -> bytes:
            rest = entries.without_ours(present.values, before.values if before else {})
            if rest == present.values:
                return present.data
            if backup and _is_backup_of(present, backup):
                return backup.data
            if before and not before.values and not rest:
                return before.data
            return edited(present.data, rest)

        if self.has_ours():
            self._change(uninstalled)
            if before is None and not self.read() and not self._is_linked():
                os.unlink(self.path)  # `install` made it
        original.forget(self.claude_dir)
        if purge or self.has_needless_backup():
            try_to_remove(self.old_backup_path)

    def _with_ours(
        self, values: entries.Json, client: Version | None, *, status_line: bool, hold: bool
    ) -> entries.Json:
        wants_mod = hold or entries.holds_sessions(values)
        mod_folder = layout.mod_folder(self.claude_dir) if wants_mod else None
        return entries.with_ours(values, client, status_line=status_line, mod_folder=mod_folder)

    def _change(self, changed: Callable[[JsonObject], bytes]) -> None:
        """Writes until the file needs no change. Other programs do not take our lock, so one may get there first."""
        for _ in range(_MOST_TRIES):
            with self._naming_the_file():
                present = self._read_whole()
                wanted = changed(present)
            if wanted == present.data:
                return
            self.refuse_if_read_only()
            rewrite(self.path, present.data, wanted)
        raise FileProblem(f"Another program keeps changing {self.path}. Try again.")

    def _read_whole(self) -> JsonObject:
        """Waits for a program that has emptied the file and is still writing it."""
        for _ in range(_MOST_TRIES):
            with suppress(FileProblem):
                present = read_object(self.path)
                if not is_blank(present.data):
                    return present
            if not self._was_just_written():
                break
            time.sleep(_PAUSE_SECONDS)
        return read_object(self.path)

    def _was_just_written(self) -> bool:
        return os.path.exists(self.path) and time.time() - os.path.getmtime(self.path) < _WRITING_SECONDS

    def _is_linked(self) -> bool:
        return os.path.islink(self.path) or os.stat(self.path).st_nlink > 1

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except FileProblem as error:
            raise FileProblem(f"{self.path}: {error}. Nothing was changed.") from None


def _has_ours(values: entries.Json) -> bool:
    return entries.without_ours(values, {}) != values


def _is_backup_of(present: JsonObject, backup: JsonObject) -> bool:
    """Whether only our entries differ. The backup then has the user's own layout, which earlier releases changed."""
    return entries.without_ours(present.values, backup.values) == backup.values
