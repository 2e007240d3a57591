"""Finds our own programs and the installed Claude Code."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

from tray_app.files.jsonfile import FileProblem
from tray_app.host import children

Version = tuple[int, ...]


def own_program(name: str) -> str:
    name += ".exe" if sys.platform == "win32" else ""
    for folder in (sysconfig.get_path("scripts"), os.path.dirname(os.path.realpath(sys.argv[0]))):
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    raise FileProblem(f"Cannot find {name} beside warmtray. Install warmtray again.")


def tray_command(claude_dir: str) -> list[str]:
    command = [own_program("warmtray")]
    if sys.platform == "win32":  # with no console window
        command = [os.path.join(os.path.dirname(sys.executable), "pythonw.exe"), *children.own_command()[1:]]
    # A login does not have the variables of a shell.
    is_custom = claude_dir != os.path.abspath(os.path.expanduser("~/.claude"))
    return [*command, "--config-dir", claude_dir] if is_custom else command


def parse_version(text: str) -> Version | None:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else None


def client_version() -> Version | None:
    try:
        program = shutil.which("claude")
        return parse_version(os.fsdecode(children.run([program, "--version"], timeout=15).stdout)) if program else None
    except (OSError, subprocess.TimeoutExpired):
        return None
