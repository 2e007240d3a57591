"""Reads a transcript into steps: each request once, with what happened before it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO
from zlib import crc32

from msgspec import Struct, field
from msgspec.structs import replace

from tray_app.audit.entries import Wake
from tray_app.audit.skim import Place, skim
from tray_app.audit.summary import PAUSE_SECONDS
from tray_app.claude.dating import seconds
from tray_app.claude.layout import calls_path, is_agent_file
from tray_app.claude.lines import RecordReader
from tray_app.claude.model_calls import CallReader, ModelCall
from tray_app.claude.records import UNREADABLE, decode_record
from tray_app.claude.transcript import Conversation
from tray_app.core import events as e
from tray_app.core.ttl import FIVE_MINUTES

# The names of threads. A sub-agent's is its id, where the file gives one.
MAIN = ""
_UNNAMED_AGENT = "agent"

Happening = (
    e.Opened
    | e.Stopped
    | e.Refreshed
    | e.Compacted
    | e.ModelSwitched
    | e.FastModeSet
    | e.Doubted
    | e.Exited
    | e.Located
)

_CHECKED_BYTES = 2048
_BATCH_BYTES = 2**19
_BUFFER_BYTES = 2**15  # for what is read between batches, and after them


class Step(Struct, array_like=True, gc=False):
    """A request, with what led up to it."""

    request: e.Request
    before: tuple[Happening, ...]  # since the request before it
    first_line_at: float
    result_place: Place | None  # of the tool result that set it off, until that is decoded


class Past(Struct, array_like=True, gc=False):
    """What a thread's steps that have been judged and let go mean for those that follow."""

    request: e.Request | None = None  # the last one's
    first_write_tokens: int = 0
    wake: Wake | None = None  # if the turn that is under way is one
    batch_began_at: dict[tuple[e.Origin, str], float] = {}  # by origin and sender


class Thread(Struct, array_like=True, gc=False):
    """The main conversation, or a sub-agent's."""

    conversation: Conversation
    past: Past = field(default_factory=Past)
    steps: dict[str, Step] = {}  # by request id
    # What has been seen since the last request, and will go into the next step.
    pending: list[Happening] = []
    result_place: Place | None = None


class Transcript(Struct, array_like=True):
    """What has been read of a file, with all that is needed to go on. It holds no prompt text and no titles."""

    threads: dict[str, Thread] = {}  # by name
    offset: int = 0
    checksum: int = 0
    unreadable_lines: int = 0
    torn: bool = False  # the file ends in a part of a line
    cwd: str | None = None  # where it began
    moves: list[e.Relocated] = []
    branch: str | None = None  # the last that it was on
    parent_id: str | None = None  # the session that a sub-agent's records name
    call_reader: CallReader = field(default_factory=CallReader)
    mod_calls: list[ModelCall] = []  # with the client's own compactions
    pings: list[e.Request] = []  # those of the calls that may have kept the main thread's cache warm
    by_subscription: bool | None = None  # true if any of its requests was


def read_transcript(path: str, known: Transcript | None, prefixes: tuple[str, ...]) -> Transcript:
    """Reads a file, going on from `known` if it has only grown. `prefixes` are the config's wake_prefixes."""
    with open(path, "rb", buffering=_BUFFER_BYTES) as file:
        transcript = Transcript()
        if known and _checksum(file, known.offset) == known.checksum:
            transcript = known

        _read_new_lines(file, transcript, prefixes, is_agent=is_agent_file(path))
        transcript.checksum = _checksum(file, transcript.offset)
        for thread in transcript.threads.values():
            for step in _steps_near_a_pause(thread):
                _date_by_tool_result(step, file)
    with suppress(FileNotFoundError, NotADirectoryError):
        transcript.mod_calls = transcript.call_reader.read(calls_path(path))
        transcript.pings += [call.request for call in transcript.mod_calls if call.is_ping]
    return transcript


