"""Reads what is new in one transcript, and makes it ready for the record. It uses no database."""

from array import array
from collections.abc import Iterator

from msgspec import Struct

from tray_app.audit.analysis import take_entries
from tray_app.audit.entries import Entry
from tray_app.audit.pieces import Packed, in_pieces, key_of, pack, unpack
from tray_app.audit.steps import MAIN, Transcript, read_transcript
from tray_app.audit.summary import Summary
from tray_app.audit.summing import summarise
from tray_app.claude import layout
from tray_app.core.pricing import Prices

_KEY_TYPE = "q"  # 64 bits


class Batch(Struct, array_like=True, gc=False):
    """Entries that will be a piece of the record, if none of them is in it yet."""

    packed: Packed
    packed_keys: bytes  # a first run holds a whole history's, which as a list would take five times the memory
    summary: Summary

    def keys(self) -> list[int]:
        return array(_KEY_TYPE, self.packed_keys).tolist()


class Reading(Struct, array_like=True, gc=False):
    """What was new in a transcript, with its last few requests before that."""

    session_id: str  # for a sub-agent's file, its parent's
    is_agent: bool
    cwd: str | None
    has_moved: bool  # to `cwd`, by the user's command
    branch: str | None
    by_subscription: bool | None
    unreadable_lines: int  # in the whole file
    batches: list[Batch]

    def keys(self) -> list[int]:
        return [key for batch in self.batches for key in batch.keys()]  # noqa: SIM118  (it is no dict)

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each with its key."""
        for batch in self.batches:
            yield from zip(batch.keys(), unpack(batch.packed.content), strict=True)


def read(path: str, known: Transcript | None, prefixes: tuple[str, ...], prices: Prices) -> tuple[Reading, Transcript]:
    """Also returns what is needed to go on from here. `prefixes` are the config's wake_prefixes."""
    transcript = read_transcript(path, known, prefixes)
    entries_by_key: dict[int, Entry] = {}
    for entry in take_entries(transcript):
        entries_by_key.setdefault(key_of(entry), entry)  # older clients repeat a request in a sub-agent's thread

    batches = [
        Batch(pack(entries), array(_KEY_TYPE, keys).tobytes(), summarise(entries, prices))
        for keys, entries in in_pieces(entries_by_key)
    ]
    reading = Reading(
        session_id=_session_id(path, transcript),
        is_agent=MAIN not in transcript.threads,
        cwd=transcript.cwd,
        has_moved=transcript.has_moved,
        branch=transcript.branch,
        by_subscription=transcript.by_subscription,
        unreadable_lines=transcript.unreadable_lines + (1 if transcript.torn else 0),
        batches=batches,
    )
    return reading, transcript


def _session_id(path: str, transcript: Transcript) -> str:
    session_id = layout.parent_session_id(path) or transcript.parent_id or layout.transcript_session_id(path)
    return session_id.encode("utf-8", "replace").decode()  # a file's name may not be text
