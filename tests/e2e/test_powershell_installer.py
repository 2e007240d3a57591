"""install.ps1 and the PowerShell status line, under PowerShell on Linux, with stand-ins for uv and Windows."""

import json
import shutil
import sys

import pytest

from tests.support.tools import ROOT, linux_only, require, run, script
from tray_app.install.status_line_command import status_line_command

pytestmark = [pytest.mark.slow, linux_only]
PWSH = shutil.which("pwsh") or "pwsh"  # found before the PATH is cleaned
WINDOWS = """
function Get-CimInstance { Get-Content ~/processes.json | ConvertFrom-Json }
function Stop-Process($Id, $ErrorAction) { Add-Content ~/log "stop $Id" }
function Start-Process { Add-Content ~/log 'start the tray' }
$installer, [string[]]$rest = $args
& $installer @rest
exit $LASTEXITCODE
"""
UV = """
import os, pathlib, sys
home = pathlib.Path.home()
if sys.argv[2] == "dir":
    print(home / ("bin" if "--bin" in sys.argv else "tools"))
elif sys.argv[1] == "run":
    print(home / "uv's python")
else:
    (scripts := home / "tools/warmtray/Scripts").mkdir(parents=True)
    (scripts / "pythonw.exe").write_text("new")
    sys.exit(int(os.environ.get("UV_EXIT", 0)))
"""
PIPX = """
import pathlib, sys
home = pathlib.Path.home()
if sys.argv[1] == "environment":
    print(home / ("bin" if "PIPX_BIN_DIR" in sys.argv else "venvs"))
else:
    (home / "venvs/warmtray").mkdir()
    (home / "venvs/warmtray/python").write_text(sys.argv[sys.argv.index("--python") + 1])
"""


class Machine:
    """Has an earlier version, installed by uv."""

    def __init__(self, home):
        self.home = home
        self.python = home / "tools/warmtray/Scripts/pythonw.exe"
        self.python.parent.mkdir(parents=True)
        self.python.write_text("old")
        script(home / "bin/uv", UV)
        script(home / "bin/warmtray.exe", "import sys; sys.exit('--declined' in sys.argv)")
        (home / "bin/dirname").symlink_to(shutil.which("dirname"))  # conda's pwsh is a shell script
        (home / "windows.ps1").write_text(WINDOWS)
        (home / "log").touch()

    def install(self, *arguments, running=(), code=0, **env):
        processes = [{"ProcessId": pid, "CommandLine": line} for pid, line in enumerate(running, 1)]
        (self.home / "processes.json").write_text(json.dumps(processes))
        env |= {"PATH": str(self.home / "bin"), "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        installer = ROOT / "installers" / "install.ps1"
        return run(PWSH, "-NoProfile", "-File", "windows.ps1", installer, *arguments, code=code, env=env)

    def state(self):
        folders = [folder.name for folder in (self.home / "tools").iterdir()]
        return self.python.read_text(), folders, (self.home / "log").read_text().splitlines()


@pytest.fixture
def machine(home):
    require(PWSH)
    return Machine(home)


def test_an_upgrade_stops_the_tray_however_it_was_started_and_nothing_else(machine, home):
    running = [
        f'"{machine.python}" -P -m tray_app',
        f"{home}/bin/warmtray.exe",
        f"{machine.python.parent}/warmtray-statusline.exe --wrap 'bun run line.ts'",
        "/elsewhere/python.exe -m tray_app",
    ]
    machine.install("--yes", running=running)
    assert machine.state() == ("new", ["warmtray"], ["stop 1", "stop 2"])


def test_an_upgrade_that_fails_puts_the_earlier_version_and_its_tray_back(machine):
    machine.install("--yes", running=[f"{machine.python} -P -m tray_app"], code=2, UV_EXIT="2")
    assert machine.state() == ("old", ["warmtray"], ["stop 1", "start the tray"])


def test_an_upgrade_that_was_killed_is_undone_by_the_next(machine, home):
    (home / "tools/warmtray").rename(home / "tools/warmtray.previous")
    (home / "tools/warmtray").mkdir()
    machine.install("--yes", code=2, UV_EXIT="2")
    assert machine.state() == ("old", ["warmtray"], [])


def test_the_tray_comes_back_if_the_set_up_is_declined(machine):
    machine.install("--declined", running=[f"{machine.python} -P -m tray_app"], code=1)
    assert machine.state() == ("new", ["warmtray"], ["stop 1", "start the tray"])


def test_nothing_changes_while_a_session_runs_behind_the_proxy(machine, home):
    running = [f"{machine.python} -P -m tray_app", f"{home}/bin/warmtray.exe run --resume"]
    assert "(processes 2)" in machine.install("--yes", running=running, code=1).stderr
    assert machine.state() == ("old", ["warmtray"], [])


def test_pipx_keeps_its_installation_and_gets_a_python_from_uv(machine, home):
    (home / "venvs").mkdir()
    (home / "tools/warmtray").rename(home / "venvs/warmtray")
    (home / "venvs/warmtray/pyvenv.cfg").touch()
    script(home / "bin/pipx", PIPX)
    machine.install("--yes")
    assert (home / "venvs/warmtray/python").read_text() == str(home / "uv's python")
    assert not list((home / "tools").iterdir())


@pytest.mark.parametrize(
    "pretence", ["sys.version_info = (3, 9)", "sys.base_prefix = 'C:/Program Files/WindowsApps/P'"]
)
def test_an_old_python_or_the_stores_is_refused_with_advice(machine, home, pretence):
    (home / "bin/uv").unlink()
    script(home / "bin/python", f"import sys; {pretence}; exec(sys.argv[-1])")
    assert "needs Python 3.15 or later, and not the Microsoft Store's" in machine.install("--yes", code=1).stderr
    assert not (home / "Programs").exists()


def test_a_wrapped_status_line_keeps_its_double_quotes_under_the_old_powershells_rules(monkeypatch):
    require(PWSH)
    monkeypatch.setattr("tray_app.install.status_line_command.client_shell", lambda: None)
    line = status_line_command(f"{sys.executable} -c \"print('Jo Doe, 100%22')\"", spelling=None)
    legacy = "$PSNativeCommandArgumentPassing = 'Legacy'; "
    assert run(PWSH, "-NoProfile", "-Command", legacy + line).stdout == "Jo Doe, 100%22\n"
