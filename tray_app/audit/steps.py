"""Reads a transcript into steps: each request once, with what happened before it."""

import os
from contextlib import suppress
from typing import BinaryIO, cast
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from tray_app.audit.skim import skim
from tray_app.audit.summary import PAUSE_SECONDS
from tray_app.claude.lines import RecordReader
from tray_app.claude.model_calls import CallReader, ModelCall, calls_path
from tray_app.claude.records import MAX_LINE_BYTES, UNREADABLE, decode_record
from tray_app.claude.transcript import Conversation, seconds
from tray_app.core import events as e
from tray_app.core.ttl import FIVE_MINUTES

MAIN = ""
Happening = e.Opened | e.Stopped | e.Refreshed | e.Compacted | e.ModelSwitched | e.Doubted | e.Exited

_CHECKED_BYTES = 2048


class Step(Struct, array_like=True, gc=False):
    request: e.Request
    before: tuple[Happening, ...]
    first_line_at: float
    result_offset: int | None  # of the tool result that set it off, until that is decoded


class Thread(Struct, array_like=True, gc=False):
    conversation: Conversation
    steps: dict[str, Step] = {}
    pending: list[Happening] = []
    result_offset: int | None = None


class Transcript(Struct, array_like=True):
    """All that is needed to go on from `offset`. It holds no prompt text and no titles."""

    threads: dict[str, Thread] = {}  # MAIN, or a sub-agent's id
    offset: int = 0
    checksum: int = 0
    unreadable_lines: int = 0
    torn: bool = False
    cwd: str | None = None
    parent_id: str | None = None
    mod_calls: list[ModelCall] = []


def parent_by_folder(path: str) -> str:
    """The id in projects/NAME/ID/subagents/, if the file is below such a folder."""
    inside = path.rpartition(f"{os.sep}projects{os.sep}")[2]
    return os.path.basename(inside.rpartition(f"{os.sep}subagents{os.sep}")[0])


def is_agent_file(path: str) -> bool:
    return os.path.basename(path).startswith("agent-") or bool(parent_by_folder(path))


def read_transcript(path: str, known: Transcript | None, prefixes: tuple[str, ...]) -> Transcript:
    """Goes on from `known` if the file has only grown."""
    found = known if known and _checksum(path, known.offset) == known.checksum else Transcript()

    def thread(name: str) -> Thread:
        return found.threads.get(name) or found.threads.setdefault(name, Thread(Conversation(prefixes)))

    is_agent, reader = is_agent_file(path), RecordReader(found.offset)
    own = thread("agent" if is_agent else MAIN).conversation
    # The offsets of skipped tool results go among the events, which keeps their order.
    note_result = cast("list[e.Event | int]", own.events).append
    with open(path, "rb", buffering=2**20) as file:
        for record in reader.records(file, skim=lambda lines: skim(lines, file.tell, note_result)):
            if not record.isSidechain:
                own.read(record)
            elif is_agent:
                found.parent_id = record.sessionId
                own.read(record)
            else:  # older clients kept sub-agents in the main file
                thread(record.agentId or "agent").conversation.read(record)
    with open(path, "rb", buffering=2**14) as file:  # a small buffer, for single lines
        for one in found.threads.values():
            _collect(one, found)
            _date_pauses(one, file)
    found.offset, found.checksum, found.torn = reader.offset, _checksum(path, reader.offset), reader.torn
    found.unreadable_lines += reader.unreadable_lines + reader.oversized_lines
    with suppress(FileNotFoundError, NotADirectoryError):
        found.mod_calls = CallReader().read(calls_path(path))
    return found


def _collect(thread: Thread, transcript: Transcript) -> None:
    steps, pending, result = thread.steps, thread.pending, thread.result_offset
    for event in cast("list[e.Event | int]", thread.conversation.take_events()):
        if type(event) is int:
            result = event
        elif type(event) is e.Request:
            if (step := steps.get(event.id)) is None:
                steps[event.id] = Step(event, tuple(pending), event.answered_at, result)
                pending, result = [], None
            elif event.output_tokens >= step.request.output_tokens:
                same_start = event.started_at == step.request.started_at
                step.request = event if same_start else replace(event, started_at=step.request.started_at)
        elif isinstance(event, Happening):
            pending.append(event)
        elif type(event) is e.Located:
            transcript.cwd = transcript.cwd or event.cwd
    thread.pending, thread.result_offset = pending, result


def _date_pauses(thread: Thread, file: BinaryIO) -> None:
    """A tool result is decoded only where its time matters: after a pause, or if the next request may be too late."""
    times = [step.first_line_at for step in thread.steps.values()]
    for step, before, after in zip(thread.steps.values(), [0, *times], [*times[1:], 0], strict=False):
        if step.first_line_at - before >= PAUSE_SECONDS or after - before > FIVE_MINUTES:
            _start_at_result(step, file)


def _start_at_result(step: Step, file: BinaryIO) -> None:
    if step.result_offset is None:
        return
    file.seek(step.result_offset)
    step.result_offset = None
    try:
        record = decode_record(file.readline(MAX_LINE_BYTES))
    except UNREADABLE:
        return
    if record.type == "user" and record.timestamp and (at := seconds(record.timestamp)) < step.first_line_at:
        # With no start on record, a request starts at its own first line.
        known = step.request.started_at if step.request.started_at < step.first_line_at else 0
        step.request = replace(step.request, started_at=max(at, known))


def _checksum(path: str, offset: int) -> int:
    """Of the first and last bytes before `offset`."""
    size = min(offset, _CHECKED_BYTES)
    with open(path, "rb", buffering=0) as file:
        head = file.read(size)
        file.seek(offset - size)
        return crc32(head + file.read(size))
