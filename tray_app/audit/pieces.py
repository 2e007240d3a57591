"""Packs entries into pieces: a few hundred requests of one transcript, which are stored and summed up together."""

import zlib
from collections.abc import Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct

from tray_app.audit.database import Damaged
from tray_app.audit.entries import Entry
from tray_app.audit.period import Period, day_of

# One more request rewrites its piece, so this bounds the work however long a session gets.
MOST_ENTRIES = 256
_FASTEST_COMPRESSION = 1
_WINDOW_BITS = 12  # an entry is most like its neighbours, and a small window is a third quicker
_KEY_BYTES = 8  # SQLite's largest integer

_decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode


class Packed(Struct, array_like=True, gc=False):
    """Entries as they are stored."""

    content: bytes
    count: int
    first_at: float  # when the earliest was answered
    last_at: float


def pack(entries: Sequence[Entry]) -> Packed:
    times = [entry.request.answered_at for entry in entries]
    content = zlib.compress(msgspec.msgpack.encode(entries), _FASTEST_COMPRESSION, _WINDOW_BITS)
    return Packed(content, len(entries), min(times), max(times))


def unpack(content: bytes) -> list[Entry]:
    try:
        return _decode_entries(zlib.decompress(content))
    except zlib.error, msgspec.DecodeError, TypeError:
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
    digest = blake2b(entry.request.id.encode(), digest_size=_KEY_BYTES).digest()
    return int.from_bytes(digest, signed=True)
