"""Reads records from a transcript that may still be growing."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from tray_app.claude.records import MAX_LINE_BYTES, UNREADABLE, Record, decode_again, decode_record

_SKIPPING_BYTES = 2**16


class RecordReader:
    """Goes through a file's records, counts the lines that it cannot read, and remembers where to go on."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset  # of the first line that has not been dealt with, once `records` is exhausted
        self.unreadable_lines = 0
        self.unreadable_replies = 0
        self.oversized_lines = 0
        self.torn = False  # the file ends in a part of a line

    def records(
        self,
        file: BinaryIO,
        most_line_bytes: int = MAX_LINE_BYTES,
        skim: Callable[[Iterator[bytes]], Iterator[bytes]] = iter,
    ) -> Iterator[Record]:
        """The records from `offset` on. `skim` can drop lines before they are decoded."""
        self._seek_first_line(file)
        lines = iter(partial(file.readline, most_line_bytes), b"")
        unfinished = b""
        for line in skim(lines):
            try:
                yield decode_record(line)
            except UNREADABLE:
                if records := decode_again(line):
                    yield from records
                elif line.endswith(b"\n"):
                    self._count_unreadable(line)
                elif len(line) == MAX_LINE_BYTES:
                    skip_line(file)
                    self.oversized_lines += 1
                else:
                    unfinished = line
                    break
        self.offset = file.tell() - len(unfinished)
        self.torn = bool(unfinished.strip())

    def _seek_first_line(self, file: BinaryIO) -> None:
        file.seek(self.offset)
        if self.offset == 0 and file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(0)

    def _count_unreadable(self, line: bytes) -> None:
        if not line.isspace():
            self.unreadable_lines += 1
        if b'"usage"' in line:
            self.unreadable_replies += 1


def skip_line(file: BinaryIO) -> None:
    """Moves to the start of the next line, without holding this one in memory."""
    piece = file.readline(_SKIPPING_BYTES)
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(_SKIPPING_BYTES)
