"""Folders in WSL, with a stand-in for wsl.exe."""

import json
import shutil
import time

import pytest

from tests.support.tools import linux_only, script
from tray_app.hook.hook import handle
from tray_app.hook.statusline import status_text
from tray_app.host import wsl

UBUNTU = r"\\wsl.localhost\Ubuntu-24.04\home\you\.claude"
DEBIAN = "//WSL$/Debian/home/you/.claude"
LOCAL = r"C:\wsl\.claude"


@pytest.fixture
def times_asked(home, monkeypatch):
    """Has wsl.exe name Ubuntu as running."""
    monkeypatch.setenv("SYSTEMROOT", str(home))
    (log := home / "asked").touch()
    answer = r"sys.stdout.buffer.write('Ubuntu-24.04\r\ndocker-desktop\r\n'.encode('utf-16-le'))"
    script(home / "System32" / "wsl.exe", f"import sys; open({str(log)!r}, 'a').write('.'); {answer}")
    return lambda: len(log.read_text())


def test_a_path_into_wsl_is_known_by_its_spelling():
    assert list(map(wsl.distribution_of, [UBUNTU, DEBIAN, LOCAL])) == ["Ubuntu-24.04", "Debian", None]
    assert wsl.as_seen_from_windows("/home/you/.claude", "Ubuntu-24.04") == UBUNTU


@linux_only
def test_a_distribution_is_read_only_while_it_runs_and_is_in_use(home, spawn, times_asked):
    terminal = spawn(shutil.copy("/bin/sleep", home / "wslhost.exe"), 900)
    distributions = wsl.Distributions()
    for _ in range(3):
        assert distributions.awake([LOCAL, UBUNTU, DEBIAN]) == [LOCAL, UBUNTU]
    terminal.kill()
    terminal.wait()
    assert distributions.awake([LOCAL, UBUNTU, DEBIAN]) == [LOCAL]
    assert times_asked() == 1


def test_the_engine_leaves_out_a_distribution_that_is_not_in_use(claude):
    claude.config(claude_dirs=[r"\\wsl.localhost\NoSuchDistribution\home\you\.claude"])
    assert claude.engine(0).claude_dirs == (str(claude.path),)


@linux_only
def test_neither_a_prompt_nor_the_status_line_waits_for_wsl(claude, home, spawn, times_asked):
    spawn(shutil.copy("/bin/sleep", home / "wslhost.exe"), 900)
    claude.config(claude_dirs=[UBUNTU], cold_send="note")
    now = time.time()
    session = claude.session().turn(now - 7200)
    claude.timer(session.id, now - 7200)
    assert handle(session.payload("UserPromptSubmit", prompt="go on"), str(claude.path), now)
    assert status_text(json.dumps(session.payload(None)).encode(), str(claude.path), now)
    assert times_asked() == 0
