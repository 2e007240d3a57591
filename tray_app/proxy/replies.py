"""Picks the usage out of a copy of a reply as it passes."""

import sys
import zlib
from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct

from tray_app.claude.records import UNREADABLE, Usage

_MOST_BYTES = 2**20


class _Message(Struct):
    usage: Usage | None = None
    stop_reason: str | None = None


class _Event(_Message):
    """A whole reply, or one event of a stream."""

    type: str | None = None
    message: _Message | None = None
    delta: _Message | None = None


class ReplyReader:
    """Never raises: what it cannot read stays unknown."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self.usage: Usage | None = None
        self.stop_reason: str | None = None
        self._encoding = headers.get("content-encoding", "").lower()
        self._streamed = "event-stream" in headers.get("content-type", "")
        self._decompress: Callable[[bytes], bytes] | None = None
        self._pending: bytes | None = b""

    def feed(self, chunk: bytes) -> None:
        if self._pending is None:
            return
        try:
            self._decompress = self._decompress or _decompressor(self._encoding)
            self._pending += self._decompress(chunk)
        except Exception:  # each decompressor has its own error
            self._pending = None
            return
        if self._streamed:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and b'"message_' in line:
                    self._read(line[5:])
        if len(self._pending) > _MOST_BYTES:
            self._pending = None

    def finish(self) -> None:
        if self._pending and not self._streamed:
            self._read(self._pending)

    def _read(self, data: bytes) -> None:
        try:
            event = msgspec.json.decode(data, type=_Event)
        except UNREADABLE:
            return
        # A stream's later counts add up the passes of server tools, so they only stand in for missing ones.
        if not (self.usage and cached_tokens(self.usage)):
            self.usage = (event.message or event).usage or self.usage
        self.stop_reason = (event.delta or event).stop_reason or self.stop_reason


def cached_tokens(usage: Usage) -> int:
    """Of the request as it was sent: with several passes, the top-level counts are their sum."""
    first = next((step for step in usage.iterations or () if step.type in (None, "message")), usage)
    return (first.cache_read_input_tokens or 0) + (first.cache_creation_input_tokens or 0)


def _decompressor(encoding: str) -> Callable[[bytes], bytes]:
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    if encoding == "br":
        import brotli

        return brotli.Decompressor().process  # type: ignore[no-any-return]
    if encoding == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd.ZstdDecompressor().decompress
    return bytes
