"""The built wheel, installed outside the checkout. scripts/test.sh puts it and its dependencies in build/wheels."""

import json
import os
import shutil
import sys

import pytest

from tests.support.tools import ROOT, require, run, until

WHEELS = ROOT / "build" / "wheels"


@pytest.mark.parametrize(("tool", "source"), [("venv", "wheel"), ("uv", "git"), ("pipx", "wheel")])
def test_the_installer_runs_the_tray_and_can_be_undone(tool, source, claude, desktop, home, monkeypatch):
    require(WHEELS, "git", *([tool] if tool != "venv" else []))
    (links := home / "tools").mkdir()
    (links / "python3").symlink_to(os.path.realpath(sys.executable))
    for name in (
        "sh",
        "env",
        "dirname",
        "mkdir",
        "ln",
        "rm",
        "readlink",
        "git",
        "basename",
        "sed",
        "uname",
        *([tool] if tool != "venv" else []),
    ):
        (links / name).symlink_to(shutil.which(name))
    location = next(WHEELS.glob("warmtray-*.whl"))
    if source == "git":
        shutil.copytree(ROOT, home / "clone", ignore=shutil.ignore_patterns(".*", "build", "tests", "__pycache__"))
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "x"],
        ):
            run("git", "-C", home / "clone", *command)
        location = f"git+file://{home}/clone"
    (user := home / "it's me").mkdir()
    env = {"PATH": str(links), "HOME": str(user), "WARMTRAY_SOURCE": str(location), "UV_PYTHON_DOWNLOADS": "never"}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELS), "UV_OFFLINE": "1", "UV_FIND_LINKS": str(WHEELS)}
    installer, session = ROOT / "installers" / "install.sh", claude.expiring(2850)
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
