"""Reads records from a transcript that may still be growing."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from msgspec import Struct

from tray_app.claude.records import MAX_LINE_BYTES, UNREADABLE, Record, decode_again, decode_record

_CHUNK_BYTES = 2**16


class Lines(Struct, gc=False):
    """Some lines in a row. Only the last of a file can lack its line end."""

    offset: int  # of the first
    lines: list[bytes]


class RecordReader:
    """Goes through a file's records, counts the lines that it cannot read, and remembers where to go on."""

    def __init__(self, offset: int = 0, batch_bytes: int = _CHUNK_BYTES) -> None:
        self.offset = offset  # of the first line that has not been handed out, or that is unfinished
        self.unreadable_lines = 0
        self.unreadable_replies = 0
        self.oversized_lines = 0
        self.torn = False  # the file ends in a part of a line
        self._batch_bytes = batch_bytes

    def records(self, file: BinaryIO) -> Iterator[Record]:
        """The records from `offset` on."""
        for batch in self.batches(file):
            for line in batch.lines:
                yield from self.records_in(line)

    def batches(self, file: BinaryIO, most_line_bytes: int = MAX_LINE_BYTES) -> Iterator[Lines]:
        """The lines from `offset` on, many at a time. That is much quicker than asking the file for each."""
        self._seek_first_line(file)
        self.torn = False
        while lines := BytesIO(file.read(self._batch_bytes)).readlines():
            if not lines[-1].endswith(b"\n"):  # read it again whole: adding the rest would copy a long line
                file.seek(file.tell() - len(lines.pop()))
                lines.append(file.readline(most_line_bytes))
            is_cut = not lines[-1].endswith(b"\n")
            is_too_long = is_cut and len(lines[-1]) == most_line_bytes
            batch = Lines(self.offset, lines[:-1] if is_too_long else lines)
            self.offset = file.tell()
            yield batch
            if is_too_long:
                skip_line(file)
                self.offset = file.tell()
                self.oversized_lines += 1
            elif is_cut:
                return  # if the file has grown meanwhile, what follows is not the start of a line

    def records_in(self, line: bytes) -> list[Record]:
        """For a line from `batches`. If it is unfinished, it will be read again the next time."""
        try:
            return [decode_record(line)]
        except UNREADABLE:
            if records := decode_again(line):
                return records
        if line.endswith(b"\n"):
            self._count_unreadable(line)
        else:
            self.offset -= len(line)
            self.torn = not line.isspace()
        return []

    def _seek_first_line(self, file: BinaryIO) -> None:
        file.seek(self.offset)
        if self.offset == 0 and file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(0)
        self.offset = file.tell()

    def _count_unreadable(self, line: bytes) -> None:
        if not line.isspace():
            self.unreadable_lines += 1
        if b'"usage"' in line:
            self.unreadable_replies += 1


def skip_line(file: BinaryIO) -> None:
    """Moves to the start of the next line, without holding this one in memory."""
    piece = file.readline(_CHUNK_BYTES)
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(_CHUNK_BYTES)
