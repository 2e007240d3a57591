import json
import re
import shutil
import subprocess
import threading
import time

import pytest

from tests.support.servers import Server
from tests.support.tools import posix_only, status, until, warmtray
from tray_app import __version__
from tray_app.core.projects import Mutes
from tray_app.storage.user_state import UserState


def test_version_and_usage_errors():
    assert warmtray("--version").stdout == f"warmtray {__version__}\n"
    for arguments in (
        ["nothing"],
        ["status", "--nothing"],
        ["report", "--since", "never"],
        ["hold"],
        ["hold", "--for", "x"],
    ):
        assert warmtray(*arguments, code=2).stdout == ""


def test_status_json_has_the_documented_fields(claude):
    session = claude.expiring(2530).record("custom-title", customTitle="Fix login").record("ai-title", aiTitle="Other")
    (row,) = status()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", row.pop("expires_at"))
    assert row.pop("seconds_left") == pytest.approx(2525, abs=6)
    expected = {"session_id": session.id, "project": "myapp", "cwd": session.cwd, "title": "Fix login", "state": "warm"}
    expected |= {"reason": None, "activity": "idle", "muted": False, "ttl_seconds": 3600, "ttl_assumed": False}
    assert row.items() >= (expected | {"context_tokens": 300_000, "cost_at_risk_usd": 2.34}).items()


@pytest.mark.parametrize(("seconds_left", "is_said"), [(900, True), (-900, False)])
def test_status_says_that_alerts_are_snoozed(claude, seconds_left, is_said):
    UserState(claude.paths).mutes.update(lambda _: Mutes(snoozed_until=time.time() + seconds_left))
    assert ("Alerts are snoozed until" in warmtray("status").stdout) == is_said


def test_all_adds_the_last_days_sessions_and_claude_dir_replaces_the_folders(claude, home):
    claude.expiring(-5000)
    claude.expiring(-100_000)
    assert (len(status()), len(status("--all")), len(status("--all", "--claude-dir", home / "none"))) == (0, 1, 0)


def test_the_table_is_plain_in_a_pipe_whatever_the_names_hold(claude):
    claude.expiring(100, project="日本\x1b]0;x\x07[red]").record("ai-title", aiTitle="\x9b2J\u202e")
    assert re.fullmatch(
        r"[^\x00-\x09\x0b-\x1f\x9b\u202e]*", warmtray("status", env={"PYTHONIOENCODING": "cp1252"}).stdout
    )


def test_check_answers_with_its_exit_code(claude):
    claude.session("a", "warm-1").turn(time.time() - 5).record("custom-title", customTitle="Alpha")
    claude.session("b", "cold-1").turn(time.time() - 200_000)
    claude.session("b", "warm-2").turn(time.time() - 5).record("cost-state")
    codes = {"warm-1": 0, "alpha": 0, "a": 0, "cold": 1, "warm-2": 0, "warm": 3, "nobody": 3, "": 3}
    assert {name: warmtray("check", name, code=None).returncode for name in codes} == codes


def test_check_waits_for_a_session_to_be_warm(claude):
    session = claude.expiring(-5)
    warmtray("check", session.id, "--wait", 0.3, code=1)
    threading.Timer(1, lambda: session.turn(time.time() - 1)).start()
    warmtray("check", session.id, "--wait", 30)


def test_watch_prints_the_documented_lines(claude):
    claude.expiring(2000, 147_400)
    claude.expiring(-5, project="gone")
    claude.expiring(3000, project="busy", tool="Bash")
    done = warmtray("watch", "--once", "--disp=stdout")
    assert re.fullmatch(r"🟢 33:\d\d \$1\.15 myapp\n🔥 HOT busy\n❄️ COLD gone\n", done.stdout)
    assert "a sound at 60 s left" in done.stderr


def test_watch_flags_beat_the_config_and_ttl_is_only_for_sessions_with_none(claude):
    claude.config(cold_ttl=1)
    claude.timer("lone", time.time() - 400, project="lone")
    claude.expiring(-300, ttl=300)
    done = warmtray("watch", "--once", "--quiet", "--ttl", 3600, "--cold-ttl", 600)
    assert re.fullmatch(r"🟢 53:\d\d lone\n❄️ COLD myapp\n", done.stdout) and not done.stderr


