"""Odd paths, files and flags, through the installed commands."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time

import pytest

from tests.support.claude import Claude
from tests.support.tools import posix_only, run, status, warmtray


def test_projects_that_share_a_lossy_folder_name_keep_their_own_names_costs_and_mutes(claude, home):
    names = ["мой app", "твой app", "a.b_c'd 50%", "x" * 120]
    for name in names:
        claude.expiring(2000, project=home / name)
    warmtray("mute", "мой app")
    found = {row["project"]: (row["cost_at_risk_usd"], row["muted"]) for row in status()}
    assert found == {name: (2.34, name == "мой app") for name in names}


@posix_only
def test_the_registered_commands_run_from_a_folder_with_a_space_and_an_apostrophe(claude, home):
    (scripts := home / "it's my $HOME").symlink_to(sysconfig.get_path("scripts"))
    code = f"import sysconfig; sysconfig.get_path = lambda name: {str(scripts)!r}"
    code += "; from tray_app.cli.main import main; main()"
    run(sys.executable, "-c", code, "install", "--yes", "--no-autostart", "--statusline")
    settings, session = json.loads((claude.path / "settings.json").read_bytes()), claude.expiring(2850)
    hook, line = settings["hooks"]["Stop"][0]["hooks"][0]["command"], settings["statusLine"]["command"]
    assert "my $HOME" in hook and "my $HOME" in line
    run("sh", "-c", hook, stdin=session.payload("Stop"))
    assert claude.read_timer(session.id)["stopped"]
    assert "$2.34" in run("sh", "-c", line, stdin=session.payload(None)).stdout


def test_the_hook_and_the_status_line_speak_utf_8_whatever_the_code_page(claude):
    session, env = claude.expiring(2850, project="上海"), {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}
    payload = json.dumps(session.payload("Stop"), ensure_ascii=False, indent=2)
    run("warmtray-hook", stdin=payload, env=env)
    assert claude.read_timer(session.id)["project"] == "上海"
    assert run("warmtray-statusline", stdin=payload, env=env).stdout.startswith("🟢 47 min")


def test_several_claude_folders_come_from_the_config_the_flag_or_two_installs(claude, home, monkeypatch):
    other = Claude(home / "work claude")
    claude.expiring(100)
    other.expiring(200)
    assert (len(status()), len(status("--claude-dir", claude.path, "--claude-dir", other.path))) == (1, 2)
    config = claude.config(claude_dirs=["../work claude"])
    assert len(status()) == 2
    config.unlink()
    for folder in (claude, other):
        warmtray("install", "--yes", "--no-autostart", env={"CLAUDE_CONFIG_DIR": str(folder.path)})
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert len(status()) == 2


@pytest.mark.skipif(os.name != "nt", reason="needs Windows")
def test_a_share_is_read_beside_a_local_folder(claude, home):
    share = f"\\\\localhost\\{home.drive[0]}$" + str(home / "wsl").removeprefix(home.drive)
    claude.expiring(100)
    Claude(home / "wsl").session("myapp", cwd="/home/you/linux").turn(time.time() - 9)
    if not os.path.isdir(share):
        pytest.skip("the drive is not shared")
    claude.config(claude_dirs=[share])
    assert [row["project"] for row in status()] == ["myapp", "linux"]


def test_the_status_line_says_nothing_of_a_wrong_argument_or_payload():
    assert run("warmtray-statusline", "--wrap", stdin="{").stderr == ""


def test_a_line_separator_inside_a_record_does_not_split_it(claude):
    session = claude.expiring(2000)
    session.path.write_bytes(session.path.read_bytes().replace(b"PRIVATE", "a\u2028b\u2029c\x85".encode()))
    assert status()[0]["context_tokens"] == 300_000
    assert "2.4" in warmtray("report").stdout


def test_each_odd_session_counts_down_or_is_named(claude, sleeper):
    now, live, dead = time.time(), sleeper(), sleeper()
    dead.kill()
    dead.wait()
    claude.session(session_id="hour").turn(now - 1000)
    claude.session(session_id="long-turn").turn(now - 1000, tool="Bash")
    claude.session(session_id="long-line").turn(now - 9).result(now - 8, "x" * 5_000_000)
    claude.session(session_id="synthetic").turn(now - 9).reply(now - 5, 0, model="<synthetic>")
    claude.session(session_id="haiku").turn(now - 9, model="claude-haiku-4-5")
    claude.write("state/statusline-data-hour.json", {"context_window": None})
    claude.timer("twin-1", now - 9, host_pid=live.pid)
    claude.timer("twin-2", now - 5, host_pid=live.pid)
    claude.timer("killed", now - 9, host_pid=dead.pid, stopped=False)
    claude.timer("future", now + 365 * 86400, host_pid="x", project=None)
    bad = {"empty": b"", "torn": b'{"timestamp": "20', "list": b"[]", "null": b"null", "latin": b'{"a": "\xe9"}'}
    for name, content in bad.items():
        claude.write(f"state/cache-timer-{name}.json", content)
    rows = {row["session_id"]: row for row in status("--all")}
    for name in ("hour", "long-turn", "long-line", "synthetic"):
        assert (rows[name]["state"], rows[name]["cost_at_risk_usd"]) == ("warm", 2.34), name
    assert rows["haiku"]["cost_at_risk_usd"] == 0.57
    assert rows["twin-1"]["state"] == rows["twin-2"]["state"] == "warm"
    assert rows["killed"]["activity"] == "ended" and rows["future"]["seconds_left"] <= 295
    said = warmtray("status").stderr
    assert said.count("Cannot read cache-timer-") == 3 and "Cannot read 2 more" in said


def test_a_hook_with_no_cwd_still_starts_a_countdown():
    run("warmtray-hook", stdin={"session_id": "a", "hook_event_name": "Stop"})
    assert [(row["project"], row["state"]) for row in status()] == [("unknown", "warm")]


@pytest.mark.parametrize("content", [b"{oops", b'{"alerts": [{"at": 5, "count": "many"}]}'])
def test_watch_names_a_broken_config_and_counts_down(claude, content):
    claude.expiring(2000)
    claude.write("cache-countdown.json", content)
    done = warmtray("watch", "--once")
    assert "myapp" in done.stdout and "Config not applied" in done.stderr


@posix_only
def test_cold_and_headless_sessions_are_silent_and_those_due_together_ring_once(claude, spawn, home):
    claude.config(alerts=[{"at": "280", "count": 2}, {"at": 280, "type": "notify", "label": "hurry"}])
    for number in range(5):
        claude.expiring(-5, ttl=300, project="cold")
        claude.expiring(250, ttl=300, project=f"due{number}")
    claude.session("probe", entrypoint="sdk-cli").turn(time.time() - 60, ttl=300)
    with (home / "err").open("wb") as err:
        watch = spawn("warmtray", "watch", stdout=subprocess.PIPE, stderr=err)
    for _ in range(35):
        watch.stdout.readline()
    said = (home / "err").read_text()
    assert (said.count("\a"), said.count("🔔")) == (2, 1) and "due0" in said
    assert "probe" not in said and "cold" not in said.partition("🔔")[2]


@posix_only
def test_a_warning_that_fell_due_in_a_sleep_past_the_expiry_is_dropped(claude, spawn, clock):
    claude.config(alerts=[{"at": 1, "type": "notify"}])
    claude.expiring(200, ttl=300)
    watch = spawn("warmtray", "watch", stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | clock.env)
    watch.stdout.readline()
    watch.send_signal(signal.SIGSTOP)
    clock.set(201)
    watch.send_signal(signal.SIGCONT)
    next(line for line in watch.stdout if b"COLD" in line)
    watch.terminate()
    assert "🔔" not in watch.communicate()[1].decode()
