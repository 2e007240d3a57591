"""Finds the project that a folder belongs to."""

import os
from itertools import pairwise

from tray_app.core.projects import Project
from tray_app.host.mac_app import needs_consent
from tray_app.host.processes import is_local_path

_CLAUDE_WORKTREES = "/.claude/worktrees/"
_LONGEST_PATH = 4096


def find_project(cwd: str | None, name: str | None = None) -> Project:
    """The repository around `cwd` (for a worktree, its main checkout), or else `cwd` itself."""
    if not cwd:
        name = name or "unknown"
        return Project(root=name, name=name)
    # Claude Code's own worktrees can be told by their path, even once they are deleted.
    above, _, below = _with_slashes(cwd).partition(_CLAUDE_WORKTREES)
    root = cwd[: len(above)]
    worktree = below.split("/")[0] or None
    parents: list[str] = []
    is_guess = needs_consent(root)
    if is_local_path(root) and os.path.isabs(root) and _can_be_a_path(root):
        folders = _upwards(_resolved(root))
        repositories = [one for one in folders if _is_repository(one)]
        root, *parents = _with_outer_repositories(repositories) if repositories else folders
        if repositories and repositories[0] != root:
            worktree = _last_part(repositories[0])
    return Project(
        root=root, name=name or _last_part(root), parents=tuple(parents), worktree=worktree, is_guess=is_guess
    )


def _resolved(path: str) -> str:
    return os.path.normpath(path) if needs_consent(path) else os.path.realpath(path)


def _is_repository(folder: str) -> bool:
    return not needs_consent(folder) and os.path.exists(os.path.join(folder, ".git"))


def _can_be_a_path(text: str) -> bool:
    """Whether the system can be asked about it. JSON can hold characters at which Python's file functions raise."""
    try:
        encoded = os.fsencode(text)
    except UnicodeError:
        return False
    return b"\0" not in encoded and len(text) < _LONGEST_PATH


def _with_outer_repositories(repositories: list[str]) -> list[str]:
    """The main checkouts of the innermost repository, and of those that it is a submodule of."""
    roots = [_main_checkout(repositories[0])]
    for inner, outer in pairwise(repositories):
        if not _is_submodule(inner, outer):
            break
        roots.append(_main_checkout(outer))
    return roots


def _with_slashes(path: str) -> str:
    """The folder may be another system's."""
    return path.replace("\\", "/")


def _last_part(path: str) -> str:
    parts = _with_slashes(path).rstrip("/").split("/")
    return parts[-1] or path


def _upwards(folder: str) -> list[str]:
    """The folder and those above it, short of the disk's root and the home folder.

    A repository of dotfiles in the home folder would otherwise be the project of everything below it.
    """
    home = os.path.realpath(os.path.expanduser("~"))
    folders = [folder]
    while folder != home:
        folder = os.path.dirname(folder)
        is_disk_root = folder == os.path.dirname(folder)
        if is_disk_root or folder == home:
            break
        folders.append(folder)
    return folders


def _is_submodule(inner: str, outer: str) -> bool:
    return os.path.isfile(os.path.join(outer, ".gitmodules")) and os.path.isfile(os.path.join(inner, ".git"))


def _main_checkout(repository: str) -> str:
    """For a worktree, the checkout that it was made from. Any other repository is its own."""
    # In a worktree .git is a file, which says "gitdir: MAIN/.git/worktrees/NAME".
    try:
        with open(os.path.join(repository, ".git"), "rb") as file:
            text = os.fsdecode(file.read(_LONGEST_PATH))
    except OSError:
        return repository
    git_dir = _resolved(os.path.join(repository, text.removeprefix("gitdir:").strip()))
    worktrees = os.path.dirname(git_dir)
    if os.path.basename(worktrees) != "worktrees":
        return repository  # a submodule, which has such a file too
    main_git_dir = os.path.dirname(worktrees)
    if os.path.basename(main_git_dir) in (".git", ".bare"):
        return os.path.dirname(main_git_dir)
    return main_git_dir  # a bare repository, which has no checkout around it
