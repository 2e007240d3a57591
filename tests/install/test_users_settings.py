"""The user's settings are theirs: their secrets, links, protection, spelling and status line."""

import json
import os
import subprocess
import sys
import threading

import pytest

from tests.install.test_install import THEIRS, files, install, settings
from tests.support.tools import linux_only, posix_only, run, script, warmtray
from tray_app.files.users_file import rewrite
from tray_app.install import entries
from tray_app.install.command_lines import words_of
from tray_app.install.programs import own_program
from tray_app.install.settings_file import SettingsFile
from tray_app.install.status_line_command import arguments_of, status_line_command

SECRETS = {
    "env": {"ANTHROPIC_API_KEY": "PLANTED"},
    "apiKeyHelper": "echo PLANTED",
    "hooks": {"Stop": [{"hooks": [{"type": "http", "headers": {"Key": "PLANTED"}}]}], "PLANTED": []},
    "statusLine": {"type": "command", "command": "TOKEN=PLANTED line", "refreshInterval": 5},
}


def with_a_secret(home):
    return [path.name for path, content in files(home).items() if b"PLANTED" in content]


def with_status_line(claude, command):
    values = settings(claude) if (claude.path / "settings.json").exists() else {}
    claude.write("settings.json", values | {"statusLine": {"type": "command", "command": command}})


def shown(claude, payload="{}"):
    return run("sh", "-c", settings(claude)["statusLine"]["command"], stdin=payload, timeout=30).stdout


def respell(claude, program, spelling):
    path = claude.path / "settings.json"
    path.write_text(path.read_text().replace(own_program(program), json.dumps(spelling)[1:-1]))


def test_no_file_of_ours_holds_a_secret_from_anywhere_in_the_settings(claude, home):
    claude.write("settings.json", SECRETS)
    install("--statusline", "--hold")
    assert with_a_secret(home) == ["settings.json"]
    warmtray("uninstall", "--yes")
    assert settings(claude) == SECRETS


@pytest.mark.parametrize("upgrade_first", [True, False])
def test_what_an_earlier_release_installed_is_taken_over_and_its_backup_deleted(claude, home, upgrade_first):
    theirs = {"hooks": {"Stop": []}, "statusLine": {"type": "command", "command": "echo mine"}}
    claude.write("settings.json.warmtray-backup", theirs | {"env": {"KEY": "PLANTED"}})
    hooks = [{"hooks": [{"type": "command", "command": f"/old/warmtray-{name}"}]} for name in ("hook", "waiter")]
    line = {"type": "command", "command": "/old/warmtray-statusline --wrap 'echo mine'", "refreshInterval": 10}
    claude.write("settings.json", {"hooks": {"Stop": hooks}, "statusLine": line})
    if upgrade_first:
        assert "may hold secrets" in install().stdout
        assert "/old/" not in str(settings(claude))
        assert with_a_secret(home) == []
    warmtray("uninstall", "--yes")
    assert settings(claude) == theirs
    assert with_a_secret(home) == []


def test_an_upgrade_brings_back_the_layout_that_an_earlier_release_changed(claude):
    claude.write("settings.json.warmtray-backup", THEIRS.encode())
    path = claude.write("settings.json", entries.with_ours(json.loads(THEIRS), None, status_line=True, mod_folder=None))
    install()
    warmtray("uninstall", "--yes")
    assert path.read_bytes() == THEIRS.encode()


def test_a_hard_link_still_shares_the_file(claude, home):
    path = claude.write("settings.json", THEIRS.encode())
    os.link(path, home / "dotfiles.json")
    install("--statusline")
    assert "warmtray-hook" in (home / "dotfiles.json").read_text(encoding="utf-8")
    warmtray("uninstall", "--yes")
    assert path.samefile(home / "dotfiles.json")
    assert path.read_bytes() == THEIRS.encode()


@posix_only
def test_a_full_disk_leaves_a_hard_linked_file_whole(claude, home):
    path = claude.write("settings.json", THEIRS.encode())
    os.link(path, home / "dotfiles.json")
    assert "settings.json" in run("sh", "-c", "ulimit -f 1; warmtray install -y --no-autostart", code=1).stderr
    assert path.read_bytes() == THEIRS.encode()


@linux_only
def test_extended_attributes_stay(claude):
    path = claude.write("settings.json", THEIRS.encode())
    try:
        os.setxattr(path, "user.note", b"mine")
    except OSError:
        pytest.skip("this file system has no attributes")
    install()
    assert os.getxattr(path, "user.note") == b"mine"


@posix_only
def test_a_read_only_file_is_refused_unless_it_needs_no_change(claude, home):
    path = claude.write("settings.json", THEIRS.encode())
    path.chmod(0o444)
    before = files(home)
    assert "is read-only" in install("--hold", code=1).stderr
    assert files(home) == before
    path.chmod(0o644)
    install()
    path.chmod(0o444)
    assert "up to date" in install().stdout
    assert "is read-only" in warmtray("uninstall", "--yes", code=1).stderr


