"""Where our files and Claude Code's are."""

import os
from collections.abc import Sequence

from msgspec import Struct

from tray_app.claude.layout import default_claude_dir
from tray_app.storage.config_location import config_path
from tray_app.storage.names import RECEIPT
from tray_app.storage.state_file import StateFile


class Receipt(Struct, frozen=True):
    """What `warmtray install` did, for `uninstall` to undo."""

    claude_dirs: tuple[str, ...] = ()
    created: tuple[str, ...] = ()  # folders and files that were not there before


class Paths(Struct, frozen=True):
    claude_dirs: tuple[str, ...]  # the first holds the config and is the one that we install into
    config: str
    has_explicit_dirs: bool = False  # given with --claude-dir, so no other folder is read
    known_state_folder: str | None = None  # looking it up would take a fifth of the status line's time

    @classmethod
    def of(cls, claude_dir: str) -> "Paths":
        return cls((claude_dir,), config_path(claude_dir))

    @classmethod
    def find(cls, claude_dirs: Sequence[str] = ()) -> "Paths":
        if folders := tuple(map(absolute, claude_dirs)):
            return cls(folders, config_path(folders[0]), has_explicit_dirs=True)
        paths = cls.of(default_claude_dir())
        # A shell or a login that lacks $CLAUDE_CONFIG_DIR still finds the folders that we were installed into.
        if not os.environ.get("CLAUDE_CONFIG_DIR") and (installed := paths.installed()):
            return cls(tuple(dict.fromkeys((*installed, *paths.claude_dirs))), config_path(installed[0]))
        return paths

    def with_installed(self) -> "Paths":
        """For the tray: there is only one, so it serves every folder that we were installed into."""
        if self.has_explicit_dirs:
            return self
        return Paths(tuple(dict.fromkeys((*self.claude_dirs, *self.installed()))), self.config)

    def present_dirs(self) -> list[str]:
        """The first counts even if it is still to be made."""
        first, *further = self.claude_dirs
        return [first, *filter(os.path.isdir, further)]

    def receipt(self) -> StateFile[Receipt]:
        return StateFile(self.state(RECEIPT), Receipt)

    def installed(self) -> tuple[str, ...]:
        return self.receipt().value.claude_dirs

    def all_claude_dirs(self, from_config: Sequence[str]) -> tuple[str, ...]:
        extra = [absolute(folder, os.path.dirname(self.config)) for folder in from_config if not self.has_explicit_dirs]
        return tuple(dict.fromkeys(map(os.path.realpath, (*self.claude_dirs, *extra))))

    def state(self, *names: str) -> str:
        if self.known_state_folder:
            return os.path.join(self.known_state_folder, *names)
        return self._inside("user_state_dir", names)

    def cache(self, *names: str) -> str:
        return self._inside("user_cache_dir", names)

    def log(self, *names: str) -> str:
        return self._inside("user_log_dir", names)

    def _inside(self, kind: str, names: tuple[str, ...]) -> str:
        import platformdirs  # late: the hook and the status line have no need of it

        folder = os.environ.get("WARMTRAY_HOME") or getattr(platformdirs, kind)("warmtray", appauthor=False)
        return os.path.join(folder, *names)


def absolute(path: str, relative_to: str = "") -> str:
    return os.path.abspath(os.path.join(relative_to, os.path.expanduser(os.path.expandvars(path))))
