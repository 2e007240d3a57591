"""Spares the JSON decoder the lines that make up most of a history, and of which the audit needs next to nothing.

Three kinds of line are left out. Two are known by the bytes around the first "[", which opens the message's content:

- A tool result. Only its time can matter, so its place in the file is reported, and it can be decoded later.
- A reply's text or thinking, if the next line belongs to the same reply, since that one repeats the usage.

The third is a note that says nothing of requests or turns, such as a title or the progress of a tool.

It relies on the client's key order for speed alone: a line of any other shape is passed on.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from tray_app.claude.lines import Lines

_BRACKET = ord("[")
_BRACE = ord("{")
# What comes just before the content.
_USER_HEAD = b',"type":"user","message":{"role":"user","content":'
_REPLY_ID = b'"id":"msg_'
_LONGEST_REPLY_HEAD_BYTES = 140
# How the content opens. Looking up a slice of fixed length costs a third of a call to `startswith`.
_OPENING_BYTES = 16
_PROSE_OPENINGS = frozenset({b'[{"type":"thinki', b'[{"type":"text",'})
_RESULT_OPENINGS = frozenset({b'[{"tool_use_id":', b'[{"type":"tool_r'})
_TOOL_USE_OPENING = b'[{"type":"tool_u'  # the commonest line that is kept, so it is spared the search for a note
# How a note's line begins, or else the first object inside it.
_NOTE_STARTS = (
    b'{"type":"ai-title",',
    b'{"type":"api-request-blob",',
    b'{"type":"atis-latch",',
    b'{"type":"custom-title",',
    b'{"type":"file-history-snapshot",',
    b'{"type":"last-prompt",',
    b'{"type":"mode",',
    b'{"type":"permission-mode",',
    b'{"type":"queue-operation",',
)
_NOTE_BODIES = (
    b'{"type":"bash_progress",',
    b'{"type":"hook_progress","hookEvent":"PostToolUse",',
    b'{"type":"hook_progress","hookEvent":"PreToolUse",',
    b'{"type":"task_reminder",',
)


class Place(Struct, frozen=True, array_like=True, gc=False):
    """Where a line is in its file, in bytes. With the size, it can be read again with no search for its end."""

    offset: int
    size: int


def skim(batches: Iterable[Lines]) -> Iterator[bytes | Place]:
    """Yields the lines that have to be decoded, and between them the place of each tool result."""
    held_prose = None  # kept back until the next line shows whether it is needed
    held_head = b""
    for batch in batches:
        kept: list[bytes | Place] = []  # taking turns with the parser at every line would slow both by a tenth
        line_end = batch.offset
        for line in batch.lines:
            size = len(line)
            line_end += size
            content_start = line.find(_BRACKET)
            is_whole = line[-2:] == b"}\n"
            opening = line[content_start : content_start + _OPENING_BYTES] if is_whole else None

            may_be_held = opening in _PROSE_OPENINGS
            if held_prose:
                is_same_reply = is_whole and line.endswith(held_head, 0, content_start)
                if is_same_reply and may_be_held:
                    held_prose = line
                    continue
                if not is_same_reply:
                    kept.append(held_prose)
                    may_be_held = False  # a reply straight after a reply has only its first line to date it
                held_prose = None

            if opening in _RESULT_OPENINGS and line.endswith(_USER_HEAD, 0, content_start):
                kept.append(Place(line_end - size, size))
            elif may_be_held and (head := _reply_head(line, content_start)):
                held_prose = line
                held_head = head
            elif opening == _TOOL_USE_OPENING or not is_whole or not _is_a_note(line):
                kept.append(line)
        yield from kept
    if held_prose:
        yield held_prose


def _is_a_note(line: bytes) -> bool:
    return line.startswith(_NOTE_STARTS) or line.startswith(_NOTE_BODIES, line.find(_BRACE, 1))


def _reply_head(line: bytes, content_start: int) -> bytes | None:
    """The bytes from a reply's id to its content, which all the lines of one reply share."""
    id_start = line.find(_REPLY_ID, content_start - _LONGEST_REPLY_HEAD_BYTES, content_start)
    return line[id_start:content_start] if id_start > 0 else None