def test_installs_at_the_same_moment_both_make_their_change(claude, spawn):
    claude.write("settings.json", {"model": "opus"})
    command = ("warmtray", "install", "--yes", "--no-autostart")
    running = [spawn(*command, flag, stdout=subprocess.DEVNULL) for flag in ("--hold", "--statusline")]
    assert [process.wait(120) for process in running] == [0, 0]
    assert {"model", "statusLine", "enabledPlugins"} < settings(claude).keys()


@pytest.mark.parametrize("is_hard_linked", [False, True])
def test_a_file_that_changed_since_it_was_read_is_not_written_over(claude, home, is_hard_linked):
    path = claude.write("settings.json", b'{"model": "new"}')
    if is_hard_linked:
        os.link(path, home / "dotfiles.json")
    rewrite(str(path), b'{"model": "old"}', b'{"model": "old", "hooks": {}}')
    assert path.read_bytes() == b'{"model": "new"}'
    assert os.listdir(claude.path) == ["settings.json"]


def test_a_program_that_is_halfway_through_writing_the_file_loses_nothing(claude):
    with open(claude.write("settings.json", b""), "wb", buffering=0) as file:
        writer = threading.Timer(0.1, file.write, [b'{"model": "opus"}'])
        writer.start()
        values = SettingsFile(str(claude.path)).read()
        writer.join()
    assert values == {"model": "opus"}


@posix_only
@pytest.mark.parametrize("folder", ["~/bin/", "$HOME/bin/", '"${HOME}"/bin/', "${TOOLS:-$HOME/bin}/", ""])
def test_a_portable_spelling_passes_doctor_and_outlives_install(claude, home, folder):
    with_status_line(claude, "echo mine")
    theirs = settings(claude)
    install("--statusline")
    (home / "bin").mkdir()
    for program in ("warmtray-hook", "warmtray-statusline"):
        (home / "bin" / program).symlink_to(own_program(program))
        respell(claude, program, folder + program)
    assert "is gone" not in warmtray("doctor", code=None).stdout
    assert "up to date" in install().stdout
    warmtray("uninstall", "--yes")
    assert settings(claude) == theirs


@posix_only
def test_a_portable_path_that_finds_nothing_is_reported_and_mended(claude, home):
    install()
    respell(claude, "warmtray-hook", "~/gone/warmtray-hook")
    assert "~/gone/warmtray-hook is gone" in warmtray("doctor", code=1).stdout
    install(env={"HOME": sys.prefix, "WARMTRAY_HOME": str(home / "state")})
    assert settings(claude)["hooks"]["Stop"][0]["hooks"][0]["command"] == "~/bin/warmtray-hook"


@posix_only
def test_the_users_commands_around_ours_are_neither_doubled_nor_removed(claude):
    install("--statusline")
    for program in ("warmtray-hook", "warmtray-statusline"):
        respell(claude, program, f"nice {own_program(program)}")
    theirs = settings(claude)
    install("--statusline")
    assert "still runs warmtray" in warmtray("uninstall", "--yes").stderr
    assert settings(claude) == theirs


@posix_only
@pytest.mark.parametrize("fate", ["deleted", "broken", "working"])
def test_the_users_status_line_shows_once_whatever_becomes_of_our_program(claude, home, fate):
    with_status_line(claude, """printf "it's "; cat # a comment""")
    install("--statusline")
    if fate == "broken":
        script(home / "warmtray-statusline", "raise SystemExit(1)")
    if fate != "working":
        respell(claude, "warmtray-statusline", str(home / "warmtray-statusline"))
    assert shown(claude, "mine\n") == "it's mine\n"


@pytest.mark.parametrize("theirs", ['node "C:/Jo Doe/line.js"', "echo %22 %5C %25 100% C:\\a b\\"])
def test_powershell_is_given_no_argument_that_it_would_garble(monkeypatch, theirs):
    monkeypatch.setattr("tray_app.install.status_line_command.client_shell", lambda: None)
    line = status_line_command(theirs, spelling=None)
    argument = words_of(line)[2]
    assert '"' not in argument and not argument.endswith("\\")
    assert arguments_of(line) == (theirs, [])


def test_powershells_fallback_is_read_as_ours():
    line = "& 'C:/warmtray-statusline.exe' '--wrap' 'a ''b'''; if (-not $?) { Invoke-Expression 'a ''b''' }"
    assert arguments_of(line) == ("a 'b'", [])


@posix_only
def test_a_tool_that_wraps_us_while_we_wrap_it_makes_no_loop(claude, home):
    saved, calls = home / "saved", home / "calls"
    other = home / "other"
    other.write_text(f"echo >> {calls}; [ $(wc -l < {calls}) -gt 5 ] || sh {saved}")
    with_status_line(claude, f"sh {other}")
    install("--statusline")
    saved.write_text(settings(claude)["statusLine"]["command"])
    assert shown(claude, claude.expiring(2850).payload(None)).count("min") == 1
    assert calls.read_text() == "\n"


@posix_only
def test_with_a_wrapper_between_two_of_ours_the_users_line_and_the_countdown_show_once(claude, home):
    with_status_line(claude, "echo mine")
    install("--statusline")
    (home / "other").write_text(settings(claude)["statusLine"]["command"])
    with_status_line(claude, f"sh {home / 'other'}")
    install("--statusline")
    line = shown(claude, claude.expiring(2850).payload(None))
    assert line.startswith("mine · ") and line.count("min ") == 1
