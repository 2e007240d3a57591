"""Writes the status line's command, and reads the user's own back out of it.

Theirs is in it twice: after --wrap, for our program to run, and as a fallback, for the shell to run if our
program has been moved, deleted or broken. Whenever our program does start, it exits with 0.
"""

import shlex
from typing import NamedTuple

from tray_app.claude.shell import client_shell, escape_argument, unescape_argument
from tray_app.install.command_lines import command_line, posix_word, powershell_line, powershell_word, words_of
from tray_app.install.our_commands import STATUS_LINE
from tray_app.install.programs import own_program


class Arguments(NamedTuple):
    """What follows our program in a command line."""

    wrapped: str | None  # the user's own status line
    additions: list[str]  # words that we did not put there


def status_line_command(theirs: str | None, spelling: str | None) -> str:
    """`spelling` is the user's own way to name our program, if they have one."""
    program = own_program(STATUS_LINE)
    if not theirs:
        return spelling or command_line(program)
    if client_shell() is None:
        ours = powershell_line([program, "--wrap-escaped", escape_argument(theirs)])
        return f"{ours}; if (-not $?) {{ Invoke-Expression {powershell_word(theirs)} }}"
    quoted = shlex.quote(theirs)
    return f"{spelling or posix_word(program)} --wrap {quoted} || eval {quoted}"


def arguments_of(line: str) -> Arguments:
    match words_of(line):
        case [_, "--wrap", wrapped, *rest]:
            return Arguments(wrapped, _without_fallback(rest))
        case [_, "--wrap-escaped", escaped, *rest]:
            return Arguments(unescape_argument(escaped), _without_fallback(rest))
        case [_, "--wrap"]:
            return Arguments(None, [])
        case words:
            return Arguments(None, words[1:])


def _without_fallback(words: list[str]) -> list[str]:
    match words:
        case ["||", "eval", _, *rest] | [";", "if", "(-not", "$?)", "{", "Invoke-Expression", _, "}", *rest]:
            return rest
        case _:
            return words
