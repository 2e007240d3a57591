"""Writes the commands in Claude Code's settings for the shell that will run them, and reads them back."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

from tray_app.claude.shell import client_shell

_POWERSHELL_CALL = "& "  # it needs this before a quoted program
_POWERSHELL_QUOTE = "(['‘’‚‛])"  # any of these ends a quoted word, unless it is doubled
_POWERSHELL_WORD = r"'((?:[^']|'')*)'|(\S+)"  # quoted, or bare
_POSIX_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>])+"""


def command_line(program: str) -> str:
    word = posix_word(program)
    is_quoted = "'" in word
    if is_quoted and client_shell() is None:
        return powershell_line([program])
    return word


def posix_word(program: str) -> str:
    if sys.platform == "win32":
        program = program.replace("\\", "/")  # which both Git Bash and PowerShell take with no quotes
    return shlex.quote(program)


def powershell_line(words: Sequence[str]) -> str:
    return _POWERSHELL_CALL + " ".join(map(powershell_word, words))


def powershell_word(word: str) -> str:
    escaped = re.sub(_POWERSHELL_QUOTE, r"\1\1", word)
    return f"'{escaped}'"


def is_powershell(line: str) -> bool:
    return line.startswith(_POWERSHELL_CALL)


def first_word(line: str) -> str:
    """As it is written, with its quotes."""
    found = re.search(_POSIX_WORD, line)
    return found.group() if found else ""


def program_of(line: str) -> str:
    """The first word, with ~ and variables filled in where the shell would. Raises ValueError at an open quote."""
    program = words_of(line)[0]
    written = first_word(line)
    if written.startswith("~"):
        program = os.path.expanduser(program)
    if "$" in written and not written.startswith("'"):
        program = os.path.expandvars(program)
    return program


def words_of(line: str) -> list[str]:
    """The line's words, of which operators such as && are some. Raises ValueError at an open quote."""
    if is_powershell(line):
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
