"""On a Mac our folders no longer follow the XDG variables, and what was stored there comes along."""

import json
import shutil
import sys

import pytest
from click.testing import CliRunner

from tests.support.tools import ROOT, posix_only, script, until
from tray_app.audit.daily_file import read_log
from tray_app.cli.root import warmtray
from tray_app.install.tray_process import stop_tray
from tray_app.install.xdg_folders import move_into_library
from tray_app.storage.user_state import UserState

pytestmark = posix_only
FORMAT_1 = ROOT / "tests" / "storage" / "format-1"


@pytest.fixture
def old(home, monkeypatch):
    """The state folder of a Mac user whose shell sets XDG_STATE_HOME, as release 0.2 left it."""
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    return shutil.copytree(FORMAT_1, home / "state" / "warmtray", ignore=shutil.ignore_patterns("cache-*"))


@pytest.fixture
def new(home):
    return home / "Library" / "Application Support" / "warmtray"


def stored(paths):
    state = UserState(paths)
    assert not state.problems
    return state.mutes.value, state.holds.value, state.ledger.value, read_log(paths.state("daily.jsonl"))


def test_any_command_brings_everything_along(claude, old, new, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("WARMTRAY_HOME", str(old))
        before = stored(claude.paths)
    assert before[0].projects and before[1].sessions and before[2].days and before[3]
    assert CliRunner().invoke(warmtray, ["status", "--help"]).exit_code == 0
    assert stored(claude.paths) == before
    assert claude.paths.state() == str(new)
    assert claude.paths.cache() == str(home / "Library/Caches/warmtray")
    assert [path.name for path in old.iterdir()] == ["daily.jsonl.moved"]


def test_it_is_merged_once_with_what_the_tray_stored_after_a_login(claude, old, new):
    shutil.copytree(old, new)
    mutes, holds, ledger, log = stored(claude.paths)
    (new / "mutes.json").write_text(json.dumps({"version": 1, "projects": ["/from/the/menu"]}))
    for _ in range(2):
        assert move_into_library(claude.paths) == []
    merged_mutes, merged_holds, merged_ledger, merged_log = stored(claude.paths)
    assert merged_mutes.projects == mutes.projects | {"/from/the/menu"}
    assert (merged_holds, merged_log) == (holds, log)
    for date, day in ledger.days.items():
        assert merged_ledger.days[date].spent_usd == 2 * day.spent_usd > 0


def test_a_damaged_file_stays_and_is_named(claude, old, new):
    (old / "mutes.json").write_text("{oops")
    (warning,) = move_into_library(claude.paths)
    assert str(old / "mutes.json") in warning
    assert (old / "mutes.json").read_text() == "{oops"
    assert (new / "holds.json").exists()


def test_a_folder_that_is_the_same_under_both_names_is_left_alone(claude, old, new):
    new.parent.mkdir(parents=True)
    new.symlink_to(old)
    before = stored(claude.paths)
    assert move_into_library(claude.paths) == []
    assert stored(claude.paths) == before


def test_an_upgrade_stops_the_tray_that_runs_on_the_old_folder(claude, old, home, spawn):
    holds_the_lock = """
import time
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import only_tray
with only_tray(Paths.find()):
    time.sleep(900)
"""
    tray = spawn(script(home / "warmtray", holds_the_lock), env={"HOME": str(home), "WARMTRAY_HOME": str(old)})
    until(lambda: (old / "tray.pid").exists() and (old / "tray.pid").read_text())
    stop_tray(claude.paths)
    assert tray.poll() is not None
