"""Finds the shell in which Claude Code runs commands."""

import os
import sys


def client_shell() -> str | None:
    """The path of a POSIX shell. None means PowerShell, on Windows without Git Bash."""
    if sys.platform == "win32":
        return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or git_bash()
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


def git_bash(git: str = "git") -> str | None:
    """The bash that came with Git for Windows. The one on the PATH may be WSL's."""
    import shutil  # late: the status line loads this module, and needs shutil only on Windows

    program = shutil.which(git)
    if program is None:
        return None
    # git.exe is in Git/cmd, or for someone who is inside Git Bash in Git/mingw64/bin.
    for up_to_git_folder in ("../..", "../../.."):
        bash = os.path.normpath(f"{program}/{up_to_git_folder}/bin/bash.exe")
        if os.path.exists(bash):
            return bash
    return None
