"""Keeps each transcript's steps and summary in SQLite, so that a run reads only what is new.

It is only a cache. A file's row holds its offset together with all that was read up to it, so
whatever is committed is whole. A damaged index is made again, and one that cannot be written is done without.
"""

import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import Any, TypeVar
from zlib import crc32

import msgspec
from msgspec import Struct

from tray_app import __version__
from tray_app.audit.analysis import summarise
from tray_app.audit.copies import Requests, find_copies
from tray_app.audit.steps import MAIN, Transcript, is_agent_file, parent_by_folder, read_transcript
from tray_app.audit.summary import Summary
from tray_app.claude.model_calls import CALLS_NAME, transcript_of
from tray_app.files.jsonfile import FileProblem
from tray_app.files.stamps import Stamp, stamp_of
from tray_app.storage.config import Config
from tray_app.storage.names import INDEX
from tray_app.storage.paths import Paths

T = TypeVar("T")
# Given the bytes to read, a context that gives a function to call with each number of bytes done.
Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]

_FORMAT = 4  # raise it when the parser or the analysis changes
_LARGE_BYTES = 50 * 2**20
_COMMIT_BYTES = 200 * 2**20
_WAIT_SECONDS = 900


class Entry(Struct, array_like=True, gc=False):
    stamp: Stamp
    calls_stamp: Stamp | None  # of the file beside it that holds its mods' requests
    session_id: str
    cwd: str | None
    is_agent: bool
    first_at: float
    last_at: float
    unreadable_lines: int
    copies: frozenset[str]
    summary: Summary


class _Damaged(Exception):
    pass


class Index:
    def __init__(self, database: sqlite3.Connection, config: Config) -> None:
        self.entries: dict[str, Entry] = {}
        self.unreadable_files: list[str] = []
        self._db, self._config = database, config
        settings = config.settings
        basis = (__version__, _FORMAT, settings.wake_prefixes, settings.prices, config.prices.table, _time_zone())
        for pragma in ("page_size=8192", "cache_size=-2000", "synchronous=OFF"):
            database.execute(f"PRAGMA {pragma}")
        database.execute("BEGIN EXCLUSIVE")
        # Kept until closed: a second run waits, and then finds the work done.
        # Set any earlier, two runs would each keep a read lock while they waited for the other.
        database.execute("PRAGMA locking_mode=EXCLUSIVE")
        if database.execute("PRAGMA user_version").fetchone()[0] != (version := crc32(_pack(basis)) >> 1):
            for table in ("entries", "requests", "transcripts", "flags"):
                database.execute(f"DROP TABLE IF EXISTS {table}")
                database.execute(f"CREATE TABLE {table} (path BLOB PRIMARY KEY, content BLOB NOT NULL)")
            database.execute(f"PRAGMA user_version={version}")

    def update(self, claude_dirs: Sequence[str], progress: Progress) -> None:
        rows = self._db.execute("SELECT path, content FROM entries")
        self.entries = {os.fsdecode(path): _unpack(content, Entry) for path, content in rows}
        stamps = dict(_all_files(claude_dirs))
        calls_stamps = {transcript_of(path): stamps.pop(path) for path in list(stamps) if path.endswith(CALLS_NAME)}
        gone = self.entries.keys() - stamps.keys()
        known = {path: (entry.stamp, entry.calls_stamp) for path, entry in self.entries.items()}
        changed = [path for path, stamp in stamps.items() if known.get(path) != (stamp, calls_stamps.get(path))]
        if gone or changed:
            self._put("flags", "copies unsettled", True)
        for path in gone:
            self._forget(path)
        sizes = [max(0, stamps[p][1] - (self.entries[p].stamp[1] if p in self.entries else 0)) for p in changed]
        uncommitted = 0
        with progress(sum(sizes)) as advance:
            for path, size in zip(changed, sizes, strict=True):
                self._read(path, stamps[path], calls_stamps.get(path))
                advance(size)
                if (uncommitted := uncommitted + size) > _COMMIT_BYTES:
                    self._db.commit()
                    uncommitted = 0
        if self._db.execute("SELECT count(*) FROM flags").fetchone()[0]:
            self._settle_copies()
        self._db.commit()

    def inside(self, claude_dirs: Sequence[str]) -> dict[str, Entry]:
        starts = tuple(os.path.join(folder, "projects", "") for folder in claude_dirs)
        return {path: entry for path, entry in self.entries.items() if path.startswith(starts)}

    def summaries(self, claude_dirs: Sequence[str], since: float, until: float) -> Iterator[tuple[Entry, Summary]]:
        for path, entry in self.inside(claude_dirs).items():
            if since <= entry.first_at and entry.last_at < until:
                yield entry, entry.summary
            elif since <= entry.last_at and entry.first_at < until:
                yield entry, summarise(self._steps(path), entry.copies, self._config.prices, since, until)

    def _read(self, path: str, stamp: Stamp, calls_stamp: Stamp | None) -> None:
        old = self.entries.get(path)
        has_grown = old and old.stamp[2] == stamp[2] and (old.stamp[1] < stamp[1] or old.stamp == stamp)
        known = self._stored_steps(path) if has_grown else None
        if old:
            self._forget(path)
        try:
            transcript = read_transcript(path, known, self._config.settings.wake_prefixes)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.unreadable_files.append(f"{path}: {error.strerror}")
            return
        requests = [step.request for thread in transcript.threads.values() for step in thread.steps.values()]
        requests += [call.request for call in transcript.mod_calls]
        times, copies = [request.answered_at for request in requests], old.copies if old else frozenset[str]()
        self.entries[path] = entry = Entry(
            stamp=stamp,
            calls_stamp=calls_stamp,
            session_id=_session_id(path, transcript).encode("utf-8", "replace").decode(),
            cwd=transcript.cwd,
            is_agent=MAIN not in transcript.threads,
            first_at=min(times, default=0),
            last_at=max(times, default=0),
            unreadable_lines=transcript.unreadable_lines + transcript.torn,
            copies=copies,
            summary=summarise(transcript, copies, self._config.prices, 0, math.inf),
        )
        ids, outputs = [request.id for request in requests], [request.output_tokens for request in requests]
        send_recorded = [request.send_recorded for request in requests]
        self._put("requests", path, Requests(ids, outputs, times, send_recorded, entry.is_agent))
        self._put("entries", path, entry)
        # Most transcripts are never looked at again, so their steps are stored only once they are needed.
        if old or stamp[1] > _LARGE_BYTES or entry.last_at > time.time() - 86400:
            self._put("transcripts", path, transcript)

    def _stored_steps(self, path: str) -> Transcript | None:
        row = self._db.execute("SELECT content FROM transcripts WHERE path = ?", (os.fsencode(path),)).fetchone()
        return _unpack(row[0], Transcript) if row else None

    def _steps(self, path: str) -> Transcript:
        if (transcript := self._stored_steps(path)) is None:
            transcript = read_transcript(path, None, self._config.settings.wake_prefixes)
            self._put("transcripts", path, transcript)
        return transcript

    def _settle_copies(self) -> None:
        def requests_of(path: str) -> Requests:
            row = self._db.execute("SELECT content FROM requests WHERE path = ?", (os.fsencode(path),)).fetchone()
            return _unpack(row and row[0], Requests)

        copies = find_copies(self.entries, requests_of)
        for path, entry in self.entries.items():
            if entry.copies != (found := frozenset(copies.get(path, ()))):
                entry.copies = found
                entry.summary = summarise(self._steps(path), found, self._config.prices, 0, math.inf)
                self._put("entries", path, entry)
        self._db.execute("DELETE FROM flags")

    def _forget(self, path: str) -> None:
        self.entries.pop(path, None)
        for table in ("entries", "requests", "transcripts"):
            self._db.execute(f"DELETE FROM {table} WHERE path = ?", (os.fsencode(path),))

    def _put(self, table: str, path: str, value: object) -> None:
        self._db.execute(f"REPLACE INTO {table} VALUES (?, ?)", (os.fsencode(path), _pack(value)))


