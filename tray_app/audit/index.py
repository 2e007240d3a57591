"""Keeps each transcript's steps and summary between runs, so that a run reads only what is new.

It is only a cache. A run is one transaction, so one that is killed leaves the index as it was.
A damaged index is made again, and one that cannot be written is done without.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import TypeVar
from zlib import crc32

import msgspec
from msgspec import Struct

from tray_app import __version__
from tray_app.audit.analysis import summarise
from tray_app.audit.copies import Requests, find_copies
from tray_app.audit.database import Damaged, Table, begin
from tray_app.audit.period import ALL_TIME, Period
from tray_app.audit.steps import MAIN, Transcript, read_transcript
from tray_app.audit.summary import Summary
from tray_app.claude import layout
from tray_app.files.jsonfile import FileProblem
from tray_app.files.stamps import Stamp, stamp_of
from tray_app.storage.config import Config
from tray_app.storage.names import INDEX
from tray_app.storage.paths import Paths

T = TypeVar("T")
# Given the bytes to read, a context that gives a function to call with each number of bytes done.
Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]

_FORMAT = 10  # raise it when the parser or the analysis changes
_WAIT_SECONDS = 900  # for another run to end
_ATTEMPTS_ON_DISK = 2  # the second starts from an empty index


class _Stamps(Struct, frozen=True, array_like=True, gc=False):
    transcript: Stamp
    mod_calls: Stamp | None  # of the file beside it that holds its mods' requests


class IndexedFile(Struct, array_like=True, gc=False):
    """What every run needs to know of a transcript."""

    stamps: _Stamps
    session_id: str  # for a sub-agent's file, its parent's
    cwd: str | None
    branch: str | None
    by_subscription: bool | None
    is_agent: bool
    first_at: float | None  # of its requests, if it has any
    last_at: float | None
    unreadable_lines: int
    copies: frozenset[str]  # the ids of its requests that count in another file
    summary: Summary  # of the whole file


class Index:
    """Knows what is in every transcript. It locks its database for as long as that is open."""

    def __init__(self, database: sqlite3.Connection, config: Config) -> None:
        self.files: dict[str, IndexedFile] = {}  # by path
        self.unreadable_files: list[str] = []
        self._database = database
        self._config = config
        # The tables are apart because the larger values are seldom needed.
        self._stored_files = Table(database, "entries", IndexedFile)
        self._stored_requests = Table(database, "requests", Requests)
        self._stored_steps = Table(database, "transcripts", Transcript)
        self._tables = (self._stored_files, self._stored_requests, self._stored_steps)
        begin(database, self._tables, _version(config))

    def update(self, claude_dirs: Sequence[str], progress: Progress) -> None:
        """Reads what has changed, and forgets what has gone."""
        self.files = self._stored_files.get_all()
        on_disk = _stamps_on_disk(claude_dirs)
        gone = self.files.keys() - on_disk.keys()
        for path in gone:
            self._forget(path)

        changed = [path for path in on_disk if path not in self.files or self.files[path].stamps != on_disk[path]]
        new_bytes = {path: self._new_bytes(path, on_disk[path]) for path in changed}
        with progress(sum(new_bytes.values())) as advance:
            for path in changed:
                self._read(path, on_disk[path])
                advance(new_bytes[path])

        if gone or changed:
            self._settle_copies()

    def summaries(self, claude_dirs: Sequence[str], period: Period) -> Iterator[tuple[str, IndexedFile, Summary]]:
        """Each file in these folders that reaches into the period, with its path and a summary of that part of it."""
        path_starts = tuple(os.path.join(layout.projects_folder(folder), "") for folder in claude_dirs)
        for path, file in self.files.items():
            if file.first_at is None or file.last_at is None or not path.startswith(path_starts):
                continue
            if period.includes(file.first_at) and period.includes(file.last_at):
                yield path, file, file.summary
            elif period.since <= file.last_at and file.first_at < period.until:
                yield path, file, self._summarise(self.steps(path), file.copies, period)

    def _new_bytes(self, path: str, stamps: _Stamps) -> int:
        known_bytes = _size(self.files[path].stamps.transcript) if path in self.files else 0
        return max(0, _size(stamps.transcript) - known_bytes)

    def _read(self, path: str, stamps: _Stamps) -> None:
        old = self.files.get(path)
        can_go_on = old is not None and _may_have_only_grown(old.stamps.transcript, stamps.transcript)
        known = self._stored_steps.find(path) if can_go_on else None
        if old:
            self._forget(path)
        try:
            transcript = read_transcript(path, known, self._config.settings.wake_prefixes)
        except FileNotFoundError:
            return
        except OSError as error:
            self.unreadable_files.append(f"{path}: {error.strerror}")
            return

        is_agent = MAIN not in transcript.threads
        requests = Requests.of(transcript.requests(), is_agent=is_agent)
        copies = old.copies if old else frozenset()  # seldom wrong, and settled once all the files are read
        self.files[path] = IndexedFile(
            stamps=stamps,
            session_id=_session_id(path, transcript),
            cwd=transcript.cwd,
            branch=transcript.branch,
            by_subscription=transcript.by_subscription,
            is_agent=is_agent,
            first_at=min(requests.answered_at, default=None),
            last_at=max(requests.answered_at, default=None),
            unreadable_lines=transcript.unreadable_lines + (1 if transcript.torn else 0),
            copies=copies,
            summary=self._summarise(transcript, copies, ALL_TIME),
        )
        self._stored_files.put(path, self.files[path])
        self._stored_requests.put(path, requests)
        if old:  # it is in use, and will probably grow again
            self._stored_steps.put(path, transcript)

    def steps(self, path: str) -> Transcript:
        """Most transcripts are needed only once, so steps are stored the second time. That speeds up the first run."""
        transcript = self._stored_steps.find(path)
        if transcript is None:
            transcript = read_transcript(path, None, self._config.settings.wake_prefixes)
            self._stored_steps.put(path, transcript)
        return transcript

    def _settle_copies(self) -> None:
        """Decides in which file each request counts, and sums up again the files for which that has changed."""
        copies_by_path = find_copies(self.files, self._stored_requests.get)
        for path, file in self.files.items():
            copies = frozenset(copies_by_path.get(path, ()))
            if copies != file.copies:
                file.copies = copies
                file.summary = self._summarise(self.steps(path), copies, ALL_TIME)
                self._stored_files.put(path, file)

    def _summarise(self, transcript: Transcript, copies: frozenset[str], period: Period) -> Summary:
        return summarise(transcript, copies, self._config.prices, since=period.since, until=period.until)

    def _forget(self, path: str) -> None:
        del self.files[path]
        for table in self._tables:
            table.delete(path)


def with_index(paths: Paths, config: Config, progress: Progress, use: Callable[[Index], T]) -> tuple[T, str | None]:
    """What `use` makes of an up-to-date index, and a warning if the index could not be kept.

    Damage can come to light while `use` runs, so it may be called again.
    """
    claude_dirs = paths.all_claude_dirs(config.settings.claude_dirs)
    dirs_hash = crc32(os.fsencode(str(sorted(claude_dirs))))
    path = paths.cache(INDEX.format(f"{dirs_hash:08x}"))

    def attempt(location: str) -> T:
        with closing(sqlite3.connect(location, timeout=_WAIT_SECONDS)) as database:
            index = Index(database, config)
            index.update(claude_dirs, progress)
            result = use(index)
            database.commit()
            return result

    failure = None
    for _ in range(_ATTEMPTS_ON_DISK):
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            return attempt(path), None
        except (sqlite3.Error, Damaged, OSError) as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                raise FileProblem("Another report is still running. Try again when it has ended.") from None
            failure = error
            _delete_database(path)
    return attempt(":memory:"), f"cannot keep the index in {path} ({failure}), so every run reads everything."


def _delete_database(path: str) -> None:
    for file in (path, path + "-journal"):
        with suppress(OSError):
            os.unlink(file)


def _version(config: Config) -> int:
    """A number that changes with anything, other than the transcripts, that the stored values depend on."""
    settings = config.settings
    time_zone = (time.tzname, time.timezone, time.altzone)  # summaries are by local day
    basis = (__version__, _FORMAT, settings.wake_prefixes, settings.prices, config.prices.table, time_zone)
    return crc32(msgspec.msgpack.encode(basis)) >> 1  # SQLite's user_version is a signed 32-bit number


def _stamps_on_disk(claude_dirs: Sequence[str]) -> dict[str, _Stamps]:
    """Of every transcript that is not empty, by its path."""
    transcripts: dict[str, Stamp] = {}
    mod_calls: dict[str, Stamp] = {}
    for claude_dir in claude_dirs:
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


def _may_have_only_grown(old: Stamp, new: Stamp) -> bool:
    _, old_size, old_inode = old
    _, new_size, new_inode = new
    return old == new or (old_inode == new_inode and old_size < new_size)


def _session_id(path: str, transcript: Transcript) -> str:
    session_id = layout.parent_session_id(path) or transcript.parent_id or layout.transcript_session_id(path)
    return session_id.encode("utf-8", "replace").decode()  # a file's name may not be text
