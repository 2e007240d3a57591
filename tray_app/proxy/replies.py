"""Picks the usage out of a copy of a reply as it passes."""

import zlib
from collections.abc import Callable, Mapping
lazy from compression import zstd

import msgspec
from msgspec import Struct
lazy import brotli

from tray_app.claude.records import UNREADABLE, Usage
from tray_app.claude.usage import first_cached_tokens

_MOST_PENDING_BYTES = 2**20
_GZIP_OR_ZLIB_HEADER = 32  # added to zlib's window size, it accepts either


class _Message(Struct):
    usage: Usage | None = None
    stop_reason: str | None = None


class _Event(_Message):
    """A whole reply, or one event of a stream."""

    type: str | None = None
    message: _Message | None = None
    delta: _Message | None = None


class ReplyReader:
    """Finds a reply's usage and stop reason in its bytes. It never raises: what it cannot read stays unknown."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self.usage: Usage | None = None
        self.stop_reason: str | None = None
        self._encoding = headers.get("content-encoding", "").lower()
        self._is_stream = "event-stream" in headers.get("content-type", "")
        self._decompress: Callable[[bytes], bytes] | None = None
        self._pending = b""  # a stream's unfinished line, or all of any other reply
        self._has_given_up = False

    def feed(self, chunk: bytes) -> None:
        if self._has_given_up:
            return
        try:
            if self._decompress is None:
                self._decompress = _decompressor(self._encoding)
            self._pending += self._decompress(chunk)
        except Exception:  # each decompressor has its own error
            self._give_up()
            return
        if self._is_stream:
            self._read_whole_lines()
        if len(self._pending) > _MOST_PENDING_BYTES:
            self._give_up()

    def finish(self) -> None:
        if self._pending and not self._is_stream:
            self._read_event(self._pending)

    def _give_up(self) -> None:
        self._has_given_up = True
        self._pending = b""

    def _read_whole_lines(self) -> None:
        *lines, self._pending = self._pending.split(b"\n")
        for line in lines:
            # Only message_start and message_delta matter, so the events that carry text are not parsed.
            if line.startswith(b"data:") and b'"message_' in line:
                self._read_event(line.removeprefix(b"data:"))

    def _read_event(self, data: bytes) -> None:
        try:
            event = msgspec.json.decode(data, type=_Event)
        except UNREADABLE:
            return
        usage = (event.message or event).usage
        # A stream's later counts add up the passes of server tools, so they only stand in for missing ones.
        if usage and not self._has_cache_counts():
            self.usage = usage
        if stop_reason := (event.delta or event).stop_reason:
            self.stop_reason = stop_reason

    def _has_cache_counts(self) -> bool:
        return self.usage is not None and first_cached_tokens(self.usage) > 0


def _decompressor(encoding: str) -> Callable[[bytes], bytes]:
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | _GZIP_OR_ZLIB_HEADER).decompress
    if encoding == "br":
        return brotli.Decompressor().process  # type: ignore[no-any-return]
    if encoding == "zstd":
        return zstd.ZstdDecompressor().decompress
    return bytes