def test_init_config_never_overwrites(claude):
    path = claude.config(cold_ttl=1)
    warmtray("watch", "--init-config")
    assert json.loads(path.read_text()) == {"cold_ttl": 1}


@posix_only
def test_the_title_is_set_and_restored(claude, spawn, home):
    claude.expiring(2000, project="a\x07\x1b[2Jb")
    with (home / "out").open("wb") as out:
        watch = spawn("warmtray", "watch", "--quiet", "--display", "ansi", stdout=out)
    until(lambda: b"$2.34 a  [2Jb\x07" in (home / "out").read_bytes())
    watch.terminate()
    text = (watch.wait(10), (home / "out").read_text())[1]
    assert watch.returncode == 0 and text.startswith("\x1b[22;0t") and text.endswith("\x1b[23;0t")
    warmtray("watch", "--display", "windows", code=2)


def test_bells_ring_once_across_watchers_and_restarts(claude, spawn, home):
    claude.config(alerts=[{"at": 280, "count": 2, "label": "hurry"}])
    claude.expiring(250, ttl=300)

    def watch():
        with (home / "err").open("ab") as err:
            return spawn("warmtray", "watch", stdout=subprocess.PIPE, stderr=err)

    def has_ticked(process):
        return process.stdout.readline() and process.stdout.readline() and process.stdout.readline()

    assert all(map(has_ticked, [watch(), watch()])) and has_ticked(watch())
    said = (home / "err").read_bytes()
    assert (said.count(b"\a"), said.count(b"hurry. After that")) == (2, 1)


@posix_only
def test_with_no_desktop_the_reminder_is_pushed_at_once(claude, spawn):
    with Server() as server:
        claude.config(push=[server.url.replace("http", "json")], sound=False)
        claude.expiring(590).record("ai-title", aiTitle="PRIVATE")
        tray = spawn("warmtray", stderr=subprocess.PIPE)
        assert b"No tray" in tray.stderr.readline()
        sent = until(lambda: server.requests)[0].data.decode()
    assert "myapp" in sent and "$2.34 more (300k tokens)" in sent and "PRIVATE" not in sent
    assert "already running" in warmtray().stderr


def test_unmute_names_the_folder_whose_mute_it_lifts(home):
    (home / "work" / "app").mkdir(parents=True)
    warmtray("mute", home / "work")
    assert f"as a part of {home / 'work'}," in warmtray("unmute", home / "work" / "app").stdout


def test_mute_and_unmute_never_take_one_project_for_another(claude, home):
    for name in ("api", "old/api", "web", "web/pkg"):
        claude.write(f"../{name}/.git/HEAD", b"")
    claude.expiring(1000, project=home / "old" / "api")
    assert "Several projects" in warmtray("mute", "api", code=2).stderr
    for name in ("old/api", "web", "web/pkg"):
        warmtray("mute", name)
    shutil.rmtree(home / "web/pkg/.git")
    shutil.rmtree(home / "old")
    assert "Already muted" in warmtray("mute", "web/pkg").stdout
    warmtray("unmute", "web/pkg")
    warmtray("unmute", "~/old/api")
    assert UserState(claude.paths).mutes.value.projects == {str(home / "web")}


def test_unmute_by_name_lifts_the_mute_of_a_folder_above_too(claude, home):
    (home / "work" / "sub").mkdir(parents=True)
    warmtray("mute", home / "work" / "sub")
    warmtray("mute", home / "work")
    warmtray("unmute", "sub")
    assert not UserState(claude.paths).mutes.value.projects


def test_an_empty_report_names_the_cause(claude):
    claude.expiring(100)
    assert "There are: myapp" in warmtray("report", "--project", "MyApp", code=2).stderr
    assert "no projects folder" in warmtray("report", "--claude-dir", claude.path / "projects").stderr


def test_a_mute_of_a_repository_covers_its_submodules_and_that_of_a_plain_folder_does_not(claude, home):
    claude.write("../work/app/.git/HEAD", b"")
    claude.write("../work/app/.gitmodules", b"")
    claude.write("../work/app/vendor/lib/.git", b"gitdir: ../../.git/modules/vendor/lib")
    claude.expiring(1000, project=home / "work/app/vendor/lib")
    warmtray("mute", home / "work")
    assert not status()[0]["muted"]
    warmtray("mute", home / "work/app")
    assert status()[0]["muted"]
