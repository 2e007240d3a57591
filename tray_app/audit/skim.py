"""Spares the decoder the lines that make up most of a history, and of which the audit needs next to nothing.

It relies on the client's key order for speed alone: any line of another shape is passed on whole.
"""

from collections.abc import Callable, Iterator

# What follows and what precedes a line's first "[", which opens the message's content.
_PROSE = (b'[{"type":"thinking"', b'[{"type":"text"')
_RESULT = (b'[{"tool_use_id"', b'[{"type":"tool_result"')
_USER = b',"type":"user","message":{"role":"user","content":'
_HEAD_BYTES = 900
_REPLY_HEAD_BYTES = 140


def skim(lines: Iterator[bytes], offset: int, tool_result_at: Callable[[int], None]) -> Iterator[bytes]:
    """Drops a reply's prose lines when a later line repeats its usage, and reports tool results by their offset."""
    held = reply = b""
    for line in lines:
        offset += (size := len(line))
        content = line.find(b"[", 0, _HEAD_BYTES) if line[-2:] == b"}\n" else 0
        if held:
            if content <= 0 or not line.endswith(reply, 0, content):
                yield held
                if line.startswith(_PROSE, content):
                    content = 0  # a reply straight after a reply has only its first line to date it
            held = b""
        if content <= 0:
            yield line
        elif line.startswith(_PROSE, content):
            if (start := line.find(b'"id":"msg_', content - _REPLY_HEAD_BYTES, content)) > 0:
                held, reply = line, line[start:content]
            else:
                yield line
        elif line.startswith(_RESULT, content) and line.endswith(_USER, 0, content):
            tool_result_at(offset - size)
        else:
            yield line
    if held:
        yield held
