"""Writes the commands in Claude Code's settings for the shell that will run them, and reads them back."""

import re
import shlex
import sys
from collections.abc import Sequence

from tray_app.claude.shell import client_shell

_POWERSHELL_CALL = "& "  # it needs this before a quoted program
_POWERSHELL_QUOTE = "(['‘’‚‛])"  # any of these ends a quoted word, unless it is doubled
_POWERSHELL_WORD = r"'((?:[^']|'')*)'|(\S+)"  # quoted, or bare


def command_line(program: str, *arguments: str) -> str:
    if sys.platform == "win32":
        program = program.replace("\\", "/")  # which both Git Bash and PowerShell take with no quotes
    words = [program, *arguments]
    posix_line = shlex.join(words)
    is_quoted = "'" in posix_line
    if is_quoted and client_shell() is None:
        return powershell_line(words)
    return posix_line


def powershell_line(words: Sequence[str]) -> str:
    escaped = [re.sub(_POWERSHELL_QUOTE, r"\1\1", word) for word in words]
    return _POWERSHELL_CALL + " ".join(f"'{word}'" for word in escaped)


def words_of(line: str) -> list[str]:
    """The reverse of `command_line`. Operators such as && are words too. Raises ValueError at an open quote."""
    if line.startswith(_POWERSHELL_CALL):
        return _powershell_words(line.removeprefix(_POWERSHELL_CALL))
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    return list(lexer)


def _powershell_words(line: str) -> list[str]:
    words = []
    for quoted, bare in re.findall(_POWERSHELL_WORD, line):
        unescaped = re.sub(_POWERSHELL_QUOTE + r"\1", r"\1", quoted)
        words.append(bare or unescaped)
    return words
