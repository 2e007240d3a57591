"""The real commands on a pretended Mac: the app's copy of Python runs, with stand-ins for PyObjC and Apple's tools."""

import json
import os
import plistlib
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest
from PIL import Image

from tests.support.tools import ROOT, linux_only, run, script, until
from tray_app.install import app_bundle
from tray_app.storage.tray_lock import running_tray_pid

pytestmark = linux_only

CODESIGN = """
import hashlib, os, pathlib, sys
app = pathlib.Path(sys.argv[-1])
seal = app / "Contents/_CodeSignature"
digest = hashlib.sha256(b"".join(f.read_bytes() for f in sorted(app.rglob("*")) if f.is_file() and f != seal))
if os.environ.get("CODESIGN_FAILS"):
    sys.exit("no signing today")
if sys.argv[1:-1] == ["--force", "--sign", "-"]:
    seal.write_text(digest.hexdigest())
elif seal.read_text() != digest.hexdigest():
    sys.exit("a sealed resource is missing or invalid")
"""
# As launchd does, it gives a job none of the shell's variables, and goes on knowing it for a moment after bootout.
LAUNCHCTL = """
import os, pathlib, plistlib, subprocess, sys
job, leaving = (pathlib.Path.home() / name for name in ("job", "job-leaving"))
verb, target, *more = sys.argv[1:]
assert target == f"gui/{os.getuid()}" + ("" if verb == "bootstrap" else "/app.warmtray")
if verb == "bootout":
    job.rename(leaving) if job.exists() else sys.exit(3)
elif verb == "print":
    leaving.unlink() if leaving.exists() else sys.exit(0 if job.exists() else 113)
elif job.exists() or leaving.exists() or os.environ.get("LOGIN_ITEM_IS_OFF"):
    sys.exit(5)
else:
    agent = plistlib.loads(pathlib.Path(more[0]).read_bytes())
    env = {name: os.environ[name] for name in ("HOME", "PATH", "PYSTRAY_BACKEND")} | agent["EnvironmentVariables"]
    errors = open(agent["StandardErrorPath"], "a")
    subprocess.Popen(agent["ProgramArguments"], env=env, stdout=subprocess.DEVNULL, stderr=errors)
    job.touch()
"""


