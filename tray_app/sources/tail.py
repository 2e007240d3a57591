"""Follows one transcript by reading its end, what is appended, and a bounded piece of its head."""

import math
import os
import re
from typing import BinaryIO

from tray_app.claude.dating import STEP_SECONDS, UNDATED
from tray_app.claude.lines import RecordReader, skip_line
from tray_app.claude.records import MAX_LINE_BYTES
from tray_app.claude.transcript import Conversation
from tray_app.core import events as e
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR
from tray_app.files.timestamps import timestamp
from tray_app.sources.head import head_events, shared_prefix
from tray_app.sources.relocation import last_relocation, may_have_moved

_MIB = 2**20
MAX_TAIL_BYTES = 64 * _MIB
_FIRST_WINDOW_BYTES = 4096
_WINDOW_GROWTH = 4
_TTL_SEARCH_BYTES = 4 * _MIB  # a session with no TTL in this much is taken to record none
_PROMPT_SEARCH_BYTES = 4 * _MIB  # and an SDK's with no prompt in this much, to be a script's
_REPLAY_SEARCH_BYTES = _MIB
_FAST_SEARCH_BYTES = 4 * _MIB  # with no fast reply in this much, turning fast mode on is doubted
_COMPARED_BYTES = 512  # of what has been read, to tell a file that has grown from one that was rewritten
_FILE_CLOCK_SKEW_SECONDS = 60
_ANY_TIMESTAMP = rb'"timestamp": ?"([\d:.T-]+Z)"'
_RECORD_TIMESTAMP = rb'"uuid":"[^"]+","timestamp":"([\d:.T-]+Z)"'


