"""Finds a move to another project (/cd) in the middle of a long transcript, where neither of its ends shows it."""

import os
import re
from collections.abc import Iterable
from typing import BinaryIO

from tray_app.claude.records import UNREADABLE, decode_record
from tray_app.core import events as e

_MARK = b'"relocatedCwd"'
_PIECE_BYTES = 2**20
_LONGEST_LINE_BYTES = 8192


def may_have_moved(transcript: str, events: Iterable[e.Event]) -> bool:
    """Whether it works in another folder than it began in, and its file has left that first folder's project."""
    folders = [event.cwd for event in events if isinstance(event, e.Located)]
    if not folders or folders[0] == folders[-1]:
        return False
    usual_project = re.sub(r"[^a-zA-Z0-9]", "-", folders[0])
    return os.path.basename(os.path.dirname(transcript)) != usual_project


def last_relocation(file: BinaryIO, most_bytes: int) -> e.Relocated | None:
    """Searches backwards from the file's end."""
    size = os.fstat(file.fileno()).st_size
    for end in range(size, max(0, size - most_bytes), -_PIECE_BYTES):
        file.seek(max(0, end - _PIECE_BYTES))
        piece = file.read(_PIECE_BYTES + _LONGEST_LINE_BYTES)  # pieces overlap, so one of them holds the whole line
        marked_lines = [line for line in piece.split(b"\n") if _MARK in line]
        for line in reversed(marked_lines):
            try:
                cwd = decode_record(line).relocatedCwd
            except UNREADABLE:
                continue
            if cwd:
                return e.Relocated(cwd)
    return None
