"""Finds the settings that keep our hooks from working, for `doctor` and `install` to name."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from tray_app.claude import layout
from tray_app.claude.command_settings import project_files
from tray_app.claude.registry import read_registry
from tray_app.claude.settings import managed_settings, merged
from tray_app.core.events import Activity, Process
from tray_app.files.jsonfile import FileProblem
from tray_app.files.lenient_json import load_object
from tray_app.host.processes import is_alive
from tray_app.install import entries
from tray_app.present.findings import Finding
from tray_app.runtime.engine import Engine

_SWITCH = "disableAllHooks"
_COUNTDOWNS_HOOKS = r"cache-timer-(write|resume)\.(sh|ps1)"


def folders_in_use(engine: Engine) -> list[str]:
    """The current folder and those of the open sessions."""
    now = time.time()
    folders = [row.cwd for row in engine.view(now).rows if row.activity is not Activity.ENDED]
    for claude_dir in engine.claude_dirs:
        folders += _registered_folders(claude_dir, now)  # a session that has had no prompt yet has no row
    with suppress(OSError):  # it may have been deleted
        folders.append(os.getcwd())
    return [folder for folder in dict.fromkeys(folders) if folder and os.path.isdir(folder)]


def conflicts(claude_dir: str, folders: Sequence[str]) -> list[Finding]:
    """What stands in the way of this Claude folder's hooks, in sessions that run in these folders."""
    managed = merged(managed_settings(claude_dir))
    for key in (_SWITCH, "allowManagedHooksOnly"):
        if managed.get(key):
            fix = "Ask your administrator to allow them. The countdown works without them."
            return [Finding("Hooks", f"switched off by {key} in your organisation's managed settings", fix)]
    found: list[Finding] = []
    for files in _files_for_each(claude_dir, folders):
        if _SWITCH not in managed:  # if it is false there, no other file can change that
            found += _switched_off(files)
        found += _overwritten(files)
    return list(dict.fromkeys(found))


def _registered_folders(claude_dir: str, now: float) -> Iterator[str | None]:
    for path in layout.registry_files(claude_dir):
        with suppress(OSError, ValueError, msgspec.ValidationError):
            entry = read_registry(path, now)
            if entry.process and is_alive(entry.process):
                yield from (event.cwd for event in entry.events if isinstance(event, Process))


def _files_for_each(claude_dir: str, folders: Sequence[str]) -> list[list[str]]:
    """The settings files that apply outside any project, and those that apply in each folder."""
    users = layout.settings_path(claude_dir)
    return [[users], *([users, *project_files(folder)] for folder in folders)]


def _switched_off(files: list[str]) -> list[Finding]:
    """The last file that has the key decides."""
    for path in reversed(files):
        value = load_object(path).get(_SWITCH)
        if value:
            return [Finding("Hooks", f"switched off by {_SWITCH} in {path}", "Remove that key from the file.")]
        if value is not None:
            break
    return []


def _overwritten(files: list[str]) -> Iterator[Finding]:
    for path in files:
        if _has_countdowns_hooks(path):
            text = f"claude-cache-countdown's hooks in {path} overwrite what ours record"
            yield Finding("Hooks", text, "Remove cache-timer-write and cache-timer-resume from the file.")


def _has_countdowns_hooks(path: str) -> bool:
    try:
        hooks = entries.hook_entries(load_object(path))
    except FileProblem:
        return False
    return any(re.search(_COUNTDOWNS_HOOKS, str(hook)) for hook in hooks)  # in its command or in its "args"
