"""Every test runs with a scratch home and a clean environment, in which no installed `claude` can be found."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.support.claude import Claude
from tests.support.clock import Clock
from tests.support.cocoa import Cocoa

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

if sys.platform != "win32":  # elsewhere on the globe, the tests' fixed instants can lie at midnight
    os.environ["TZ"] = "UTC0"
    time.tzset()

KEPT = ("TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT", "WINDIR", "PYTEST_CURRENT_TEST")


def pytest_addoption(parser):
    parser.addoption("--recordings", help="replay the untrimmed recordings in this folder")
    parser.addoption("--public-sessions", help="score the forecast on the transcripts in this Claude folder")
    parser.addoption("--screenshots", help="keep the desktop tests' screenshots in this folder")


@pytest.fixture(scope="session")
def safe_path(tmp_path_factory):
    scripts = sysconfig.get_path("scripts")
    folders = [folder for folder in os.environ["PATH"].split(os.pathsep) if os.path.isdir(folder)]
    if sys.platform == "win32":
        return os.pathsep.join([scripts, *(folder for folder in folders if not list(Path(folder).glob("claude*")))])
    links = tmp_path_factory.mktemp("bin")
    for folder in ("/usr/bin", "/bin", "/opt/homebrew/bin", "/usr/local/bin"):
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            # launchd does not follow HOME, so a test would stop the user's own tray.
            if not name.startswith(("claude", "launchctl")) and not os.path.lexists(links / name):
                (links / name).symlink_to(os.path.join(folder, name))
    return f"{scripts}{os.pathsep}{links}"


@pytest.fixture(autouse=True)
def home(monkeypatch, safe_path):
    # Not under tmp_path, whose names are too long for the sockets that some tests put here.
    folder = Path(tempfile.mkdtemp(prefix="wt")).resolve()
    for name in set(os.environ).difference(KEPT):
        monkeypatch.delenv(name)
    (folder / "tmp").mkdir()
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(folder))
    for name in ("TMPDIR", "TEMP", "TMP"):
        monkeypatch.setenv(name, str(folder / "tmp"))
    if sys.platform == "win32":  # its known folders do not follow the environment
        monkeypatch.setenv("WARMTRAY_HOME", str(folder / "warmtray"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / ".claude"))
    monkeypatch.setenv("PATH", safe_path)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.chdir(folder)
    assert shutil.which("claude") is None
    yield folder
    monkeypatch.undo()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def claude(home):
    return Claude(home / ".claude")


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def cocoa(monkeypatch):
    """Import our macOS modules inside the test, so that they get this stand-in."""
    stand_in = Cocoa()
    monkeypatch.setenv("PYSTRAY_BACKEND", "dummy")
    with mock.patch.dict(sys.modules, stand_in.modules):
        yield stand_in
    assert stand_in.faults == []


@pytest.fixture
def spawn():
    """Starts a process, and ends it with the test."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(part) for part in command], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()


@pytest.fixture
def sleeper(spawn):
    """Starts a process that stands in for a client."""
    return lambda: spawn(sys.executable, "-c", "import time; time.sleep(900)")
