import json
import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.claude import Claude
from tests.support.tools import linux_only, posix_only, run, script, status, until, warmtray
from tray_app.claude.shell import chosen_git_bash, git_bash
from tray_app.install import autostart, entries, login_linux, login_macos
from tray_app.install.command_lines import powershell_line
from tray_app.install.installation import Choices, Installation
from tray_app.storage.tray_lock import running_tray_pid

THEIRS = """{
\t"model": "opus",
\t"env": {"NOTE": "Grüße \\u2603"},
\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Setup": []},
\t"statusLine": {"type": "command", "command": "echo 'it'\\"'\\"'s mine'", "padding": 1}
}"""


def install(*flags, **options):
    return warmtray("install", "--yes", "--no-autostart", *flags, **options)


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def settings(claude):
    return json.loads((claude.path / "settings.json").read_bytes())


@pytest.mark.parametrize(
    "original",
    [None, b"", b"{\n}", b'{"hooks": null}', THEIRS.encode(), THEIRS.encode("utf-8-sig")],
    ids=["missing", "blank", "empty", "null hooks", "in use", "with a BOM"],
)
def test_twice_is_once_and_uninstall_leaves_no_trace(claude, home, original):
    if original is not None:
        claude.write("settings.json", original)
    before = files(home)
    install("--statusline", "--hold")
    once = files(home)
    install("--statusline", "--hold")
    install()
    assert files(home) == once != before
    run("warmtray-hook", stdin=claude.session().payload("Stop"))
    warmtray("uninstall", "--yes")
    assert files(home) == before
    assert not list(home.rglob("warmtray*")) and not (claude.path / "state").exists()


@posix_only
def test_the_users_entries_link_mode_and_text_are_kept(claude, home):
    (real := home / "dotfiles.json").write_text(THEIRS)
    real.chmod(0o640)
    claude.path.mkdir()
    (claude.path / "settings.json").symlink_to(real)
    install("--statusline")
    assert (claude.path / "settings.json").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert '\n\t"env": {"NOTE": "Grüße \\u2603"},\n' in real.read_text()
    assert settings(claude)["hooks"]["Stop"][0]["hooks"][0]["command"] == "say done"
    assert run("sh", "-c", settings(claude)["statusLine"]["command"], stdin="{}").stdout == "it's mine\n"


def test_uninstall_keeps_what_the_user_changed_meanwhile(claude):
    claude.write("settings.json", THEIRS.encode())
    install("--statusline", "--hold")
    claude.write("settings.json", settings(claude) | {"model": "sonnet"})
    warmtray("uninstall", "--yes")
    assert settings(claude) == json.loads(THEIRS) | {"model": "sonnet"}


@pytest.mark.parametrize(
    ("content", "named"), [(b'{\n"a": 1\n"b": 2}', "line 3"), (b"[]", "line 1"), (b'{"hooks": {"Stop": 1}}', "hooks")]
)
def test_an_invalid_file_is_refused_and_untouched(claude, home, content, named):
    claude.write("settings.json", content)
    before = files(home)
    assert named in install(code=1).stderr
    assert files(home) == before


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_it_shows_the_changes_and_asks(claude, home, answer):
    before = files(home)
    assert "settings.json" in warmtray("install", stdin=answer, code=1).stdout
    assert files(home) == before


@posix_only
@pytest.mark.parametrize(
    ("version", "newer"),
    [(None, []), ("2.1.100", ["StopFailure"]), ("2.1.358", ["StopFailure", "Interrupt", "PostModelSwitch"])],
)
def test_only_events_that_the_client_knows_are_registered(claude, home, version, newer):
    if version:
        script(home / "bin" / "claude", f"print('{version} (Claude Code)')")
    install(env={"PATH": f"{home / 'bin'}:{os.environ['PATH']}"})
    assert list(settings(claude)["hooks"]) == [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "SubagentStop",
        "SessionEnd",
        *newer,
    ]


