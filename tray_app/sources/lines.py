"""Reads records from a transcript that may still be growing."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO

from tray_app.sources.records import MAX_LINE_BYTES, UNREADABLE, Record, decode_record, decode_tool_result

_LONG_LINE_BYTES = 3000


class RecordReader:
    """`offset` always ends up at the start of the first line that has not been dealt with."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset
        self.unreadable_lines = 0
        self.oversized_lines = 0
        self.torn = False  # the file ends in a part of a line

    def records(self, file: BinaryIO, most_line_bytes: int = MAX_LINE_BYTES) -> Iterator[Record]:
        file.seek(self.offset)
        self.torn = False
        while line := file.readline(most_line_bytes):
            try:
                record = (len(line) > _LONG_LINE_BYTES and decode_tool_result(line)) or decode_record(
                    line if self.offset else line.removeprefix(BOM_UTF8)
                )
            except UNREADABLE:
                if len(line) == most_line_bytes and not line.endswith(b"\n"):
                    if most_line_bytes < MAX_LINE_BYTES:
                        return
                    skip_line(file)
                    self.oversized_lines += 1
                elif not line.endswith(b"\n"):
                    self.torn = not line.isspace()
                    return
                elif not line.isspace():
                    self.unreadable_lines += 1
                self.offset = file.tell()
            else:
                self.offset += len(line)
                yield record


def skip_line(file: BinaryIO) -> None:
    while (piece := file.readline(2**16)) and not piece.endswith(b"\n"):
        pass
