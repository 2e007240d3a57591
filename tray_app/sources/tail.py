"""Follows one transcript by reading its tail, what is appended, and a bounded piece of its head."""

import math
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from tray_app.claude.lines import RecordReader, skip_line
from tray_app.claude.records import MAX_LINE_BYTES
from tray_app.claude.transcript import CLOCK_SKEW_SECONDS, Conversation, is_recent_client
from tray_app.core import events as e
from tray_app.files.timestamps import timestamp

MAX_TAIL_BYTES = 64 * 2**20
_FIRST_WINDOW_BYTES = 4096
_HEAD_BYTES = 2**19
_TITLE_BYTES = 4096
# Past this, the search for an earlier TTL ends: the session records none.
_TTL_SEARCH_BYTES = 4 * 2**20
# System prompt and tools reach about 40k tokens. A first request that read more was continuing a conversation.
_MOST_SHARED_TOKENS = 50_000


class Tail:
    def __init__(self, path: str, wake_prefixes: tuple[str, ...] = ()) -> None:
        self.path = path
        self._wake_prefixes = wake_prefixes
        self.problem: str | None = None
        self._reader = RecordReader()
        self._conversation = Conversation(wake_prefixes)
        self._last_bytes = b""
        self._seen_first_request = False

    def start(self, now: float, active_since: float, back_to: float = math.inf) -> list[e.Event] | None:
        """Events from the last request before `back_to` on, or None if nothing happened since `active_since`."""
        with open(self.path, "rb") as file:
            size, window = os.fstat(file.fileno()).st_size, _FIRST_WINDOW_BYTES
            file.seek(max(0, size - window))
            if active_since > 0 and _all_before(file.read(window), active_since):
                return None
            while True:
                start = max(0, size - window)
                file.seek(start)
                if start:
                    skip_line(file)
                self._reader, self._conversation = RecordReader(file.tell()), Conversation(self._wake_prefixes)
                events, found = self._read(file, now), self._conversation
                if 0 < found.latest_at < active_since:
                    return None
                # With its records and the file itself in the future, nothing says when it was really written.
                if found.saw_future and os.fstat(file.fileno()).st_mtime > now + 60:
                    events.append(e.Doubted(found.latest_at + 0.001, e.Reason.CLOCK_SKEW))
                if not start:
                    return self._with_shared_prefix(events)
                complete = found.start_known and (found.ttl_seconds or window >= _TTL_SEARCH_BYTES)
                answered = [event.answered_at for event in events if isinstance(event, e.Request)]
                if (complete and min(answered) < back_to) or window >= MAX_TAIL_BYTES:
                    if not answered:
                        self.problem = f"no reply in its last {MAX_TAIL_BYTES >> 20} MiB"
                    self._seen_first_request = True
                    return _head_events(file, any(isinstance(event, e.Titled) for event in events)) + events
                window *= 4

    def appended(self, now: float) -> list[e.Event] | None:
        """Events from the new bytes, or None if the file has to be started afresh."""
        with open(self.path, "rb") as file:
            offset = self._reader.offset
            file.seek(offset - len(self._last_bytes))
            rewritten = file.read(len(self._last_bytes)) != self._last_bytes
            if rewritten or os.fstat(file.fileno()).st_size - offset > MAX_TAIL_BYTES:
                return None
            return self._with_shared_prefix(self._read(file, now))

    def _read(self, file: BinaryIO, now: float) -> list[e.Event]:
        conversation, reader = self._conversation, self._reader
        conversation.latest_allowed = now + CLOCK_SKEW_SECONDS
        conversation.written_at = min(os.fstat(file.fileno()).st_mtime, now)
        for record in reader.records(file):
            if not record.isSidechain:
                conversation.read(record)
        if any(isinstance(event, e.Request) for event in conversation.events):
            self.problem = None
        if reader.unreadable_replies:
            self.problem = "a reply is not in a form that warmtray knows"
        elif reader.unreadable_lines and not conversation.latest_at:
            self.problem = "it is not JSON lines in UTF-8"
        elif reader.oversized_lines:
            self.problem = f"a line over {MAX_LINE_BYTES >> 20} MiB was skipped"
        self._last_bytes = file.read(reader.offset - file.seek(max(0, reader.offset - 512)))
        reader.unreadable_replies = 0
        return conversation.take_events()

    def _with_shared_prefix(self, events: list[e.Event]) -> list[e.Event]:
        if not self._seen_first_request and (first := next((x for x in events if isinstance(x, e.Request)), None)):
            self._seen_first_request = True
            events.append(_shared_prefix(first, self._conversation))
        return events


def _all_before(data: bytes, instant: float) -> bool:
    """A quick look, for the many old files that a copy or a restore has given a new date. False if in doubt."""
    times = re.findall(rb'"uuid":"[^"]+","timestamp":"([\d:.T-]+Z)"', data)
    return bool(times) and max(times) < timestamp(instant).encode()


def _head_events(file: BinaryIO, has_title: bool) -> list[e.Event]:
    """Where the session was launched, an early title, and what its first request found already cached."""
    conversation, found, has_request = Conversation(), list[e.Event](), False

    def worth_decoding(lines: Iterator[bytes]) -> Iterator[bytes]:
        for line in lines:
            if not has_request or (len(line) < _TITLE_BYTES and (b'Title"' in line or b'"agentName"' in line)):
                yield line
            if (has_title and has_request) or file.tell() > _HEAD_BYTES:
                return

    for record in RecordReader().records(file, _HEAD_BYTES, worth_decoding):
        if not record.isSidechain:
            conversation.read(record)
        for event in conversation.take_events():
            if isinstance(event, e.Located | e.Titled):
                found.append(event)
                has_title |= isinstance(event, e.Titled)
            elif isinstance(event, e.Request) and not has_request:
                found.append(_shared_prefix(event, conversation))
                has_request = True
    return found


def _shared_prefix(first: e.Request, conversation: Conversation) -> e.SharedPrefix:
    is_shared = is_recent_client(conversation.version) and first.read_tokens <= _MOST_SHARED_TOKENS
    return e.SharedPrefix(first.read_tokens if is_shared else 0)
