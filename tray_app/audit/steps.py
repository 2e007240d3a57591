"""Reads a transcript into steps: each request once, with what happened before it."""

import os
from typing import BinaryIO
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core import events as e
from tray_app.sources.lines import RecordReader
from tray_app.sources.transcript import Conversation

MAIN = ""
Happening = e.Opened | e.Stopped | e.Refreshed | e.Compacted | e.ModelSwitched | e.Doubted | e.Exited

_CHECKED_BYTES = 4096


class Step(Struct, array_like=True, gc=False):
    request: e.Request
    before: tuple[Happening, ...]


class Thread(Struct, array_like=True):
    conversation: Conversation
    steps: dict[str, Step] = {}
    pending: list[Happening] = []


class Transcript(Struct, array_like=True):
    """All that is needed to go on from `offset`. It holds no prompt text and no titles."""

    threads: dict[str, Thread] = {}  # MAIN, or a sub-agent's id
    offset: int = 0
    checksum: int = 0
    unreadable_lines: int = 0
    torn: bool = False
    cwd: str | None = None
    parent_id: str | None = None


def is_agent_file(path: str) -> bool:
    return os.path.basename(path).startswith("agent-") or f"{os.sep}subagents{os.sep}" in path


def read_transcript(path: str, known: Transcript | None, prefixes: tuple[str, ...]) -> Transcript:
    """Goes on from `known` if the file has only grown."""
    with open(path, "rb", buffering=2**18) as file:
        found = known if known and _checksum(file, known.offset) == known.checksum else Transcript()
        reader, is_agent = RecordReader(found.offset), is_agent_file(path)
        name, conversation = None, Conversation()
        for record in reader.records(file):
            owner = "agent" if is_agent else (record.agentId or "agent") if record.isSidechain else MAIN
            if owner != name:
                name = owner
                conversation = found.threads.setdefault(name, Thread(Conversation(prefixes))).conversation
                found.parent_id = found.parent_id or record.sessionId
            conversation.read(record)
        for thread in found.threads.values():
            _collect(thread, found)
        found.offset, found.checksum, found.torn = reader.offset, _checksum(file, reader.offset), reader.torn
        found.unreadable_lines += reader.unreadable_lines + reader.oversized_lines
    return found


def _collect(thread: Thread, transcript: Transcript) -> None:
    steps, pending = thread.steps, thread.pending
    for event in thread.conversation.take_events():
        if type(event) is e.Request:
            if (step := steps.get(event.id)) is None:
                steps[event.id] = Step(event, tuple(pending))
                pending.clear()
            elif event.output_tokens >= step.request.output_tokens:
                same_start = event.started_at == step.request.started_at
                step.request = event if same_start else replace(event, started_at=step.request.started_at)
        elif type(event) is e.Sent:
            continue
        elif isinstance(event, Happening):
            pending.append(event)
        elif type(event) is e.Located:
            transcript.cwd = transcript.cwd or event.cwd


def _checksum(file: BinaryIO, offset: int) -> int:
    """Of the first and last bytes before `offset`."""
    size = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return crc32(head + file.read(size))