def test_newer_events_stay_when_the_client_cannot_be_asked(claude):
    claude.write("settings.json", entries.with_ours({}, (2, 1, 358), status_line=False, mod_folder=None))
    install("--hold")
    assert {"StopFailure", "Interrupt", "PostModelSwitch"} < settings(claude)["hooks"].keys()


@posix_only
@pytest.mark.parametrize("original", [b"{}", THEIRS.encode()], ids=["empty", "in use"])
@pytest.mark.parametrize(("in_hook", "joint"), [(False, " &&"), (True, ";")])
def test_what_the_user_typed_after_one_of_our_commands_is_never_lost(claude, home, original, in_hook, joint):
    claude.write("settings.json", original)
    install("--statusline")
    values = settings(claude)
    ours = values["hooks"]["Stop"][-1]["hooks"][0] if in_hook else values["statusLine"]
    ours["command"] += f"{joint} ~/extra.sh"
    claude.write("settings.json", values)
    before = files(home)
    for done in (install(code=1), warmtray("uninstall", "--yes", code=1)):
        assert f"`{joint.strip()} ~/extra.sh` follows" in done.stderr and "settings.json" in done.stderr
    assert files(home) == before


def test_an_earlier_releases_backup_outlives_settings_that_were_wiped(claude):
    backup = claude.write("settings.json.warmtray-backup", THEIRS.encode())
    claude.write("settings.json", b"")
    assert "from before they were wiped" in install().stderr
    assert str(backup) in warmtray("uninstall", "--yes").stdout and backup.read_bytes() == THEIRS.encode()
    warmtray("uninstall", "--yes", "--purge")
    assert not backup.exists()


