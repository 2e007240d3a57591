"""Where our files and Claude Code's are."""

import os
from collections.abc import Sequence

from msgspec import Struct

from tray_app.exchange.paths import config_path, default_claude_dir

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Places(Struct, frozen=True):
    claude_dirs: tuple[str, ...]  # the first holds the config and is the one that we install into
    config: str
    adds_config_dirs: bool = True
    own_dir: str | None = None  # stands in for the platform's state, cache and log folders

    @classmethod
    def find(cls, claude_dirs: Sequence[str] = (), config: str | None = None) -> "Places":
        folders = tuple(map(absolute, claude_dirs)) or (default_claude_dir(),)
        return cls(folders, absolute(config) if config else config_path(folders[0]), not claude_dirs)

    def all_claude_dirs(self, from_config: Sequence[str]) -> tuple[str, ...]:
        extra = [absolute(folder, os.path.dirname(self.config)) for folder in from_config if self.adds_config_dirs]
        return tuple(dict.fromkeys(map(os.path.realpath, (*self.claude_dirs, *extra))))

    def state(self, *names: str) -> str:
        return self._inside("user_state_dir", names)

    def cache(self, *names: str) -> str:
        return self._inside("user_cache_dir", names)

    def log(self, *names: str) -> str:
        return self._inside("user_log_dir", names)

    def _inside(self, kind: str, names: tuple[str, ...]) -> str:
        import platformdirs  # late: the status line has no need of it

        return os.path.join(self.own_dir or getattr(platformdirs, kind)("warmtray", appauthor=False), *names)


def absolute(path: str, relative_to: str = "") -> str:
    return os.path.abspath(os.path.join(relative_to, os.path.expanduser(os.path.expandvars(path))))


def bundled(*names: str) -> str:
    """A file from assets/, hooks/ or installers/, which a wheel carries inside the package."""
    inside = os.path.join(_PACKAGE, "_bundled")
    return os.path.join(inside if os.path.isdir(inside) else os.path.dirname(_PACKAGE), *names)
