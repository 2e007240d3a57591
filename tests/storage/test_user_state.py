import json
import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT, report, status, warmtray
from tray_app.core.projects import Project
from tray_app.host.git_roots import find_project
from tray_app.storage.user_state import UserState


def test_worktrees_and_subfolders_belong_to_their_repository(home):
    main = home / "app"
    worktree = home / "elsewhere"
    (main / ".git" / "worktrees" / "fix").mkdir(parents=True)
    (worktree / "src").mkdir(parents=True)
    (worktree / ".git").write_text(f"gitdir: {main / '.git' / 'worktrees' / 'fix'}\n")
    folders = (main / "src" / "deep", worktree / "src", main / ".claude" / "worktrees" / "gone")
    assert {find_project(str(folder)).root for folder in folders} == {str(main)}


def test_a_dotfiles_repository_does_not_swallow_the_home_folder(home):
    (home / ".git").mkdir()
    assert find_project(str(home / "notes")).name == "notes"


def test_mute_is_by_root_and_keeps_namesakes_apart(claude, home):
    for folder in ("work/api", "work/api/sub", "play/api"):
        (home / folder).mkdir(parents=True)
        claude.expiring(100, project=home / folder)
    assert "Several projects" in warmtray("mute", "api", code=2).stderr
    warmtray("mute", cwd=home / "work" / "api")
    assert {Path(row["cwd"]) for row in status() if not row["muted"]} == {home / "play" / "api"}
    warmtray("unmute", "api")
    assert not any(row["muted"] for row in status())
    assert "neither a folder" in warmtray("mute", "nothing", code=2).stderr


@pytest.mark.parametrize("content", ["{oops", '{"version": 2, "projects": ["/x"]}'])
def test_a_file_that_cannot_be_read_is_named_and_kept(claude, content):
    path = Path(claude.paths.state("mutes.json"))
    path.parent.mkdir(parents=True)
    path.write_text(content)
    user_state = UserState(claude.paths)
    assert "mutes.json" in user_state.problems[0]
    user_state.set_muted(Project("/a", "a"), muted=True)
    assert path.with_suffix(".json.unreadable").read_text() == content


def test_a_mute_holds_in_memory_when_the_disk_refuses(claude, home, monkeypatch):
    (home / "file").write_text("")
    monkeypatch.setenv("WARMTRAY_HOME", str(home / "file" / "below"))
    user_state = UserState(claude.paths)
    with pytest.raises(OSError):
        user_state.set_muted(Project("/a", "a"), muted=True)
    user_state.reload()
    assert user_state.mutes.value.projects == {"/a"}


WRITER = """
import os, sys, time
os.fsync = lambda _: time.sleep(0.002)  # on a slow disk two of them could keep the third waiting too long
from tray_app.core.projects import Project
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState
for number in range(int(sys.argv[2])):
    UserState(Paths.find()).set_muted(Project(f"/{sys.argv[1]}/{number}", ""), muted=True)
"""


def test_writers_at_once_lose_nothing(claude, spawn):
    writers = [spawn(sys.executable, "-c", WRITER, name, 10) for name in "abc"]
    assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    assert len(UserState(claude.paths).mutes.value.projects) == 30


def test_the_files_of_format_1_open_whole(claude, monkeypatch, tmp_path):
    for path in (ROOT / "tests" / "storage" / "format-1").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace('"CLAUDE"', json.dumps(str(claude.path))))
    monkeypatch.setenv("WARMTRAY_HOME", str(tmp_path))
    claude.write("cache-countdown.json", (tmp_path / "cache-countdown.json").read_bytes())
    engine = claude.engine(1)
    stored = engine.user_state.value(1)
    assert not engine.view(1).problems
    assert (stored.mutes.projects, stored.holds.sessions["a"].until) == ({"/projects/myapp"}, 1790003600)
    assert (stored.ledger.days["2026-09-21"].saved_usd, engine.config.settings.warm_budget_usd) == (2.34, 5)
    assert [episode.halt.name for episode in stored.ledger.episodes.values()] == ["MISS", "ERROR"]
    assert report("--all")["logged_days"][0]["cold_by_sender"] == {"beta": 1}
