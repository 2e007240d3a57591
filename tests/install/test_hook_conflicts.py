import json
import os
import time

import pytest

from tests.install.test_install import install
from tests.support.tools import warmtray
from tray_app.install.hook_conflicts import conflicts

OFF = {"disableAllHooks": True}


def project_with(home, name, values):
    path = home / "app" / ".claude" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))
    return path


def said_by_both(**options):
    return [install(**options).stderr, warmtray("doctor", "--show-names", code=1, **options).stdout]


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_the_current_folder_may_switch_the_hooks_off(home, name):
    path = project_with(home, name, OFF)
    for said in said_by_both(cwd=home / "app"):
        assert f"switched off by disableAllHooks in {path}" in said


def test_an_open_sessions_project_is_checked_before_its_first_prompt(claude, home):
    path = project_with(home, "settings.json", OFF)
    assert "switched off" not in install().stderr
    claude.session().registry(os.getpid(), "idle", time.time(), started_at=time.time(), cwd=str(home / "app"))
    for said in said_by_both():
        assert str(path) in said


def test_a_stronger_file_switches_them_on_again(claude, home):
    project_with(home, "settings.json", OFF)
    project_with(home, "settings.local.json", {"disableAllHooks": False})
    assert conflicts(str(claude.path), [str(home / "app")]) == []


@pytest.mark.parametrize("key", ["disableAllHooks", "allowManagedHooksOnly"])
def test_an_organisation_may_switch_them_off(claude, key):
    claude.write("remote-settings.json", {key: True})
    for said in said_by_both():
        assert f"switched off by {key} in your organisation's" in said


@pytest.mark.parametrize("command", ["bash /x/cache-timer-write.sh", "pwsh -File C:/x/cache-timer-resume.ps1"])
def test_claude_cache_countdowns_hooks_are_named(claude, command):
    path = claude.write("settings.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
    for said in said_by_both():
        assert f"claude-cache-countdown's hooks in {path} overwrite" in said
