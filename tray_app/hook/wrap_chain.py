"""Keeps our status line and another tool's from running each other without end.

Some tools wrap whatever status line they find, so the command that we wrap may run us again. We list the commands
that we have started in a variable, which those inherit.
"""

import json
import os


def commands_above() -> list[str]:
    """The wrapped commands that this process runs inside."""
    commands: list[str] = json.loads(os.environ.get(_variable(), "[]"))
    return commands


def add(command: str) -> None:
    os.environ[_variable()] = json.dumps([*commands_above(), command])


def _variable() -> str:
    # One for each client, because a wrapped command may start a server, such as tmux, in which another is run later.
    return "WARMTRAY_WRAPPING_" + os.environ.get("CLAUDE_PID", "")
