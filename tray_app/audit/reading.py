"""Reads what is new in one transcript, and makes it ready for the record. It uses no database."""

from array import array
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from tray_app.audit.analysis import take_entries
from tray_app.audit.entries import Entry
from tray_app.audit.pieces import Packed, in_pieces, key_of, pack, unpack
from tray_app.audit.steps import MAIN, Transcript, read_transcript
from tray_app.audit.summary import Summary
from tray_app.audit.summing import summarise
from tray_app.claude import layout
from tray_app.core.events import Relocated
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
    cwd: str | None  # where it began
    moves: list[Relocated]  # in the whole file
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


class Job(Struct, gc=False):
    """A transcript that has changed."""

    number: int
    path: str
    new_bytes: int
    bookmark: bytes | None  # from the last reading, if the file may have only grown since
    wants_bookmark: bool


class Outcome(Struct, array_like=True, gc=False):
    """What came of a job. With no reading and no problem, the file has gone."""

    number: int  # the job's
    reading: Reading | None = None
    bookmark: bytes | None = None  # all that is needed to read on from here
    problem: str | None = None


class Reader(Struct, frozen=True):
    """Does jobs, with the user's settings."""

    wake_prefixes: tuple[str, ...]
    prices: Prices

    def read(self, job: Job) -> Outcome:
        try:
            transcript = read_transcript(job.path, _open_bookmark(job.bookmark), self.wake_prefixes)
        except FileNotFoundError:
            return Outcome(job.number)
        except OSError as error:
            return Outcome(job.number, problem=error.strerror or str(error))
        reading = Reading(
            session_id=_session_id(job.path, transcript),
            is_agent=MAIN not in transcript.threads,
            cwd=transcript.cwd,
            moves=transcript.moves,
            branch=transcript.branch,
            by_subscription=transcript.by_subscription,
            unreadable_lines=transcript.unreadable_lines + (1 if transcript.torn else 0),
            batches=self._batches(take_entries(transcript)),
        )
        return Outcome(job.number, reading, msgspec.msgpack.encode(transcript) if job.wants_bookmark else None)

    def _batches(self, entries: Sequence[Entry]) -> list[Batch]:
        entries_by_key: dict[int, Entry] = {}
        for entry in entries:
            entries_by_key.setdefault(key_of(entry), entry)  # older clients repeat a request in a sub-agent's thread
        return [
            Batch(pack(of_piece), array(_KEY_TYPE, keys).tobytes(), summarise(of_piece, self.prices))
            for keys, of_piece in in_pieces(entries_by_key)
        ]


def _open_bookmark(bookmark: bytes | None) -> Transcript | None:
    try:
        return msgspec.msgpack.decode(bookmark, type=Transcript) if bookmark else None
    except msgspec.DecodeError, UnicodeDecodeError, TypeError:
        return None  # it is damaged, so the file is read from its start


def _session_id(path: str, transcript: Transcript) -> str:
    session_id = layout.parent_session_id(path) or transcript.parent_id or layout.transcript_session_id(path)
    return session_id.encode("utf-8", "replace").decode()  # a file's name may not be text
