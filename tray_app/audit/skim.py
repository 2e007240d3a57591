"""Spares the decoder the lines that make up most of a history, and of which the audit needs next to nothing.

It relies on the client's key order for speed alone: any line of another shape is passed on whole.
"""

from collections.abc import Callable, Iterator

from tray_app.claude.records import MAX_LINE_BYTES

_BRACKET = ord("[")  # a line's first opens the message's content
_USER = b',"type":"user","message":{"role":"user","content":'
_REPLY_HEAD_BYTES = 140
# How content begins. Looking up a slice costs a third of a call to `startswith`.
_START_BYTES = 16
_PROSE = frozenset({b'[{"type":"thinki', b'[{"type":"text",'})
_RESULT = frozenset({b'[{"tool_use_id":', b'[{"type":"tool_r'})


def skim(lines: Iterator[bytes], tell: Callable[[], int], tool_result_at: Callable[[int], None]) -> Iterator[bytes]:
    """Drops a reply's prose lines when a later line repeats its usage, and reports tool results by their offset."""
    held, reply, offset = b"", b"", tell()
    for line in lines:
        offset += len(line)
        content = line.find(_BRACKET)
        start = line[content : content + _START_BYTES] if line[-2:] == b"}\n" else b""
        if held and not (start and line.endswith(reply, 0, content)):
            yield held
            if start in _PROSE:
                start = b""  # a reply straight after a reply has only its first line to date it
        if start in _RESULT and line.endswith(_USER, 0, content):
            held = b""
            tool_result_at(offset - len(line))
        elif start in _PROSE and (held or (at := line.find(b'"id":"msg_', content - _REPLY_HEAD_BYTES, content)) > 0):
            held, reply = line, reply if held else line[at:content]
        else:
            held = b""
            yield line
            if not start and len(line) == MAX_LINE_BYTES:  # the reader has passed over the rest of it
                offset = tell()
    if held:
        yield held
