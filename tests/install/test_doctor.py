"""What `doctor` says about the machine and the running tray, and what it keeps to itself."""

import json
import os
import re
import time

import pytest

from tests.support.tools import linux_only, warmtray
from tray_app.install.private_names import PrivateNames
from tray_app.install.python_kind import PythonKind, python_kind
from tray_app.storage.tray_lock import only_tray
from tray_app.tray.icon_report import IconReporter


def test_the_output_names_no_user_project_session_or_push_url(claude, home):
    project = home / "work" / "moonshot"
    (project / ".claude").mkdir(parents=True)
    (project / ".claude" / "settings.json").write_text(json.dumps({"disableAllHooks": True}))
    claude.timer("abcdef1234", time.time(), project="moonshot", cwd=str(project))
    (claude.path / "projects" / "-work-moonshot" / "unreadable.jsonl").mkdir(parents=True)
    claude.config(push=["nothing://SECRET"], claude_dirs=[str(home.parent / "home" / "jodoe" / ".claude")])
    warmtray("install", "--yes", "--no-autostart", "--hold")

    said = warmtray("doctor", code=1).stdout
    assert f"in {os.path.join('<project>', '.claude', 'settings.json')}" in said
    assert "the mod is not loaded in session abcdef12" in said
    assert not re.search(f"moonshot|SECRET|jodoe|{home.name}", said)
    assert str(project) in warmtray("doctor", "--show-names", code=1).stdout


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("{home}/.claude, 3 transcripts", "~/.claude, 3 transcripts"),
        ("{home}/.claude/projects/-srv-moonshot/a.jsonl: no", "~/.claude/projects/<project>/a.jsonl: no"),
        ("/mnt/disk/{user}/bin is gone", "/mnt/disk/<user>/bin is gone"),
        (r"\\wsl.localhost\Ubuntu\home\jo\.claude", r"\\wsl.localhost\Ubuntu\home\<user>\.claude"),
        (r"denied: 'D:\\Users\\Jo Doe\\x'", r"denied: 'D:\\Users\\<user>\\x'"),
    ],
)
def test_a_name_is_hidden_wherever_a_path_has_it(claude, home, text, shown):
    names = PrivateNames([str(claude.path)], working_folders=[str(home), str(home.parent), str(claude.path)])
    assert names.hide(text.format(home=home, user=home.name)) == shown


@pytest.mark.parametrize(
    ("folder", "kind"),
    [
        (r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.12_x64__qbz5n2kfra8p0", PythonKind.STORE),
        (r"C:\Users\a\AppData\Roaming\uv\python\cpython-3.13-windows-x86_64-none", PythonKind.UV),
        ("/opt/homebrew/opt/python@3.13/Frameworks/Python.framework/Versions/3.13", PythonKind.HOMEBREW),
        ("/Library/Frameworks/Python.framework/Versions/3.13", PythonKind.FRAMEWORK),
        ("/usr", PythonKind.OTHER),
    ],
)
def test_the_kind_of_python_is_told_by_its_folder(folder, kind):
    assert python_kind(folder) is kind


@pytest.mark.parametrize(
    ("problem", "had_host", "line"),
    [
        (None, True, "ok +Icon: +on screen"),
        (None, False, "note +Icon: +the tray is still finding out"),
        ("The panel has gone.", True, "FAIL +Icon: +not on screen\n +Fix: +The panel has gone."),
    ],
)
def test_the_running_tray_says_whether_its_icon_is_on_screen(claude, problem, had_host, line):
    with only_tray(claude.paths):
        IconReporter(claude.paths).report(problem, had_host=had_host)
        assert re.search(line, warmtray("doctor", code=None).stdout)


def test_an_earlier_trays_word_about_its_icon_does_not_count(claude, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(os, "getpid", lambda: 1)
        IconReporter(claude.paths).report(None, had_host=True)
    with only_tray(claude.paths):
        assert re.search("note +Icon: +unknown", warmtray("doctor", code=None).stdout)


@linux_only
def test_inside_wsl_it_gives_the_route_with_a_line_that_is_ready_to_paste(claude):
    claude.path.mkdir()
    said = warmtray("doctor", env={"WSL_DISTRO_NAME": "Ubuntu"}).stdout
    (line,) = [line for line in said.splitlines() if '"claude_dirs"' in line]
    share = r"\\wsl.localhost\Ubuntu" + str(claude.path).replace("/", "\\")
    assert json.loads(f"{{{line}}}") == {"claude_dirs": [share]}
    assert "install.ps1" in said and "D-Bus" not in said


def test_a_folder_in_wsl_that_is_not_being_read_is_named(claude):
    claude.config(claude_dirs=[r"\\wsl.localhost\Ubunto\home\jo\.claude"])
    assert re.search("note +Folder: .*Ubunto.* is read only while", warmtray("doctor", code=None).stdout)


def test_install_refuses_a_folder_in_wsl_and_gives_the_line_instead():
    said = warmtray("install", "--yes", "--claude-dir", "//wsl.localhost/NoSuch/home/jo/.claude", code=1).stderr
    assert "is in WSL" in said and '"claude_dirs": [' in said
