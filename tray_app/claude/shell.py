"""Finds the shell in which Claude Code runs commands."""

import os
import sys


def client_shell() -> str | None:
    """None means PowerShell: Windows without Git Bash."""
    if sys.platform != "win32":
        return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    import shutil

    # Not the bash on the PATH, which may be WSL's. git.exe is in cmd, or for Git Bash itself in mingw64/bin.
    git = shutil.which("git")
    beside_git = [os.path.normpath(f"{git}/{up}/bin/bash.exe") for up in ("../..", "../../..")] if git else []
    return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or next(filter(os.path.exists, beside_git), None)
