"""Finds the shell in which Claude Code runs commands."""

import os
import sys
from collections.abc import Iterable

from tray_app.claude.layout import default_claude_dir, settings_path
from tray_app.files.lenient_json import load_object

_GIT_BASH_VARIABLE = "CLAUDE_CODE_GIT_BASH_PATH"


def client_shell() -> str | None:
    """The path of a POSIX shell. None means PowerShell, on Windows without Git Bash."""
    if sys.platform == "win32":
        usual_git_folder = os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "Git", "cmd")
        return chosen_git_bash() or git_bash([*os.get_exec_path(), usual_git_folder])
    return "/bin/sh"


def chosen_git_bash() -> str | None:
    """The one that the user has named. Claude Code's settings can set variables that our own shell lacks."""
    variables = load_object(settings_path(default_claude_dir())).get("env")
    in_settings = variables.get(_GIT_BASH_VARIABLE) if isinstance(variables, dict) else None
    return str(in_settings) if in_settings else os.environ.get(_GIT_BASH_VARIABLE)


def git_bash(folders: Iterable[str]) -> str | None:
    """The bash that came with the git.exe in one of these folders. The bash on the PATH may be WSL's."""
    for folder in filter(os.path.isabs, folders):  # never the current folder, which may be anybody's project
        if not os.path.exists(os.path.join(folder, "git.exe")):
            continue
        # git.exe is in Git/cmd, or for someone who is inside Git Bash in Git/mingw64/bin.
        for up_to_git_folder in ("..", "../.."):
            bash = os.path.normpath(f"{folder}/{up_to_git_folder}/bin/bash.exe")
            if os.path.exists(bash):
                return bash
    return None


def powershell() -> str:
    """Its full path, because Windows looks for a bare name in the current folder too."""
    windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
    return os.path.join(windows, "System32", "WindowsPowerShell", "v1.0", "powershell.exe")


def escape_argument(text: str) -> str:
    """PowerShell 5.1 garbles a program's argument that has a double quote, or ends in a backslash."""
    escaped = text.replace("%", "%25").replace('"', "%22")
    return escaped.removesuffix("\\") + "%5C" if escaped.endswith("\\") else escaped


def unescape_argument(text: str) -> str:
    return text.replace("%5C", "\\").replace("%22", '"').replace("%25", "%")
