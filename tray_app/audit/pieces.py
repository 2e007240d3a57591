"""Packs entries into pieces: a few hundred requests of one transcript, which are stored and summed up together."""

from collections.abc import Mapping, Sequence
from compression import zstd
from hashlib import sha256

import msgspec
from msgspec import Struct

from tray_app.audit.database import Damaged
from tray_app.audit.entries import Entry
from tray_app.audit.period import Period, day_of

# One more request rewrites its piece, so this bounds the work however long a session gets.
MOST_ENTRIES = 256
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: True,  # so that damage shows
}
_KEY_BYTES = 8  # SQLite's largest integer

_compress = zstd.ZstdCompressor(options=_COMPRESSION).compress
_decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode


class Packed(Struct, array_like=True, gc=False):
    """Entries as they are stored."""

    content: bytes
    count: int
    first_at: float  # when the earliest was answered
    last_at: float


def pack(entries: Sequence[Entry]) -> Packed:
    times = [entry.request.answered_at for entry in entries]
    content = _compress(msgspec.msgpack.encode(entries), zstd.ZstdCompressor.FLUSH_FRAME)
    return Packed(content, len(entries), min(times), max(times))


def unpack(content: bytes) -> list[Entry]:
    try:
        return _decode_entries(zstd.decompress(content))
    except zstd.ZstdError, msgspec.DecodeError, TypeError:
        raise Damaged("some requests cannot be decoded") from None


def in_pieces(entries: Mapping[int, Entry]) -> list[tuple[list[int], list[Entry]]]:
    """The keys and the entries for each piece that these fill.

    A piece ends with the local day. Nothing depends on that, but a report of whole days then has no piece to cut.
    """
    pieces = []
    day = Period(0, 0)
    keys: list[int] = []
    of_piece: list[Entry] = []
    for key, entry in entries.items():
        at = entry.request.answered_at
        if not day.since <= at < day.until or len(keys) == MOST_ENTRIES:
            day = Period.of_day(day_of(at))
            keys, of_piece = [], []
            pieces.append((keys, of_piece))
        keys.append(key)
        of_piece.append(entry)
    return pieces


def key_of(entry: Entry) -> int:
    """A number that stands for the request, and is the same for every copy of it."""
    digest = sha256(entry.request.id.encode()).digest()
    return int.from_bytes(digest[:_KEY_BYTES], signed=True)
