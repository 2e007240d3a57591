"""Remembers how far each transcript has been read into the record, and the sums of the record's pieces.

It is only a cache. Without it every transcript is read again, which adds nothing twice.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from zlib import crc32

import msgspec
from msgspec import Struct

from tray_app import __version__
from tray_app.audit.database import Table, lock
from tray_app.audit.guessed_projects import settle_guessed_projects
from tray_app.audit.period import Period
from tray_app.audit.readers import read_all
from tray_app.audit.reading import Job, Outcome, Reader, Reading
from tray_app.audit.record import Piece, Record
from tray_app.audit.recording import Recorder
from tray_app.audit.summary import Summary
from tray_app.audit.summing import summarise
from tray_app.claude import layout
from tray_app.core.projects import Project
from tray_app.files.stamps import Stamp, stamp_of
from tray_app.storage.config import Config

# Given the bytes to read, a context that gives a function to call with each number of bytes done.
Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]

_FORMAT = 15  # raise it when the parser or the analysis changes
_QUICK_TO_READ_BYTES = 2**20


def _no_progress(total_bytes: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done_bytes: None)


class Options(Struct, frozen=True):
    """How to go about an update."""

    cores: int = 1  # how many it may keep busy
    progress: Progress = _no_progress
    worktrees: Mapping[str, Project] = {}  # the projects that the tray has seen sessions in, by session id


class _Stamps(Struct, frozen=True, array_like=True, gc=False):
    transcript: Stamp
    mod_calls: Stamp | None  # of the file beside it that holds its mods' requests


class _File(Struct, array_like=True, gc=False):
    """A transcript that has been read."""

    stamps: _Stamps
    unreadable_lines: int


class _Change(Struct, gc=False):
    """A transcript that is new, or differs from when it was read."""

    claude_dir: str
    path: str
    stamps: _Stamps
    old: _File | None


class Index:
    """Brings the record up to date, and sums up its pieces. It locks its database for as long as that is open."""

    def __init__(self, database: sqlite3.Connection, record: Record, config: Config) -> None:
        self.record = record
        self.unreadable_lines = 0
        self.unreadable_files: list[str] = []
        self._database = database
        self._config = config
        self._files = Table(database, "files", _File)  # by path
        self._bookmarks = Table(database, "bookmarks", bytes)  # by path: what is needed to read on
        self._summaries = Table(database, "summaries", Summary)  # by a piece's number
        self._at_hand: dict[int, Summary | None] = {}  # the summaries that this run has made or read
        self._stored_version = lock(database)
        if self._stored_version != self._version():
            for table in (self._files, self._bookmarks, self._summaries):
                table.create_afresh()

    def commit(self) -> None:
        """The record goes first. If the run is killed between the two, the next finds the index out of date."""
        self.record.commit()
        if self._stored_version != self._version():
            self._stored_version = self._version()
            self._database.execute(f"PRAGMA user_version={self._stored_version}")
        self._database.commit()

    def update(self, claude_dirs: Sequence[str], options: Options) -> None:
        """Reads what has changed in these folders."""
        known = self._files.get_all()
        changes = [change for claude_dir in claude_dirs for change in self._changes_in(claude_dir, known)]
        jobs = [self._job(number, change) for number, change in enumerate(changes)]
        reader = Reader(self._config.settings.wake_prefixes, self._config.prices)

        readings: dict[int, Reading] = {}  # by the job's number
        with options.progress(sum(job.new_bytes for job in jobs)) as advance:
            for outcome in read_all(reader, jobs, options.cores):
                self._note(changes[outcome.number], outcome)
                if outcome.reading:
                    readings[outcome.number] = outcome.reading
                advance(jobs[outcome.number].new_bytes)
        in_order = [(changes[number].claude_dir, readings[number]) for number in sorted(readings)]
        self._add_to_record(in_order, options.worktrees)

    def summary(self, piece: Piece, period: Period) -> Summary:
        """Of those of the piece's requests that are in the period."""
        if not period.includes(piece.first_at) or not period.includes(piece.last_at):
            entries = self.record.entries(piece.number)
            inside = [entry for entry in entries if period.includes(entry.request.answered_at)]
            return summarise(inside, self._config.prices)
        summary = self._at_hand.get(piece.number) or self._summaries.find(str(piece.number))
        if summary is None:
            summary = summarise(self.record.entries(piece.number), self._config.prices)
            self._summaries.put(str(piece.number), summary)
        self._at_hand[piece.number] = summary
        return summary

    def _changes_in(self, claude_dir: str, known: Mapping[str, _File]) -> list[_Change]:
        """Also forgets the files that have gone."""
        on_disk = _stamps_on_disk(claude_dir)
        top = os.path.join(layout.projects_folder(claude_dir), "")
        for path in known.keys() - on_disk.keys():
            if path.startswith(top):
                self._files.delete(path)
                self._bookmarks.delete(path)

        changes = []
        for path, stamps in on_disk.items():
            old = known.get(path)
            if old and old.stamps == stamps:
                self.unreadable_lines += old.unreadable_lines
            else:
                changes.append(_Change(claude_dir, path, stamps, old))
        return sorted(changes, key=lambda change: change.path)

    def _job(self, number: int, change: _Change) -> Job:
        old = change.old
        size = _size(change.stamps.transcript)
        can_go_on = old is not None and _may_have_only_grown(old.stamps, change.stamps)
        bookmark = self._bookmarks.find(change.path) if can_go_on else None
        known_bytes = _size(old.stamps.transcript) if old and bookmark else 0
        # Most transcripts never change again, so a small one gets no bookmark until it does.
        wants_bookmark = old is not None or size > _QUICK_TO_READ_BYTES
        return Job(number, change.path, size - known_bytes, bookmark, wants_bookmark)

    def _note(self, change: _Change, outcome: Outcome) -> None:
        if outcome.problem:
            self.unreadable_files.append(f"{change.path}: {outcome.problem}")
        if outcome.reading:
            self.unreadable_lines += outcome.reading.unreadable_lines
            self._files.put(change.path, _File(change.stamps, outcome.reading.unreadable_lines))
        if outcome.bookmark:
            self._bookmarks.put(change.path, outcome.bookmark)

    def _add_to_record(self, readings: Sequence[tuple[str, Reading]], worktrees: Mapping[str, Project]) -> None:
        recorder = Recorder(self.record, worktrees)
        recorder.add(readings)
        self._at_hand |= recorder.changed
        for number, summary in recorder.changed.items():
            if summary:
                self._summaries.put(str(number), summary)
            else:
                self._summaries.delete(str(number))
        settle_guessed_projects(self.record)

    def _version(self) -> int:
        """A number that changes with anything, other than the transcripts, that the stored values depend on."""
        settings = self._config.settings
        prices = (settings.prices, self._config.prices.table)
        time_zone = (time.tzname, time.timezone, time.altzone)  # summaries are by local day
        basis = (__version__, _FORMAT, self.record.revision, settings.wake_prefixes, prices, time_zone)
        return crc32(msgspec.msgpack.encode(basis)) >> 1  # SQLite's user_version is a signed 32-bit number


def _stamps_on_disk(claude_dir: str) -> dict[str, _Stamps]:
    """Of every transcript that is not empty, by its path."""
    transcripts: dict[str, Stamp] = {}
    mod_calls: dict[str, Stamp] = {}
    for path in layout.all_transcript_files(claude_dir):
        stamp = stamp_of(path)
        if stamp is None or _size(stamp) == 0:
            continue
        if path.endswith(layout.CALLS_NAME):
            mod_calls[layout.transcript_of(path)] = stamp
        else:
            transcripts[path] = stamp
    return {path: _Stamps(stamp, mod_calls.get(path)) for path, stamp in transcripts.items()}


def _size(stamp: Stamp) -> int:
    _modified, size, _inode = stamp
    return size


def _may_have_only_grown(old: _Stamps, new: _Stamps) -> bool:
    return _may_have_grown(old.transcript, new.transcript) and _may_have_grown(old.mod_calls, new.mod_calls)


def _may_have_grown(old: Stamp | None, new: Stamp | None) -> bool:
    if old is None or new is None:
        return True
    _, old_size, old_inode = old
    _, new_size, new_inode = new
    return old == new or (old_inode == new_inode and old_size < new_size)
