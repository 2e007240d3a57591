"""Finds the shell in which Claude Code runs commands."""

import os
import sys


def client_shell() -> str | None:
    """None means PowerShell: Windows without Git Bash."""
    if sys.platform != "win32":
        return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    import shutil

    # Not the bash on the PATH, which may be WSL's.
    beside_git = os.path.join(os.path.dirname(os.path.dirname(shutil.which("git") or "")), "bin", "bash.exe")
    return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or (beside_git if os.path.exists(beside_git) else None)
