"""Decides which config applies to a Claude folder. The whole rule is here.

A folder's own config always applies to it. Otherwise the folders that warmtray is installed into share one:
that of the first folder that has one. Each of the others gets a mark, a small file that holds the shared
config's path. So a hook finds the config from its own folder alone, whatever environment it runs in.

A command that reads several folders uses the config that applies to the first of them.
"""

import os

from tray_app.claude.layout import state_folder
from tray_app.files.atomic import try_to_remove, write_atomic

_LONGEST_PATH_BYTES = 4096


def config_path(claude_dir: str) -> str:
    """The config that applies to a folder. The file need not exist."""
    if not _has_own_config(claude_dir) and (shared := _read_mark(claude_dir)):
        return shared
    return own_config_path(claude_dir)


def own_config_path(claude_dir: str) -> str:
    return os.path.join(claude_dir, "cache-countdown.json")


def owner_first(claude_dirs: list[str]) -> list[str]:
    """The folders, each once, starting with the one whose config the others are to share."""
    folders = dict.fromkeys(claude_dirs)
    with_config = [folder for folder in folders if _has_own_config(folder)]
    without_config = [folder for folder in folders if folder not in with_config]
    return with_config + without_config


def would_gain_config(claude_dir: str, owner: str) -> bool:
    """Whether sharing would apply settings to this folder that do not apply to it now."""
    if _has_own_config(claude_dir) or not _has_own_config(owner):
        return False
    return config_path(claude_dir) != own_config_path(owner)


def share_config(owner: str, others: list[str]) -> None:
    stop_sharing(owner)
    for folder in others:
        write_atomic(_mark_path(folder), os.fsencode(own_config_path(owner)))


def stop_sharing(claude_dir: str) -> None:
    try_to_remove(_mark_path(claude_dir))


def _has_own_config(claude_dir: str) -> bool:
    return os.path.exists(own_config_path(claude_dir))


def _mark_path(claude_dir: str) -> str:
    return os.path.join(state_folder(claude_dir), "warmtray-shares-config")


def _read_mark(claude_dir: str) -> str | None:
    try:
        with open(_mark_path(claude_dir), "rb") as file:
            return os.fsdecode(file.read(_LONGEST_PATH_BYTES))
    except OSError:
        return None
