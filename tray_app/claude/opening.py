"""Writes the command that opens a session again, for the user to paste into a shell."""

import os
import re
import shlex
import sys

from tray_app.claude.layout import find_transcript


def opening_command(session_id: str, *, job_id: str | None, cwd: str | None, claude_dirs: tuple[str, ...]) -> str:
    """`claude attach` for a session that runs in the background, and else `claude --resume` in its folder."""
    quote = _for_powershell if sys.platform == "win32" else shlex.quote
    command = f"claude attach {quote(job_id)}" if job_id else f"claude --resume {quote(session_id)}"
    claude_dir = _unusual_claude_dir(session_id, claude_dirs)
    # Claude Code looks for a session among those of the current folder.
    folder = None if job_id else cwd
    if sys.platform == "win32":
        if claude_dir:
            command = f"$env:CLAUDE_CONFIG_DIR = {quote(claude_dir)}; {command}"
        return f"Set-Location -LiteralPath {quote(folder)}; {command}" if folder else command
    if claude_dir:
        command = f"CLAUDE_CONFIG_DIR={quote(claude_dir)} {command}"
    return f"cd {quote(folder)} && {command}" if folder else command


def _unusual_claude_dir(session_id: str, claude_dirs: tuple[str, ...]) -> str | None:
    """The folder that holds the session, unless the client would look there anyway."""
    usual = os.path.realpath(os.path.expanduser("~/.claude"))
    for folder in claude_dirs:
        if find_transcript(folder, session_id):
            return None if folder == usual else folder
    return None


def _for_powershell(word: str) -> str:
    """Inside single quotes only a quote is special, straight or curly, and it is doubled."""
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