class Mac:
    def __init__(self, home, paths):
        self.app = home / "Applications" / "warmtray.app"
        self.program = self.app / "Contents" / "MacOS" / "warmtray"
        self.agent = home / "Library" / "LaunchAgents" / "app.warmtray.plist"
        self.paths = paths
        self.environment = home / "my tools"
        venv.create(self.environment, symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": self.environment}))
        start = "import tests.support.cocoa; tests.support.cocoa.pretend_to_be_a_mac()"
        (self.packages / "mac.pth").write_text("\n".join([str(ROOT), *site.getsitepackages(), start]))
        for name in ("warmtray", "warmtray-hook", "warmtray-statusline"):
            program = self.environment / "bin" / name
            program.write_text('#!/bin/sh\nexec "${0%/*}/python" -m tray_app "$@"')
            program.chmod(0o755)
        self.command = self.environment / "bin" / "warmtray"

    def warmtray(self, *arguments, code=0, **variables):
        done = run(self.command, *arguments, code=code, env=variables)
        return done.stdout + done.stderr

    def tray(self):
        return psutil.Process(until(lambda: running_tray_pid(self.paths), 60))

    def wait_for_icon(self):
        report = Path(self.paths.state("tray.icon.json"))
        wanted = {"pid": self.tray().pid, "is_on_screen": True}
        until(lambda: report.exists() and wanted.items() <= json.loads(report.read_text()).items(), 60)


@pytest.fixture
def mac(home, claude, monkeypatch):
    script(home / "bin" / "codesign", CODESIGN)
    script(home / "bin" / "launchctl", LAUNCHCTL)
    for name in ("osascript", "afplay"):
        script(home / "bin" / name, "")
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    monkeypatch.setenv("WARMTRAY_HOME", str(home / "state"))
    claude.config(sound=False)
    yield Mac(home, claude.paths)
    if pid := running_tray_pid(claude.paths):
        psutil.Process(pid).kill()


def line_about(subject, output):
    return next(line for line in output.splitlines() if line[5:].startswith(f"{subject}:"))


def test_install_has_launchd_run_the_tray_in_the_app_and_uninstall_removes_it_all(mac, home):
    assert f"Build {mac.app}" in mac.warmtray("install", "--yes")
    first = mac.tray()
    assert first.exe() == str(mac.program)
    assert Image.open(mac.app / "Contents/Resources/warmtray.icns").size == (1024, 1024)
    assert plistlib.loads(mac.agent.read_bytes())["KeepAlive"] == {"SuccessfulExit": False}

    again = mac.warmtray("install", "--yes")
    assert "Build" not in again and "launchd" not in again
    assert mac.tray().pid != first.pid
    mac.wait_for_icon()
    doctor = mac.warmtray("doctor", code=None)
    for subject in ("App", "Icon", "Notifications", "Test message", "Login"):
        assert line_about(subject, doctor).startswith("ok"), doctor
    assert Path(mac.paths.log("warmtray.stderr.log")).read_text() == ""

    mac.warmtray("uninstall", "--yes", "--purge")
    assert not running_tray_pid(mac.paths)
    assert not [path for path in (mac.app, mac.agent, home / "job", home / "state") if path.exists()]


def test_finder_and_the_plain_command_both_start_the_app(mac, spawn):
    mac.warmtray("install", "--yes", "--no-autostart")
    info = plistlib.loads((mac.app / "Contents/Info.plist").read_bytes())
    from_finder = spawn(mac.program.with_name(info["CFBundleExecutable"]), env=os.environ | info["LSEnvironment"])
    mac.wait_for_icon()
    assert mac.tray().pid == from_finder.pid
    from_finder.terminate()
    assert from_finder.wait(30) == 0

    plain = spawn(mac.command)
    mac.wait_for_icon()
    assert (mac.tray().exe(), mac.tray().ppid()) == (str(mac.program), plain.pid)
    plain.terminate()
    assert plain.wait(30) == 0
    assert not running_tray_pid(mac.paths)


def test_the_tray_runs_without_an_app_and_without_launchd_and_says_so(mac):
    output = mac.warmtray("install", "--yes", CODESIGN_FAILS="1", LOGIN_ITEM_IS_OFF="1")
    assert "it cannot be signed (no signing today)" in output and "Login Items" in output
    mac.wait_for_icon()
    assert not mac.app.exists()
    doctor = mac.warmtray("doctor", code=None)
    assert "has not been built" in line_about("App", doctor)
    assert "osascript" in line_about("Notifications", doctor)
    assert "switched off" in line_about("Login", doctor)


def test_doctor_names_a_damaged_app_and_install_repairs_it(mac):
    mac.warmtray("install", "--yes", "--no-autostart")
    mac.program.write_bytes(b"damaged")
    assert line_about("App", mac.warmtray("doctor", code=1)).endswith("(a sealed resource is missing or invalid)")
    assert "Build" in mac.warmtray("install", "--yes", "--no-autostart")
    assert mac.program.read_bytes() == Path(sys.executable).read_bytes()


@pytest.fixture
def python(home, monkeypatch):
    """A made-up framework build, whose program passes the start-up check."""
    script(home / "bin" / "codesign", CODESIGN)
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setattr(sys, "base_prefix", str(home / "3.13"))
    return script(home / "3.13/Resources/Python.app/Contents/MacOS/Python", "# links to libpython3.13.dylib")


def test_the_app_holds_the_real_interpreter_and_its_library_and_is_outdated_with_it(python, home):
    for name in ("libpython3.13.dylib", "libpython3.12.dylib"):
        script(home / "3.13" / "lib" / name, "")
    app_bundle.build()
    assert Path(app_bundle.command()[0]).read_bytes() == python.read_bytes()
    assert os.listdir(app_bundle.location() / "Contents/lib") == ["libpython3.13.dylib"]
    assert app_bundle.problem() is None
    script(python, "# upgraded")
    assert "another Python" in app_bundle.problem()


def test_an_app_that_does_not_start_is_not_kept(python):
    script(python, "raise SystemExit('Library not loaded')")
    with pytest.raises(app_bundle.AppProblem, match=r"does not start \(Library not loaded\)"):
        app_bundle.build()
    assert not app_bundle.location().exists()


def test_somebody_elses_app_of_that_name_is_left_alone(python, home):
    theirs = shutil.copytree(home / "3.13/Resources/Python.app", app_bundle.location())
    with pytest.raises(app_bundle.AppProblem, match="something else"):
        app_bundle.build()
    app_bundle.remove()
    assert (theirs / "Contents/MacOS/Python").exists()
