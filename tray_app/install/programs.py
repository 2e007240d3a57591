"""Finds our own programs and the installed Claude Code."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

from tray_app.files.jsonfile import FileProblem
from tray_app.host import children
from tray_app.install import app_bundle

Version = tuple[int, ...]


def own_program(name: str) -> str:
    """The full path of one of our programs, in the environment that is running."""
    if sys.platform == "win32":
        name += ".exe"
    beside_this_program = os.path.dirname(os.path.realpath(sys.argv[0]))
    for folder in (sysconfig.get_path("scripts"), beside_this_program):
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return path
    raise FileProblem(f"Cannot find {name} beside warmtray. Install warmtray again.")


def tray_command(claude_dir: str) -> list[str]:
    """The command that starts the tray for this folder. It works at login, without a shell's variables."""
    if sys.platform == "win32":
        python, *arguments = children.own_command()
        python_without_console = os.path.join(os.path.dirname(python), "pythonw.exe")
        command = [python_without_console, *arguments]
    elif sys.platform == "darwin" and not app_bundle.problem():
        command = app_bundle.command()
    else:
        command = [own_program("warmtray")]
    if not is_usual_claude_dir(claude_dir):
        command += ["--config-dir", claude_dir]
    return command


def is_usual_claude_dir(claude_dir: str) -> bool:
    """Whether it is the folder that Claude Code uses when no variable names another."""
    return claude_dir == os.path.abspath(os.path.expanduser("~/.claude"))


def parse_version(text: str) -> Version | None:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else None


def client_version() -> Version | None:
    """Claude Code's version. None if it is not on the PATH, or does not say."""
    program = shutil.which("claude")
    if program is None:
        return None
    try:
        done = children.run([program, "--version"], timeout=15)
    except OSError, subprocess.TimeoutExpired:
        return None
    return parse_version(os.fsdecode(done.stdout))