def _read_new_lines(file: BinaryIO, transcript: Transcript, prefixes: tuple[str, ...], *, is_agent: bool) -> None:
    def thread_called(name: str) -> Thread:
        if name not in transcript.threads:
            transcript.threads[name] = Thread(Conversation(prefixes))
        return transcript.threads[name]

    own_thread = thread_called(_UNNAMED_AGENT if is_agent else MAIN)
    conversation = own_thread.conversation
    skipped_results: dict[int, Place] = {}  # the place of each, by how many events came before it

    reader = RecordReader(transcript.offset, _BATCH_BYTES)
    for line in skim(reader.batches(file)):
        if isinstance(line, Place):
            skipped_results[len(conversation.events)] = line
            continue
        for record in reader.records_in(line):
            if not record.isSidechain:
                conversation.read(record)
            elif is_agent:
                transcript.parent_id = record.sessionId
                conversation.read(record)
            else:  # older clients kept sub-agents in the main file
                thread_called(record.agentId or _UNNAMED_AGENT).conversation.read(record)

    for thread in transcript.threads.values():
        _events_to_steps(transcript, thread, skipped_results if thread is own_thread else {})
    transcript.offset = reader.offset
    transcript.torn = reader.torn
    transcript.unreadable_lines += reader.unreadable_lines + reader.oversized_lines


def _events_to_steps(transcript: Transcript, thread: Thread, skipped_results: Mapping[int, Place]) -> None:
    """Takes the events that the thread's parser has gathered."""
    events = thread.conversation.take_events()
    for position, event in enumerate(events):
        if position in skipped_results:
            thread.result_place = skipped_results[position]
        if isinstance(event, e.Request):
            _add_request(thread, event)
        elif isinstance(event, e.Located):
            transcript.cwd = transcript.cwd or event.cwd
            transcript.branch = event.branch or transcript.branch
            thread.pending.append(replace(event, cwd="", branch=None))  # a step needs only the client's version
        elif isinstance(event, Happening):
            thread.pending.append(event)
        elif isinstance(event, e.Relocated):
            transcript.moves.append(event)
        elif isinstance(event, e.Billed) and not transcript.by_subscription:
            transcript.by_subscription = event.by_subscription
    if len(events) in skipped_results:  # the file ends with a tool result
        thread.result_place = skipped_results[len(events)]


def _add_request(thread: Thread, request: e.Request) -> None:
    """A request comes once for each line of its reply. Its step keeps the first start and the final usage."""
    step = thread.steps.get(request.id)
    if step is None:
        thread.steps[request.id] = Step(request, tuple(thread.pending), request.answered_at, thread.result_place)
        thread.pending = []
        thread.result_place = None
    elif request.output_tokens >= step.request.output_tokens:
        if request.started_at != step.request.started_at:
            request = replace(request, started_at=step.request.started_at)
        step.request = request
        if request.passes:  # a compaction by the server may show only in the reply's last line
            step.before += tuple(event for event in thread.pending if event == e.Compacted(request.started_at))


def _steps_near_a_pause(thread: Thread) -> Iterator[Step]:
    """The steps whose exact start matters: one that follows a pause, or whose cache the next may be too late for."""
    steps = list(thread.steps.values())
    previous_at = -math.inf
    for step, following in zip(steps, steps[1:] + steps[-1:], strict=True):  # the last one stands in for its own next
        if step.first_line_at - previous_at >= PAUSE_SECONDS or following.first_line_at - previous_at > FIVE_MINUTES:
            yield step
        previous_at = step.first_line_at


def _date_by_tool_result(step: Step, file: BinaryIO) -> None:
    """Decodes the tool result that was skipped before the step, since the request started no earlier than that."""
    place = step.result_place
    if place is None:
        return
    step.result_place = None
    file.seek(place.offset)
    try:
        record = decode_record(file.read(place.size))
    except UNREADABLE:
        return
    if record.type != "user" or record.timestamp is None:
        return
    result_at = seconds(record.timestamp)
    if result_at >= step.first_line_at:
        return
    # The parser starts a request at its own first line only if it has nothing better.
    is_start_known = step.request.started_at < step.first_line_at
    if not is_start_known or result_at > step.request.started_at:
        step.request = replace(step.request, started_at=result_at)


def _checksum(file: BinaryIO, offset: int) -> int:
    """Of the first and last bytes before `offset`. It tells a file that has grown from one that was replaced."""
    size = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return crc32(head + file.read(size))
