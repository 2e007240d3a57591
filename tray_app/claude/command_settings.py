"""Works out the settings that a Claude Code command will run under, and which files they come from."""

import os
from collections.abc import Sequence
from itertools import pairwise

from tray_app.claude.layout import settings_path
from tray_app.claude.settings import Json, managed_settings, merged, parse_object
from tray_app.files.lenient_json import load_object
from tray_app.host.git_roots import find_project

_SHARED_PROJECT_FILE = os.path.join(".claude", "settings.json")
_LOCAL_PROJECT_FILE = os.path.join(".claude", "settings.local.json")


def settings_for(command: Sequence[str], claude_dir: str) -> Json:
    """The user's, the project's, the command's own and the organisation's, of which later ones win.

    Their `env` beats the environment that the command is given.
    """
    files = [settings_path(claude_dir), *project_files(os.getcwd())]
    from_files = [load_object(path) for path in files]
    from_flags = [_read_flag(value) for value in _settings_flags(command)]
    return merged([*from_files, *from_flags, *managed_settings(claude_dir)])


def project_files(folder: str) -> list[str]:
    """The project's settings files for a session that starts in this folder, the weakest first."""
    repository = find_project(folder).root
    return [
        os.path.join(folder, _SHARED_PROJECT_FILE),
        os.path.join(folder, _LOCAL_PROJECT_FILE),
        os.path.join(repository, _LOCAL_PROJECT_FILE),
    ]


def _settings_flags(command: Sequence[str]) -> list[str]:
    separate = [value for flag, value in pairwise(command) if flag == "--settings"]
    joined = [word.removeprefix("--settings=") for word in command if word.startswith("--settings=")]
    return [*separate, *joined]


def _read_flag(value: str) -> Json:
    """`--settings` takes JSON or a file's path."""
    if value.lstrip().startswith("{"):
        return parse_object(value)
    return load_object(value)
