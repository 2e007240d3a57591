"""Reads records from a transcript that may still be growing."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from tray_app.claude.records import MAX_LINE_BYTES, UNREADABLE, Record, decode_again, decode_record


class RecordReader:
    """Once its records are exhausted, `offset` is the start of the first line that has not been dealt with."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset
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
        file.seek(self.offset)
        if self.offset or file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(self.offset)
        unfinished = b""
        for line in skim(iter(partial(file.readline, most_line_bytes), b"")):
            try:
                yield decode_record(line)
            except UNREADABLE:
                if line.rstrip().endswith(b"}") and (records := decode_again(line)):
                    yield from records
                elif line.endswith(b"\n"):
                    self.unreadable_lines += not line.isspace()
                    self.unreadable_replies += b'"usage"' in line
                elif len(line) == MAX_LINE_BYTES:
                    skip_line(file)
                    self.oversized_lines += 1
                else:
                    unfinished = line
                    break
        self.offset, self.torn = file.tell() - len(unfinished), bool(unfinished.strip())


def skip_line(file: BinaryIO) -> None:
    while (piece := file.readline(2**16)) and not piece.endswith(b"\n"):
        pass
