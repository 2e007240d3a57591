"""Works out what `warmtray uninstall` has to do, and does it."""

import os
import sys

from tray_app.claude.layout import mod_folder
from tray_app.install import app_bundle, autostart, entries, mod, own_files
from tray_app.install.lock import one_at_a_time
from tray_app.install.settings_file import SettingsFile
from tray_app.install.tray_process import stop_tray
from tray_app.storage.paths import Paths

USER_DATA = "your config, mutes, holds, usage history and warming records"


class Removal:
    """The plan for one run of `uninstall`, in every Claude folder. Show its `steps`, then `carry_out`."""

    def __init__(self, paths: Paths, *, purge: bool) -> None:
        self._paths = paths
        self._purge = purge
        named = {os.path.realpath(folder) for folder in paths.claude_dirs}
        # The folders that we are installed into, besides those that the command was given.
        self.unnamed_folders = [folder for folder in paths.installed() if os.path.realpath(folder) not in named]
        self._folders = [*paths.claude_dirs, *self.unnamed_folders]
        if not paths.has_explicit_dirs:
            self._folders = list(dict.fromkeys([*self._folders, *own_files.folders_with_kept_files(paths)]))
        self._settings_files = [SettingsFile(folder) for folder in self._folders]

    def steps(self) -> list[str]:
        """What it will do, in words. Raises FileProblem if some settings cannot be changed safely."""
        steps = []
        for file in self._settings_files:
            if file.has_ours():
                file.refuse_if_read_only()
                steps.append(f"Take our entries out of {file.path}")
        for folder in self._folders:
            if os.path.exists(mod_folder(folder)):
                steps.append(f"Delete the mod in {mod_folder(folder)}")
        if autostart.is_enabled():
            steps.append(f"Remove the login entry {autostart.location()}")
        if app_bundle.exists():
            steps.append(f"Delete {app_bundle.location()}")
        steps.append("Stop the tray and delete its working files")
        steps.append(f"Delete {USER_DATA}" if self._purge else f"Keep {USER_DATA}; --purge deletes them")
        return steps

    def carry_out(self) -> list[str]:
        """Takes the steps. Returns the user's files that stay."""
        with one_at_a_time(self._paths):
            for file in self._settings_files:
                file.uninstall(purge=self._purge)
                mod.remove(file.claude_dir)
        autostart.disable()
        stop_tray(self._paths)
        app_bundle.remove()
        app_bundle.forget_icon_position()
        if sys.platform == "win32":
            from tray_app.notify import windows_identity

            windows_identity.unregister()
        own_files.delete_working_files(self._paths, self._folders)
        if self._purge:
            own_files.delete_user_data(self._paths, self._folders)
        own_files.note_folders_with_kept_files(self._paths, self._folders)
        own_files.delete_empty_folders(self._paths, self._folders)

        backups = [file.old_backup_path for file in self._settings_files]
        users_files = own_files.user_data(self._paths, self._folders) + backups
        return [path for path in users_files if os.path.exists(path)]

    def leftovers(self) -> list[str]:
        """Warnings about the user's own commands that still run our programs."""
        warnings = []
        for file in self._settings_files:
            if places := ", ".join(entries.wrapped_by_user(file.read())):
                warnings.append(f"your own command in {file.path} still runs warmtray. Take it out of: {places}")
        return warnings
