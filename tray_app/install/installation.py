"""Works out what `warmtray install` has to do, and does it."""

import os
import sys
import time
from typing import NamedTuple

from msgspec.structs import replace

from tray_app.claude.layout import mod_folder
from tray_app.host.children import start_detached
from tray_app.install import app_bundle, autostart, entries, login_macos, mod
from tray_app.install.hook_conflicts import conflicts, folders_in_use
from tray_app.install.lock import one_at_a_time
from tray_app.install.our_commands import HOOK
from tray_app.install.programs import client_version, tray_command
from tray_app.install.settings_file import SettingsFile
from tray_app.install.tray_process import stop_tray
from tray_app.install.wsl_route import refuse_folders_in_wsl
from tray_app.runtime.engine import Engine
from tray_app.storage import config_location
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import running_tray_pid


class Choices(NamedTuple):
    """The optional parts that the user has asked for. A part that was installed before stays either way."""

    status_line: bool = False
    hold: bool = False
    autostart: bool = True


def installed_extras(paths: Paths) -> Choices:
    """The optional parts that the first Claude folder has already."""
    settings = SettingsFile(paths.claude_dirs[0]).read()
    return Choices(status_line=entries.our_status_line(settings) is not None, hold=entries.holds_sessions(settings))


class Installation:
    """The plan for one run of `install`. Making it changes nothing: show its `steps`, then `carry_out`."""

    def __init__(self, paths: Paths, choices: Choices) -> None:
        self.client = client_version()
        self.steps: list[str] = []  # in words, for the user to agree to
        self.up_to_date: list[str] = []  # the settings files that need no change
        self._paths = paths
        self._choices = choices
        self._folders = list(paths.claude_dirs) if paths.has_explicit_dirs else paths.present_dirs()
        refuse_folders_in_wsl(self._folders)
        self._installed_before = paths.installed()
        self._config_owner, *self._config_sharers = config_location.owner_first(
            [*self._installed_before, *self._folders]
        )
        self._folders_to_get_mod: list[str] = []

        for folder in self._folders:
            self._plan_folder(SettingsFile(folder))
        self._plan_config_sharing()
        self._needs_app = sys.platform == "darwin" and app_bundle.problem() is not None
        if self._needs_app:
            self.steps.append(f"Build {app_bundle.location()}, which macOS needs for the icon and notifications")
        if choices.autostart:
            self.steps.append(f"Start the tray now, and at every login through {autostart.location()}")

    def carry_out(self) -> list[str]:
        """Takes the steps. Returns warnings about what does not work yet."""
        with one_at_a_time(self._paths):
            return self._take_steps()

    def obstacles(self) -> list[str]:
        """Warnings about what only the user can put right, whether or not there were steps to take."""
        in_use = folders_in_use(Engine.load(self._paths, time.time()))
        warnings = []
        for folder in self._folders:
            warnings += [f"{found.subject}: {found.text}. {found.fix}" for found in conflicts(folder, in_use)]
            backup = SettingsFile(folder).old_backup_path
            if os.path.exists(backup):
                warnings.append(f"{backup} has your settings from before they were wiped. The next install deletes it.")
        return list(dict.fromkeys(warnings))

    def remember_folders(self) -> None:
        """Adds the folders to the list of installed ones, and has all of those share one config."""
        installed = self._paths.installed_file()
        installed.update(
            lambda old: replace(old, claude_dirs=tuple(config_location.owner_first([*old.claude_dirs, *self._folders])))
        )
        owner, *others = installed.value.claude_dirs
        # A folder that the user has deleted since an earlier install is not made again.
        wanted = [folder for folder in others if folder in self._folders or os.path.isdir(folder)]
        config_location.share_config(owner, wanted)

    def config_path(self) -> str:
        """The config that applies to the first folder, which `carry_out` may have changed."""
        return config_location.config_path(self._folders[0])

    def _take_steps(self) -> list[str]:
        self.remember_folders()  # first, so that `uninstall` finds them even if a later step fails
        for folder in self._folders_to_get_mod:
            mod.copy_in(self._paths, folder)
        for folder in self._folders:
            SettingsFile(folder).install(self.client, status_line=self._choices.status_line, hold=self._choices.hold)
        warnings = self._load_mods()
        if self._needs_app:
            warnings += _build_app()
        if self._choices.autostart:
            warnings += self._start_tray()
        elif self._adds_a_folder() and running_tray_pid(self._paths):
            warnings.append("the tray that is running shows a new Claude folder once it is started again.")
        return warnings

    def _plan_folder(self, file: SettingsFile) -> None:
        present = file.read()
        wanted = file.planned(self.client, status_line=self._choices.status_line, hold=self._choices.hold)
        is_up_to_date = wanted == present
        if entries.holds_sessions(wanted) and not (is_up_to_date and mod.is_current(self._paths, file.claude_dir)):
            self._folders_to_get_mod.append(file.claude_dir)
            self.steps.append(f"Put the mod for `warmtray hold` in {mod_folder(file.claude_dir)}, and enable it")
        if file.has_needless_backup():
            self.steps.append(f"Delete {file.old_backup_path}, an earlier release's copy, which may hold secrets")
        if is_up_to_date:
            self.up_to_date.append(file.path)
            return
        file.refuse_if_read_only()
        events = ", ".join(entries.installed(wanted, HOOK))
        self.steps.append(f"Register hooks in {file.path}: {events}")
        if self._choices.status_line:
            position = ", after yours" if "statusLine" in present else ""
            self.steps.append(f"Add the countdown to the status line{position}")

    def _plan_config_sharing(self) -> None:
        config = config_location.own_config_path(self._config_owner)
        for folder in self._config_sharers:
            if config_location.would_gain_config(folder, self._config_owner):
                self.steps.append(f"Apply {config}, with its warming settings, to {folder} too")

    def _load_mods(self) -> list[str]:
        warnings = []
        for folder in self._folders_to_get_mod:
            if obstacle := mod.why_it_cannot_load(folder, self.client):
                warnings.append(f"`warmtray hold` cannot work yet: {obstacle.cause}. {obstacle.remedy}")
            elif not mod.load_in_open_sessions(folder):
                warnings.append(
                    "`claude plugin install` could not be run, so open sessions get the mod when they are next started."
                )
        return warnings

    def _start_tray(self) -> list[str]:
        command = tray_command(self._config_owner)
        autostart.enable(command)
        stop_tray(self._paths)  # it may be an older version
        if sys.platform == "darwin":
            return login_macos.start(command)
        start_detached(command)
        return []

    def _adds_a_folder(self) -> bool:
        """Whether a further folder joins those of an earlier install."""
        if not self._installed_before:
            return False
        return any(folder not in self._installed_before for folder in self._folders)


def _build_app() -> list[str]:
    try:
        app_bundle.build()
    except app_bundle.AppProblem as problem:
        return [f"{app_bundle.location()} could not be built: {problem}. {app_bundle.WITHOUT_IT}"]
    return []