def with_index(paths: Paths, config: Config, progress: Progress, use: Callable[[Index], T]) -> tuple[T, str | None]:
    """What `use` makes of an up-to-date index, and a warning if it could not be kept."""
    folders = paths.all_claude_dirs(config.settings.claude_dirs)
    path = paths.cache(INDEX.format(f"{crc32(os.fsencode(str(sorted(folders)))):08x}"))

    def attempt(location: str) -> T:
        with closing(sqlite3.connect(location, timeout=_WAIT_SECONDS)) as database:
            index = Index(database, config)
            index.update(folders, progress)
            result = use(index)
            database.commit()
            return result

    failure: Exception | None = None
    for _ in range(2):
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            return attempt(path), None
        except (sqlite3.Error, _Damaged, OSError) as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                raise FileProblem("Another report is still running. Try again when it has ended.") from None
            failure = error
            for leftover in (path, path + "-journal"):
                with suppress(OSError):
                    os.unlink(leftover)
    return attempt(":memory:"), f"cannot keep the index in {path} ({failure}), so every run reads everything."


def _pack(value: Any) -> bytes:
    data = msgspec.msgpack.encode(value)
    return data + crc32(data).to_bytes(4)


def _unpack(content: object, kind: type[T]) -> T:
    """SQLite notices damage to its own structure, but not to what it stores."""
    if not isinstance(content, bytes) or crc32(content[:-4]).to_bytes(4) != content[-4:]:
        raise _Damaged("a row is damaged")
    try:
        return msgspec.msgpack.decode(content[:-4], type=kind)
    except msgspec.DecodeError:
        raise _Damaged("a row has another form") from None


def _time_zone() -> object:
    return time.tzname, time.timezone, time.altzone


def _all_files(claude_dirs: Sequence[str]) -> Iterator[tuple[str, Stamp]]:
    for claude_dir in claude_dirs:
        projects = os.path.join(claude_dir, "projects")
        for project in os.listdir(projects) if os.path.isdir(projects) else ():
            for folder, _, names in os.walk(os.path.join(projects, project)):
                paths = (folder + os.sep + name for name in names if name.endswith((".jsonl", CALLS_NAME)))
                yield from ((path, stamp) for path in paths if (stamp := stamp_of(path)) and stamp[1])


def _session_id(path: str, transcript: Transcript) -> str:
    parent_id = parent_by_folder(path) or (is_agent_file(path) and transcript.parent_id)
    return parent_id or os.path.basename(path).removesuffix(".jsonl")
