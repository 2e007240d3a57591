"""Finds the project that a folder belongs to."""

import os
import re
from itertools import pairwise, takewhile

from tray_app.core.projects import Project
from tray_app.host.processes import is_local_path


def find_project(cwd: str | None, name: str | None = None) -> Project:
    """The repository around `cwd` (for a worktree, its main checkout), or else `cwd` itself."""
    if not cwd:
        return Project(name or "unknown", name or "unknown")
    # Claude Code's own worktrees can be told by their path, even once they are deleted.
    root = re.split(r"[\\/]\.claude[\\/]worktrees[\\/]", cwd)[0]
    parents: list[str] = []
    if is_local_path(root) and os.path.isabs(root) and _can_be_a_path(root):
        root = os.path.realpath(root)
        folders = _upwards(root)
        if repositories := [folder for folder in folders if os.path.exists(os.path.join(folder, ".git"))]:
            root = _main_checkout(repositories[0])
            parents = [_main_checkout(outer) for _, outer in takewhile(_is_submodule, pairwise(repositories))]
        else:
            parents = folders[1:]
    return Project(root, name or re.split(r"[\\/]", root.rstrip("\\/"))[-1] or root, tuple(parents))


def _can_be_a_path(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text) and len(text) < 4096
    except UnicodeError:
        return False


def _upwards(folder: str) -> list[str]:
    """Stops short of the home folder, which a dotfiles repository would make everybody's project."""
    home, folders = os.path.realpath(os.path.expanduser("~")), [folder]
    while folder != home and (folder := os.path.dirname(folder)) not in (home, os.path.dirname(folder)):
        folders.append(folder)
    return folders


def _is_submodule(inner_and_outer: tuple[str, str]) -> bool:
    inner, outer = inner_and_outer
    return os.path.isfile(os.path.join(outer, ".gitmodules")) and os.path.isfile(os.path.join(inner, ".git"))


def _main_checkout(repository: str) -> str:
    try:
        with open(os.path.join(repository, ".git"), "rb") as file:
            git_dir = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
    except OSError:
        return repository
    worktrees = os.path.dirname(os.path.realpath(os.path.join(repository, git_dir)))
    if os.path.basename(worktrees) != "worktrees":
        return repository  # a submodule
    common = os.path.dirname(worktrees)
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