def test_a_plain_install_serves_every_folder_and_shares_the_config_that_there_is(claude, home, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    work = Claude(home / "work")
    claude.config(assumed_ttl=111)
    work.timer("a", time.time())
    install("--claude-dir", work.path)
    assert f"warming settings, to {work.path} too" in install("--statusline").stdout
    assert "warming settings" not in install().stdout
    assert [row["ttl_seconds"] for row in (*status(), *status("--claude-dir", work.path))] == [111, 111]
    ours = settings(work)
    assert ours == settings(claude)
    work.write("settings.json", ours | {"statusLine": {"command": "/gone/warmtray-statusline"}})
    work.config()
    said = warmtray("doctor", "--show-names", code=1).stdout
    assert f"{work.path}: /gone/warmtray-statusline is gone" in said and "not to the tray" in said
    install()
    assert entries.our_status_line(settings(work)) == entries.our_status_line(ours)


def test_a_custom_claude_folder_is_remembered(claude, home, monkeypatch):
    custom = Claude(home / "it's custom")
    custom.expiring(100)
    install(env={"CLAUDE_CONFIG_DIR": str(custom.path)})
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert len(status()) == 1
    warmtray("uninstall", "--yes")
    assert not (custom.path / "settings.json").exists()


def test_a_further_folder_shares_the_config_however_it_is_named_until_it_has_its_own(claude, home):
    work = Claude(home / "work")
    claude.config(assumed_ttl=111)
    work.timer("a", time.time())
    install()
    install("--claude-dir", work.path)
    assert [row["ttl_seconds"] for row in status("--claude-dir", work.path)] == [111]
    work.config(assumed_ttl=222)
    assert [row["ttl_seconds"] for row in status("--claude-dir", work.path)] == [222]


def test_uninstall_for_one_of_two_folders_is_refused(claude, home):
    install()
    install("--claude-dir", home / "work")
    before = files(home)
    assert str(claude.path) in warmtray("uninstall", "--yes", "--purge", "--claude-dir", home / "work", code=2).stderr
    assert files(home) == before


def test_install_starts_the_tray_and_uninstall_stops_it(claude):
    if sys.platform == "win32" and autostart.is_enabled():
        pytest.skip("the Run key has no scratch copy, and holds a real entry")
    try:
        warmtray("install", "--yes")
        until(lambda: running_tray_pid(claude.paths), 40)
        assert autostart.is_enabled()
    finally:
        warmtray("uninstall", "--yes")
    assert not autostart.is_enabled() and not running_tray_pid(claude.paths)


def test_login_entries_survive_odd_paths():
    command = ['/opt/a "b" $c/warmtray', "--config-dir", "/50% it's"]
    assert plistlib.loads(login_macos.launch_agent(command))["ProgramArguments"] == command
    assert rb'''Exec="/opt/a \\"b\\" \\$c/warmtray" --config-dir "/50%% it's"''' in login_linux.desktop_entry(command)


@posix_only
def test_doctor_notices_a_client_that_has_gained_hook_events(home):
    install("--statusline")
    assert "SessionEnd, the status line" in warmtray("doctor", code=None).stdout
    script(home / "bin" / "claude", "print('2.1.358 (Claude Code)')")
    said = warmtray("doctor", code=None, env={"PATH": f"{home / 'bin'}:{os.environ['PATH']}"}).stdout
    assert re.search("note +Hooks: .*StopFailure", said)


@linux_only
def test_doctor_gives_each_failure_its_fix(claude):
    install()
    command = settings(claude)["hooks"]["Stop"][0]["hooks"][0]["command"]
    path = claude.path / "settings.json"
    path.write_text(path.read_text().replace(shlex.split(command)[0], "/gone/warmtray-hook"))
    claude.config(cold_ttl="x", push=["nothing://SECRET"])
    lines = warmtray("doctor", code=1, env={"XDG_CURRENT_DESKTOP": "ubuntu:GNOME"}).stdout.splitlines()
    failed = {line.split()[1]: lines[number + 1] for number, line in enumerate(lines) if line.startswith("FAIL")}
    assert {"Hooks:", "Config:", "Tray", "Notifications:", "Sound:"} <= failed.keys()
    assert all("Fix:" in fix for fix in failed.values())
    assert "AppIndicator" in str(lines) and "SECRET" not in str(lines)


def test_uninstall_takes_only_its_own_files_from_a_shared_folder(claude, home):
    env = {"WARMTRAY_HOME": str(home / "common")}
    theirs = {claude.write(f"../common/{name}", b"").name for name in ("uv.lock", ".notes.tmp", "index.sqlite")}
    claude.write("../common/mutes.json", b"{oops")
    install(env=env)
    warmtray("mute", env=env)
    warmtray("report", env=env)
    assert "mutes.json.unreadable" in warmtray("uninstall", "--yes", env=env).stdout
    warmtray("uninstall", "--yes", "--purge", env=env)
    assert set(os.listdir(home / "common")) == theirs


def test_uninstall_spares_a_process_that_has_inherited_a_dead_trays_id(claude, sleeper):
    stranger = sleeper()
    with FileLock(claude.paths.state("tray.lock")):  # as `watch` holds it while it asks
        Path(claude.paths.state("tray.pid")).write_text(str(stranger.pid))
        warmtray("uninstall", "--yes")
    assert stranger.poll() is None


@posix_only
def test_doctor_names_a_full_disk_and_finishes_its_checks(claude):
    claude.timer("a", 1)
    said = run("sh", "-c", "ulimit -f 0; warmtray doctor", code=1).stdout
    assert re.search("FAIL +Disk: +~/.claude/state", said) and "Prices:" in said


def test_uninstall_leaves_the_state_files_of_other_tools(claude, home):
    claude.timer("theirs", time.time())
    claude.write("state/statusline-data-theirs.json", {"session_id": "theirs"})
    session = claude.expiring(2000)
    before = files(home)
    install()
    run("warmtray-hook", stdin=session.payload("Stop"))
    run("warmtray-statusline", stdin=session.payload(None))
    warmtray("uninstall", "--yes", "--purge")
    assert files(home) == before


def test_a_later_purge_finds_the_config_of_a_folder_that_is_no_longer_installed(claude, home):
    before = files(home)
    work = Claude(home / "work")
    install("--claude-dir", work.path)
    config = work.config(sound=False)
    warmtray("uninstall", "--yes")
    assert config.exists()
    warmtray("uninstall", "--yes", "--purge")
    assert files(home) == before


def test_the_config_is_deleted_only_by_a_purge(claude):
    install()
    config = claude.config(cold_send="confirm")
    assert str(config) in warmtray("uninstall", "--yes").stdout
    assert config.exists()
    warmtray("uninstall", "--yes", "--purge")
    assert not config.exists()


@posix_only
def test_a_link_to_settings_that_did_not_exist_yet_outlives_uninstall(claude, home):
    claude.path.mkdir()
    (claude.path / "settings.json").symlink_to(home / "dotfiles.json")
    install()
    warmtray("uninstall", "--yes")
    assert (claude.path / "settings.json").is_symlink()
    assert settings(claude) == {}


def test_an_earlier_releases_list_of_installed_folders_still_opens(claude, home):
    work = Claude(home / "work")
    install("--claude-dir", work.path)
    earlier = {"version": 1, "claude_dirs": [str(work.path)], "created": [str(work.path / "state")]}
    Path(claude.paths.state("install.json")).write_text(json.dumps(earlier))
    warmtray("uninstall", "--yes")
    assert not (work.path / "settings.json").exists()


def test_making_a_plan_changes_nothing(claude, home):
    claude.write("settings.json", THEIRS.encode())
    before = files(home)
    steps = Installation(claude.paths, Choices(status_line=True, hold=True)).steps
    assert "Add the countdown to the status line, after yours" in steps
    assert files(home) == before


def test_the_mod_is_told_to_run_the_program_that_answers_it(claude):
    install("--hold")
    _python, *arguments = json.loads((claude.path / "warmtray-mod" / "setup.json").read_bytes())["command"]
    assert arguments == ["-P", "-m", "tray_app.hold.answers", str(claude.path)]


def test_powershell_gets_apostrophes_in_its_own_way():
    theirs = {"statusLine": {"type": "command", "command": "echo 'mine' ''"}}
    line = powershell_line(["C:/O'Brien’s PC/warmtray-statusline.exe", "--wrap", "echo 'mine' ''"])
    assert line == "& 'C:/O''Brien’’s PC/warmtray-statusline.exe' '--wrap' 'echo ''mine'' '''''"
    assert entries.without_ours({"statusLine": {"type": "command", "command": line}}, theirs) == theirs


@pytest.mark.parametrize("git", ["cmd/git.exe", "mingw64/bin/git.exe"])
def test_git_bash_is_found_beside_git(home, git):
    bash = script(home / "Git/bin/bash.exe", "")
    assert git_bash([str(home), str(script(home / "Git" / git, "").parent)]) == str(bash)


def test_programs_in_the_project_are_not_taken_for_git_bash(home):
    script(home / "bin/bash.exe", "")
    script(home / "cmd/git.exe", "")
    assert git_bash(["", ".", "cmd", str(home / "bin")]) is None


def test_git_bash_may_be_named_in_claude_codes_settings(claude):
    claude.write("settings.json", {"env": {"CLAUDE_CODE_GIT_BASH_PATH": "D:/Git/bin/bash.exe"}})
    assert chosen_git_bash() == "D:/Git/bin/bash.exe"


@posix_only
def test_on_a_terminal_it_offers_the_status_line_and_keeping_warm_once(claude):
    def install(answers):
        keyboard, terminal = os.openpty()
        os.write(keyboard, answers)
        command = ["warmtray", "install", "--no-autostart"]
        done = subprocess.run(command, stdin=terminal, capture_output=True, timeout=60)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == 0
        return done.stdout.decode()

    asked = install(b"y\ny\ny\nn\n")
    settings = json.loads((claude.path / "settings.json").read_text())
    assert "status line?" in asked and "warmtray-statusline" in settings["statusLine"]["command"]
    assert "keeping caches warm?" in asked and settings["enabledPlugins"]
    assert "?" not in install(b"")
