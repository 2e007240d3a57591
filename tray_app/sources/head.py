"""Reads what only the start of a long transcript shows: where it began, an early title, and the shared prefix."""

from collections.abc import Iterator
from typing import BinaryIO

from tray_app.claude.lines import RecordReader
from tray_app.claude.records import Record
from tray_app.claude.transcript import Conversation
from tray_app.core import events as e
from tray_app.core.client_versions import is_recent_client

_HEAD_BYTES = 2**19
_LONGEST_TITLE_LINE_BYTES = 4096
# System prompt and tools reach about 40k tokens. A first request that read more was continuing a conversation.
_MOST_SHARED_TOKENS = 50_000


def head_events(file: BinaryIO, *, has_title: bool) -> list[e.Event]:
    return _Head(file, has_title=has_title).events()


def shared_prefix(first: e.Request, client_version: str | None) -> e.SharedPrefix:
    """What a session's first request found already cached, and so shares with other sessions."""
    is_shared = is_recent_client(client_version) and first.read_tokens <= _MOST_SHARED_TOKENS
    return e.SharedPrefix(first.read_tokens if is_shared else 0, first.write_tokens)


class _Head:
    """One search of a file's start, which ends as soon as it has a request and a title."""

    def __init__(self, file: BinaryIO, *, has_title: bool) -> None:
        self._file = file
        self._has_title = has_title
        self._has_request = False

    def events(self) -> list[e.Event]:
        conversation = Conversation()
        found: list[e.Event] = []
        for record in self._records():
            if not record.isSidechain:
                conversation.read(record)
            for event in conversation.take_events():
                if isinstance(event, e.Located | e.Relocated | e.Billed):
                    found.append(event)
                elif isinstance(event, e.Titled):
                    found.append(event)
                    self._has_title = True
                elif isinstance(event, e.Request) and not self._has_request:
                    found.append(shared_prefix(event, conversation.version))
                    self._has_request = True
        return found

    def _records(self) -> Iterator[Record]:
        reader = RecordReader()
        for batch in reader.batches(self._file, _HEAD_BYTES):
            for line in batch.lines:
                if not self._has_request or _may_be_a_title(line):
                    yield from reader.records_in(line)
                if self._has_title and self._has_request:
                    return
            if reader.offset >= _HEAD_BYTES:
                return


def _may_be_a_title(line: bytes) -> bool:
    return len(line) < _LONGEST_TITLE_LINE_BYTES and (b'Title"' in line or b'"agentName"' in line)