class Tail:
    """Gives a transcript's events: the latest ones with `start`, and from then on the new ones with `appended`."""

    def __init__(self, path: str, wake_prefixes: tuple[str, ...] = ()) -> None:
        self.path = path
        self.problem: str | None = None
        self._wake_prefixes = wake_prefixes
        self._reader = RecordReader()
        self._conversation = Conversation(wake_prefixes)
        self._last_bytes = b""
        self._knows_shared_prefix = False

    def start(self, now: float, active_since: float | None = None, back_to: float = math.inf) -> list[e.Event] | None:
        """Events from the last request before `back_to` on, or None if nothing happened since `active_since`.

        It reads a window at the end of the file, and widens it until it holds enough.
        """
        with open(self.path, "rb") as file:
            status = os.fstat(file.fileno())
            size = status.st_size
            is_fresh = now - ONE_HOUR < status.st_mtime
            if active_since and _clearly_ended_before(active_since, file, size):
                return None
            window = _FIRST_WINDOW_BYTES
            while True:
                events = self._read_afresh(file, max(0, size - window), now)
                if active_since and UNDATED < self._conversation.dating.latest_at < active_since:
                    return None
                if window >= size:
                    return self._with_shared_prefix(events)
                is_enough = self._holds_enough(events, window, back_to)
                if is_enough and is_fresh and window < _REPLAY_SEARCH_BYTES:
                    is_enough = not self._ends_in_a_replay(file, size - window, written_at=min(status.st_mtime, now))
                if is_enough or window >= MAX_TAIL_BYTES:
                    return self._with_head(events, file)
                window *= _WINDOW_GROWTH

    def appended(self, now: float) -> list[e.Event] | None:
        """Events from the new bytes, or None if the file has to be started afresh."""
        with open(self.path, "rb") as file:
            was_rewritten = self._bytes_before_offset(file) != self._last_bytes
            new_bytes = os.fstat(file.fileno()).st_size - self._reader.offset
            if was_rewritten or new_bytes > MAX_TAIL_BYTES:
                return None
            return self._with_shared_prefix(self._read_on(file, now))

    def _read_afresh(self, file: BinaryIO, offset: int, now: float) -> list[e.Event]:
        file.seek(offset)
        if offset > 0:
            skip_line(file)
        self._reader = RecordReader(file.tell())
        self._conversation = Conversation(self._wake_prefixes)
        events = self._read_on(file, now)
        # With its records and the file itself in the future, nothing says when it was really written.
        dating = self._conversation.dating
        if dating.saw_future and os.fstat(file.fileno()).st_mtime > now + _FILE_CLOCK_SKEW_SECONDS:
            events.append(e.Doubted(dating.latest_at + STEP_SECONDS, e.Reason.CLOCK_SKEW))
        return events

    def _read_on(self, file: BinaryIO, now: float) -> list[e.Event]:
        conversation = self._conversation
        conversation.dating.set_present(now, file_modified_at=os.fstat(file.fileno()).st_mtime)
        for record in self._reader.records(file):
            if not record.isSidechain:
                conversation.read(record)
        events = conversation.take_events()
        self._update_problem(events)
        self._last_bytes = self._bytes_before_offset(file)
        return events

    def _bytes_before_offset(self, file: BinaryIO) -> bytes:
        count = min(self._reader.offset, _COMPARED_BYTES)
        file.seek(self._reader.offset - count)
        return file.read(count)

    def _update_problem(self, events: list[e.Event]) -> None:
        """A problem stands until a later reply has been read."""
        reader = self._reader
        if reader.unreadable_replies:
            self.problem = "a reply is not in a form that warmtray knows"
            reader.unreadable_replies = 0
        elif reader.unreadable_lines and self._conversation.dating.latest_at == UNDATED:
            self.problem = "it is not JSON lines in UTF-8"
        elif reader.oversized_lines:
            self.problem = f"a line over {MAX_LINE_BYTES // _MIB} MiB was skipped"
        elif self.problem and _first_request(events):
            self.problem = None

    def _holds_enough(self, events: list[e.Event], window: int, back_to: float) -> bool:
        """Whether the window shows the last request's start and TTL, and a reply from before `back_to`."""
        requests = self._conversation.requests
        if not requests.start_known:
            return False
        if requests.ttl_seconds is None and window < _TTL_SEARCH_BYTES:
            return False
        if self._lacks_a_prompt(events) and window < _PROMPT_SEARCH_BYTES:
            return False
        if window < _FAST_SEARCH_BYTES and _may_be_first_in_fast_mode(events):
            return False
        return any(isinstance(event, e.Request) and event.answered_at < back_to for event in events)

    def _lacks_a_prompt(self, events: list[e.Event]) -> bool:
        """Under an SDK, only a prompt shows whether a person or a script runs the session."""
        if self._conversation.typed_by_person is not None:
            return False
        return any(isinstance(event, e.Located) and event.headless for event in events)

    def _ends_in_a_replay(self, file: BinaryIO, window_start: int, *, written_at: float) -> bool:
        """A reply that is much older than the file can be an old one written again, with the latest lying before it."""
        answered_at = self._conversation.requests.answered_at
        if answered_at is None or answered_at > written_at - FIVE_MINUTES:
            return False
        start = max(0, window_start - _REPLAY_SEARCH_BYTES)
        file.seek(start)
        lines_before = file.read(window_start - start) + file.readline(MAX_LINE_BYTES)
        return max(re.findall(_ANY_TIMESTAMP, lines_before), default=b"") > timestamp(answered_at).encode()

    def _with_head(self, events: list[e.Event], file: BinaryIO) -> list[e.Event]:
        if _first_request(events) is None:
            self.problem = f"no reply in its last {MAX_TAIL_BYTES // _MIB} MiB"
        self._knows_shared_prefix = True
        has_title = any(isinstance(event, e.Titled) for event in events)
        events = head_events(file, has_title=has_title) + events
        if may_have_moved(self.path, events) and (relocation := last_relocation(file, MAX_TAIL_BYTES)):
            events.append(relocation)
        return events

    def _with_shared_prefix(self, events: list[e.Event]) -> list[e.Event]:
        """For a file that is read from its start: its first request shows what other sessions keep warm."""
        if not self._knows_shared_prefix and (first := _first_request(events)):
            self._knows_shared_prefix = True
            events.append(shared_prefix(first, self._conversation.version))
        return events


def _first_request(events: list[e.Event]) -> e.Request | None:
    for event in events:
        if isinstance(event, e.Request):
            return event
    return None


def _may_be_first_in_fast_mode(events: list[e.Event]) -> bool:
    """Whether fast mode has been turned on since the last reply, and no reply here shows that it was used before."""
    is_turned_on = False
    for event in events:
        if isinstance(event, e.FastModeSet):
            is_turned_on = event.on
        elif isinstance(event, e.Request):
            if event.fast:
                return False
            is_turned_on = False
    return is_turned_on


def _clearly_ended_before(instant: float, file: BinaryIO, size: int) -> bool:
    """A quick look, for the many old files that a copy or a restore has given a new date. False if in doubt."""
    file.seek(max(0, size - _FIRST_WINDOW_BYTES))
    timestamps = re.findall(_RECORD_TIMESTAMP, file.read(_FIRST_WINDOW_BYTES))
    return bool(timestamps) and max(timestamps) < timestamp(instant).encode()
