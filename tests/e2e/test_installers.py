"""The built wheel, installed outside the checkout. scripts/test.sh puts it and its dependencies in build/wheels."""

import json
import os
import shutil
import sys

import pytest

from tests.support.old_environment import make_old_environment
from tests.support.tools import ROOT, linux_only, posix_only, require, run, script, until
from tray_app import __version__

WHEELS = ROOT / "build" / "wheels"
SHELL_TOOLS = ("sh", "env", "dirname", "mkdir", "ln", "mv", "rm", "readlink", "git", "basename", "sed", "uname")


def folder_with_only(programs, home):
    """A folder for the PATH, with Python and these programs."""
    links = home / "tools"
    links.mkdir()
    (links / "python3").symlink_to(os.path.realpath(sys.executable))
    for name in programs:
        (links / name).symlink_to(shutil.which(name))
    return links


def git_url_of_a_copy(home):
    clone = home / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "tests", "__pycache__"))
    run("git", "-C", clone, "init")
    run("git", "-C", clone, "add", ".")
    run("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "x")
    return f"git+file://{clone}"


@pytest.mark.parametrize(("tool", "source"), [("venv", "wheel"), ("uv", "git"), ("pipx", "wheel")])
def test_the_installer_runs_the_tray_and_can_be_undone(tool, source, claude, desktop, home):
    programs = SHELL_TOOLS if tool == "venv" else (*SHELL_TOOLS, tool)
    require(WHEELS, *programs)
    links = folder_with_only(programs, home)
    location = git_url_of_a_copy(home) if source == "git" else next(WHEELS.glob("warmtray-*.whl"))
    user = home / "it's me"
    user.mkdir()
    env = {"PATH": str(links), "HOME": str(user), "WARMTRAY_SOURCE": str(location), "UV_PYTHON_DOWNLOADS": "never"}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELS), "UV_OFFLINE": "1", "UV_FIND_LINKS": str(WHEELS)}
    installer = ROOT / "installers" / "install.sh"
    session = claude.expiring(2850)
    assert "--uninstall" in run("sh", installer, "--help", env=env).stdout and not list(user.iterdir())
    try:
        run("sh", installer, "--yes", "--statusline", env=env)
        until(lambda: desktop.item() and desktop.label() in ("47m", "46m", "45m"))
        settings = json.loads((claude.path / "settings.json").read_text())
        run("sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"], stdin=session.payload("Stop"), env=env)
        assert claude.read_timer(session.id)["stopped"]
        assert (
            "$2.34" in run("sh", "-c", settings["statusLine"]["command"], stdin=session.payload(None), env=env).stdout
        )
        run(user / ".local/bin/warmtray", "report", "--html", "page.html", env=env)
        assert "--config-dir" in (user / ".config/autostart/warmtray.desktop").read_text()
    finally:
        run("sh", installer, "--yes", "--uninstall", "--purge", env=env)
    until(lambda: not desktop.item())
    assert [path.name for path in claude.path.iterdir()] == ["projects"]
    assert not [path for path in user.rglob("warmtray*") if ".cache" not in path.parts]


class OldInstallation:
    """An earlier version, in an environment of an older Python."""

    def __init__(self, tool, home):
        programs = SHELL_TOOLS if tool == "venv" else (*SHELL_TOOLS, tool)
        require(WHEELS, *programs)
        self.tools = folder_with_only(programs, home)
        self.environment = (
            home / ".local/share" / {"venv": "", "uv": "uv/tools", "pipx": "pipx/venvs"}[tool] / "warmtray"
        )
        make_old_environment(self.environment)
        self.links = home / ".local/bin"
        self.links.mkdir()
        for name in ("warmtray", "warmtray-waiter"):
            (self.links / name).symlink_to(script(self.environment / "bin" / name, "print('old')"))

    def upgrade(self, code=0, wheels=WHEELS):
        env = {"PATH": str(self.tools), "WARMTRAY_SOURCE": str(next(WHEELS.glob("warmtray-*.whl")))}
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_CONFIG_FILE": os.devnull, "PIP_COMPILE": "0"}
        env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheels), "UV_PYTHON_DOWNLOADS": "never"}
        return run("sh", ROOT / "installers" / "install.sh", "--yes", "--no-autostart", code=code, env=env)

    def state(self):
        folders = [folder.name for folder in self.environment.parent.glob("warmtray*")]
        return run(self.links / "warmtray", "--version").stdout.strip(), folders


@linux_only
@pytest.mark.parametrize("tool", ["venv", "uv", "pipx"])
def test_an_old_pythons_environment_is_replaced_or_else_left_whole(tool, claude, home):
    old = OldInstallation(tool, home)
    (old.environment / "mutes.json").write_text("mine")
    assert "back in place" in old.upgrade(code=1, wheels=home / "tmp").stderr
    assert old.state() == ("old", ["warmtray"])

    old.upgrade()
    assert old.state() == (f"warmtray {__version__}", ["warmtray"])
    assert (old.environment / "mutes.json").read_text() == "mine"


@linux_only
def test_with_no_new_python_a_killed_upgrade_is_undone_and_uv_can_then_supply_one(claude, home):
    require("uv")
    old = OldInstallation("venv", home)
    old.environment.rename(old.environment.with_name("warmtray.previous"))
    (old.tools / "python3").unlink()
    assert "needs Python 3.15 or later, or uv" in old.upgrade(code=1).stderr
    assert old.state() == ("old", ["warmtray"])

    (old.tools / "uv").symlink_to(shutil.which("uv"))
    (old.tools / "python").symlink_to(os.path.realpath(sys.executable))  # a name that only uv looks for
    old.upgrade()
    assert old.state() == (f"warmtray {__version__}", ["warmtray"])


@posix_only
def test_a_purge_works_once_the_program_is_gone(claude, home):
    require(WHEELS, *SHELL_TOOLS)
    env = {"PATH": str(folder_with_only(SHELL_TOOLS, home)), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELS)}
    env["WARMTRAY_SOURCE"] = str(next(WHEELS.glob("warmtray-*.whl")))
    config = claude.config(sound=False)
    run("sh", ROOT / "installers" / "install.sh", "--uninstall", "--purge", "--yes", env=env)
    assert not config.exists()
    assert not [path for path in home.rglob("warmtray*") if ".cache" not in path.parts]


@posix_only
@pytest.mark.parametrize(("system", "managed_python"), [("Darwin", "1"), ("Linux", "None")])
def test_on_a_mac_uv_takes_its_own_python(home, system, managed_python):
    links = folder_with_only(("sh", "dirname", "rm"), home)
    script(links / "uname", f"print({system!r})")
    script(links / "warmtray", "")
    answers = f"{str(links)!r} if 'dir' in sys.argv else os.environ.get('UV_MANAGED_PYTHON')"
    script(links / "uv", f"import os, sys; print({answers})")
    output = run("sh", ROOT / "installers" / "install.sh", env={"PATH": str(links)}).stdout
    assert output.splitlines()[-1] == managed_python
