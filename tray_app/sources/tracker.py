"""Keeps every session up to date with the files in the Claude folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import reduce

from msgspec import MsgspecError, Struct
from msgspec.structs import replace

from tray_app.claude.layout import (
    MOD_PREFIX,
    STATUS_LINE_PREFIX,
    STATUS_TEXT_PREFIX,
    TIMER_PREFIX,
    registry_files,
    state_files,
    transcripts,
)
from tray_app.claude.mod_status import read_mod_status
from tray_app.claude.model_calls import CALLS_NAME, CallReader, calls_path, transcript_of
from tray_app.claude.registry import read_registry
from tray_app.claude.snapshot import Snapshot
from tray_app.claude.status_line import read_status_line
from tray_app.claude.timer_reader import read_timer
from tray_app.core import events as e
from tray_app.core.cache_status import is_hit
from tray_app.core.session import Session, apply
from tray_app.core.view import HISTORY_SECONDS
from tray_app.files.atomic import try_to_remove
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of
from tray_app.host.processes import ProcessId, is_alive
from tray_app.sources.tail import Tail

_STATE_READERS = {TIMER_PREFIX: read_timer, STATUS_LINE_PREFIX: read_status_line, MOD_PREFIX: read_mod_status}
_MOST_CALL_BYTES = 4 * 2**20  # about 800 pings; without the earlier ones the clock errs early
_READ_ERRORS = (OSError, ValueError, OverflowError, MsgspecError)


class _SmallFile(Struct):
    """A small file's last good content."""

    snapshot: Snapshot
    is_registry: bool
    alive: bool | None = None


