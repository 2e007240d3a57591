"""The Mac app finds projects without making macOS ask for the Documents folder."""

import os
import time

import pytest

from tests.support.tools import posix_only, report
from tray_app.core.projects import Mutes
from tray_app.host.git_roots import find_project
from tray_app.host.mac_app import IS_APP_VARIABLE

pytestmark = posix_only


@pytest.fixture
def looked_at(monkeypatch):
    paths = []
    for name in ("stat", "lstat"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real, **more: paths.append(str(path)) or real(path, **more))
    return paths


def test_the_app_goes_by_the_path_and_a_mute_from_a_terminal_still_covers_it(home, monkeypatch, looked_at):
    repository = home / "Documents" / "shop"
    (repository / ".git").mkdir(parents=True)
    from_terminal = find_project(str(repository / "api"))
    monkeypatch.setenv(IS_APP_VARIABLE, "1")
    looked_at.clear()
    from_app = find_project(str(repository / "api"))
    assert not [path for path in looked_at if "Documents" in path]
    assert (from_terminal.name, from_app.name) == ("shop", "api")
    assert Mutes(frozenset([from_terminal.root])).covering(from_app)


def test_the_app_follows_a_worktree_elsewhere_to_its_checkout_without_looking(home, monkeypatch, looked_at):
    worktree = home / "Documents-old" / "fix"
    worktree.mkdir(parents=True)
    (worktree / ".git").write_text(f"gitdir: {home}/Documents/shop/.git/worktrees/fix\n")
    monkeypatch.setenv(IS_APP_VARIABLE, "1")
    assert find_project(str(worktree)).root == f"{home}/Documents/shop"
    assert not [path for path in looked_at if "/Documents/" in path]


def test_the_app_does_not_open_a_guarded_projects_settings(claude, home, monkeypatch):
    session = claude.session(home / "Documents" / "shop").turn(time.time() - 60)
    session.registry(os.getpid(), "idle", time.time())
    opened = []

    def noting_open(path, *arguments, real=open, **options):
        opened.append(str(path))
        return real(path, *arguments, **options)

    def opens_them():
        opened.clear()
        claude.view(time.time())
        return any(path.startswith(session.cwd) for path in opened)

    monkeypatch.setattr("builtins.open", noting_open)
    assert opens_them()
    monkeypatch.setenv(IS_APP_VARIABLE, "1")
    assert not opens_them()


def test_a_report_from_a_terminal_corrects_the_project_that_the_app_recorded(claude, home, monkeypatch):
    for folder in (".git", "api"):
        (home / "Documents" / "shop" / folder).mkdir(parents=True)
    claude.session(home / "Documents/shop/api").turn(time.time() - 60)
    names = []
    for is_app in (True, False, True):
        with monkeypatch.context() as patch:
            if is_app:
                patch.setenv(IS_APP_VARIABLE, "1")
            names += [row["project"] for row in report()["by_project"]]
    assert names == ["api", "shop", "shop"]
