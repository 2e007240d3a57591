"""Says which Claude folders a command reads, and where our own folders are."""

import os
import sys
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace
lazy from platformdirs import PlatformDirs
lazy from platformdirs.api import PlatformDirsABC

from tray_app.claude.layout import default_claude_dir
from tray_app.storage.config_location import config_path
from tray_app.storage.names import INSTALLED
from tray_app.storage.state_file import StateFile


class Installed(Struct, frozen=True):
    """The Claude folders that `warmtray install` was run for. The one whose config they share is first."""

    claude_dirs: tuple[str, ...] = ()


class Paths(Struct, frozen=True):
    """One list of Claude folders, the one config that goes with it, and the way to our own files."""

    claude_dirs: tuple[str, ...]
    config: str  # the one that applies to the first folder
    has_explicit_dirs: bool = False  # they were given with --claude-dir, so no other folder is read
    known_state_folder: str | None = None  # spares the status line a look-up that takes a fifth of its time

    @classmethod
    def of(cls, claude_dir: str, *further: str) -> Paths:
        return cls(_each_once((claude_dir, *further)), config_path(claude_dir))

    @classmethod
    def find(cls, claude_dirs: Sequence[str] = ()) -> Paths:
        """The folders that are given, or else $CLAUDE_CONFIG_DIR, or else the installed ones and ~/.claude."""
        if claude_dirs:
            given = cls.of(*map(absolute, claude_dirs))
            return replace(given, has_explicit_dirs=True)
        default = cls.of(default_claude_dir())
        if os.environ.get("CLAUDE_CONFIG_DIR"):
            return default
        return cls.of(*default.installed(), *default.claude_dirs)

    def with_installed(self) -> Paths:
        """Adds the installed folders, as the tray does: there is only one tray, so it serves them all."""
        if self.has_explicit_dirs:
            return self
        return replace(self, claude_dirs=_each_once((*self.claude_dirs, *self.installed())))

    def all_claude_dirs(self, from_config: Sequence[str]) -> tuple[str, ...]:
        """Every folder to read, with links resolved: these, and those of the config's `claude_dirs`."""
        folders = list(self.claude_dirs)
        if not self.has_explicit_dirs:
            config_folder = os.path.dirname(self.config)
            folders += [absolute(folder, config_folder) for folder in from_config]
        return _each_once(map(os.path.realpath, folders))

    def present_dirs(self) -> list[str]:
        """The folders that exist, and the first even if it is still to be made."""
        first, *further = self.claude_dirs
        return [first, *filter(os.path.isdir, further)]

    def installed(self) -> tuple[str, ...]:
        return self.installed_file().value.claude_dirs

    def installed_file(self) -> StateFile[Installed]:
        return StateFile(self.state(INSTALLED), Installed)

    def state(self, *names: str) -> str:
        folder = self.known_state_folder or chosen_home() or _system_state_folder()
        return os.path.join(folder, *names)

    def cache(self, *names: str) -> str:
        folder = chosen_home() or _system_cache_folder()
        return os.path.join(folder, *names)

    def log(self, *names: str) -> str:
        folder = chosen_home() or _platform_folders().user_log_dir
        return os.path.join(folder, *names)


def absolute(path: str, relative_to: str = "") -> str:
    """A path that a user wrote, with its variables and ~ filled in."""
    expanded = os.path.expanduser(os.path.expandvars(path))
    return os.path.abspath(os.path.join(relative_to, expanded))


def chosen_home() -> str | None:
    return os.environ.get("WARMTRAY_HOME")


def _system_state_folder() -> str:
    # On macOS platformdirs follows the XDG variables, which a shell may have and a tray started at login has not.
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/warmtray")
    return _platform_folders().user_state_dir


def _system_cache_folder() -> str:
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Caches/warmtray")
    return _platform_folders().user_cache_dir


def _platform_folders() -> PlatformDirsABC:
    return PlatformDirs("warmtray", appauthor=False)


def _each_once(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(folders))