class Tracker:
    def __init__(self, history_seconds: float = HISTORY_SECONDS) -> None:
        self.sessions: dict[str, Session] = {}
        self.changed: set[str] = set()  # session ids; whoever reads it clears it
        self.unreadable: dict[str, str] = {}
        self.large_writes = 0  # requests seen that read little of their context from the cache, as a rewrite does
        self._history_seconds = history_seconds
        self._stamps: dict[str, Stamp] = {}
        self._tails: dict[str, dict[str, Tail]] = {}  # session id, then path
        self._call_readers: dict[str, CallReader] = {}  # by path, beside the transcripts being followed
        self._dormant: dict[str, str] = {}  # session id to its transcript, which was too old to follow
        self._small: dict[str, dict[str, _SmallFile]] = {}  # session id, then path
        self._owners: dict[str, str] = {}  # small file to session id

    @property
    def has_transcripts(self) -> bool:
        """Of the last day."""
        return bool(self._tails)

    def scan(self, claude_dirs: Iterable[str], now: float, *, every_transcript: bool) -> None:
        """Looks at the small files, and at every transcript or only those being followed."""
        paths = [path for folder in claude_dirs for path in (*registry_files(folder), *state_files(folder))]
        if every_transcript:
            paths += [entry.path for folder in claude_dirs for entry in transcripts(folder)]
            known: Iterable[str] = self._stamps
        else:
            known = (*self._owners, *(path for tails in self._tails.values() for path in tails))
        paths += [calls_path(path) for tails in self._tails.values() for path in tails]
        self.read_changed(dict.fromkeys((*paths, *known)), now)

    def read_changed(self, paths: Iterable[str], now: float) -> None:
        """Reads those of the paths that are ours and have changed."""
        for path in paths:
            stamp = stamp_of(path)
            if stamp == self._stamps.get(path):
                continue
            folder, name = os.path.split(path)
            try:
                if name.endswith(".jsonl"):
                    if name.startswith("agent-"):
                        continue
                    self._read_transcript(path, name.removesuffix(".jsonl"), stamp, now)
                elif name == CALLS_NAME:
                    self._read_calls(path, stamp)
                elif reader := _reader_for(folder, name):
                    if stamp and not stamp[1]:
                        raise ValueError("it is empty")
                    self._read_small_file(path, name, reader(path, now) if stamp else None, now)
                else:
                    continue
            except _READ_ERRORS as error:
                self.unreadable[path] = (isinstance(error, OSError) and error.strerror) or str(error)
                if isinstance(error, OSError):
                    stamp = READ_AGAIN
            if stamp:
                self._stamps[path] = stamp
            else:
                self._stamps.pop(path, None)

    def learn(self, session_id: str, event: e.Event) -> None:
        """Applies a fact that came from no file."""
        self._apply(session_id, [event])

    def follow_dormant(self, id_prefix: str, now: float) -> None:
        """Follows these sessions however old they are."""
        for session_id in [one for one in self._dormant if id_prefix and one.startswith(id_prefix)]:
            self._small.setdefault(session_id, {})
            self._read_again(self._dormant[session_id], now)

    def check_processes(self) -> bool:
        """True while there is a live process to check."""
        verdicts: dict[ProcessId, bool | None] = {}
        for session_id, files in self._small.items():
            for file in files.values():
                if file.alive and (process := file.snapshot.process):
                    if process not in verdicts:
                        verdicts[process] = is_alive(process)
                    if not verdicts[process]:
                        file.alive = False
                        self._apply(session_id)
        return any(verdicts.values())

    def forget(self, session_id: str) -> None:
        """Drops a session that has been quiet for long, unless its process is known to live."""
        files = self._small.get(session_id, {})
        exited = self.sessions[session_id].exit is not None  # after /clear, a timer's process lives on
        if any(file.alive and (file.is_registry or not exited) for file in files.values()):
            return
        for path in files:
            if self._owners.get(path) == session_id:
                del self._owners[path]
        for path in self._tails.pop(session_id, ()):
            self._dormant[session_id] = path
            self._call_readers.pop(calls_path(path), None)
            self.unreadable.pop(path, None)
        self._small.pop(session_id, None)
        del self.sessions[session_id]
        self.changed.add(session_id)

    def remove_orphans(self, claude_dirs: Iterable[str], before: float) -> None:
        """Deletes the old state files that belong to no session, or to one that has been forgotten."""
        for path in (path for folder in claude_dirs for path in state_files(folder)):
            is_ours = os.path.basename(path).startswith((*_STATE_READERS, STATUS_TEXT_PREFIX))
            stamp = stamp_of(path) if is_ours and path not in self._owners else None
            if stamp and stamp[0] < before * 1e9:
                try_to_remove(path)

    def _read_transcript(self, path: str, session_id: str, stamp: Stamp | None, now: float) -> None:
        self.unreadable.pop(path, None)
        if tail := self._tails.get(session_id, {}).get(path):
            if stamp and (events := tail.appended(now)) is not None:
                return self._apply(session_id, events, tail)
            del self._tails[session_id][path]
            self._start_over(session_id, now)
        self._dormant.pop(session_id, None)
        if stamp and stamp[1]:  # opening a pipe, which has no size, would block
            # Other files can show that an old transcript's session is open, or is being kept warm.
            since = 0 if session_id in self._small else now - self._history_seconds
            tail = Tail(path)
            if stamp[0] / 1e9 >= since and (events := tail.start(now, since)) is not None:
                self._tails.setdefault(session_id, {})[path] = tail
                self._apply(session_id, events, tail)
                self._call_readers.pop(calls_path(path), None)
                return self._read_again(calls_path(path), now)
            self._dormant[session_id] = path
        return None

    def _read_calls(self, path: str, stamp: Stamp | None) -> None:
        self.unreadable.pop(path, None)
        session_id = os.path.basename(transcript_of(path)).removesuffix(".jsonl")
        if stamp and stamp[1] and session_id in self._tails:
            reader = self._call_readers.setdefault(path, CallReader(max(0, stamp[1] - _MOST_CALL_BYTES)))
            self._apply(session_id, [e.Pinged(call.request) for call in reader.read(path) if call.on_main_thread])

    def _read_small_file(self, path: str, name: str, snapshot: Snapshot | None, now: float) -> None:
        self.unreadable.pop(path, None)
        prefix = next((prefix for prefix in _STATE_READERS if name.startswith(prefix)), None)
        session_id = snapshot and (snapshot.session_id or name.removeprefix(prefix or "").removesuffix(".json"))
        if (before := self._owners.pop(path, None)) and before != session_id:
            if prefix:
                del self._small[before][path]
                self._start_over(before, now)
            else:
                # The client exited, or went on to another session.
                self._small[before][path].alive = False
                self._apply(before)
        if snapshot and session_id:
            self._owners[path] = session_id
            alive = is_alive(snapshot.process) if snapshot.process else None
            self._small.setdefault(session_id, {})[path] = _SmallFile(snapshot, prefix is None, alive)
            self._apply(session_id)
            if dormant := self._dormant.get(session_id):
                self._read_again(dormant, now)

    def _start_over(self, session_id: str, now: float) -> None:
        """Facts cannot be taken back one by one, so a file that went or shrank means reading the rest again."""
        self.sessions.pop(session_id, None)
        self._apply(session_id)
        for path in self._tails.pop(session_id, ()):
            self._read_again(path, now)

    def _read_again(self, path: str, now: float) -> None:
        self._stamps.pop(path, None)
        self.read_changed([path], now)

    def _apply(self, session_id: str, events: Iterable[e.Event] | None = None, tail: Tail | None = None) -> None:
        """Applies the events, or with none what the session's small files say."""
        if events is None:
            events = _events_of(self._small.get(session_id, {}).values())
        before = self.sessions.get(session_id)
        self.sessions[session_id] = after = reduce(apply, events, before or Session(session_id))
        if after != before:
            self.changed.add(session_id)
        if tail:
            requests = (event for event in events if isinstance(event, e.Request))
            self.large_writes += sum(not is_hit(one.read_tokens, one.context_tokens) for one in requests)
        if tail and tail.problem:
            self.unreadable[tail.path] = tail.problem


def _events_of(files: Iterable[_SmallFile]) -> Iterator[e.Event]:
    # A crash leaves a dead registry entry beside the live one; the last applied wins.
    for file in sorted(files, key=lambda file: file.alive is not False):
        for event in file.snapshot.events:
            yield replace(event, alive=file.alive) if isinstance(event, e.Timer | e.Process) else event


def _reader_for(folder: str, name: str) -> Callable[[str, float], Snapshot] | None:
    if not name.endswith(".json"):
        return None
    if os.path.basename(folder) == "sessions":
        return read_registry
    return next((reader for prefix, reader in _STATE_READERS.items() if name.startswith(prefix)), None)
