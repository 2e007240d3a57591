"""Keeps every session up to date with the files in the Claude folders. It only reads."""

import math
import os
from collections.abc import Iterable, Mapping

from msgspec import MsgspecError

from tray_app.claude import layout
from tray_app.claude.housekeeping import modified_before
from tray_app.claude.model_calls import CallReader
from tray_app.core import events as e
from tray_app.core.session import Session
from tray_app.core.view import HISTORY_SECONDS
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of
from tray_app.sources.sessions import Sessions
from tray_app.sources.snapshots import Reader, Snapshots, reader_for
from tray_app.sources.tail import Tail

_MOST_CALL_BYTES = 4 * 2**20  # about 800 pings; without the earlier ones the clock errs early
_OLDEST_STATE_SECONDS = 8 * 86400  # a weekly limit's reading lasts longest; other tools can leave years of files
_READ_ERRORS = (OSError, ValueError, OverflowError, MsgspecError)


class Tracker:
    """Reads the files that have changed, and folds their events into `sessions`.

    A transcript is followed if it was active within `history_seconds`, or if another file shows that its session is
    open or kept warm. Any other is dormant: we note where it is, and read it if it changes.
    """

    def __init__(self, history_seconds: float = HISTORY_SECONDS, wake_prefixes: tuple[str, ...] = ()) -> None:
        self.unreadable: dict[str, str] = {}  # path to the reason
        self.requests_seen = 0  # one that is read in parts counts for each
        self.wake_prefixes = wake_prefixes
        # By session id: an instant after which no prompt may be missed, though it lie far from the transcript's end.
        self.prompts_matter_since: Mapping[str, float] = {}
        self._history_seconds = history_seconds
        self._sessions = Sessions()
        self._stamps: dict[str, Stamp] = {}  # of each file as it was last read
        self._snapshots = Snapshots()
        self._tails: dict[str, dict[str, Tail]] = {}  # session id, then path
        self._call_readers: dict[str, CallReader] = {}  # by path, beside the transcripts being followed
        self._dormant: dict[str, str] = {}  # session id to its transcript
        self._asked_for: set[str] = set()  # the sessions to follow however old they are

    @property
    def sessions(self) -> Mapping[str, Session]:
        """By id. One that goes on under another id is here only under that."""
        return self._sessions.current

    def take_changed(self) -> set[str]:
        """The ids of the sessions that have changed, come or gone since the last call."""
        return self._sessions.take_changed()

    def uses(self, state_file: str) -> bool:
        """Whether this state file belongs to one of the sessions."""
        return state_file in self._snapshots.paths or layout.state_session_id(state_file) in self.sessions

    def scan_everything(self, claude_dirs: Iterable[str], now: float) -> None:
        """Looks at every file, and notices those that have gone."""
        small_files = []
        transcripts: list[str] = []
        for folder in claude_dirs:
            small_files += _small_files(folder, now)
            transcripts += layout.transcripts(folder)
        calls = map(layout.calls_path, self._followed_transcripts())
        self.read_changed(dict.fromkeys([*small_files, *transcripts, *calls, *self._stamps]), now)
        self._drop_old_problems(now)

    def scan_followed(self, claude_dirs: Iterable[str], now: float) -> None:
        """Looks at the sessions' own files, and at new or unreadable small ones.

        It passes over the files of forgotten sessions, of which other tools can leave thousands.
        """
        small_files = [path for folder in claude_dirs for path in _small_files(folder, now)]
        unsettled = [path for path in small_files if path not in self._stamps or path in self.unreadable]
        transcripts = self._followed_transcripts()
        calls = map(layout.calls_path, transcripts)
        self.read_changed(dict.fromkeys([*unsettled, *self._snapshots.paths, *transcripts, *calls]), now)

    def read_changed(self, paths: Iterable[str], now: float) -> None:
        """Reads those of the files that have changed, come or gone."""
        for path in paths:
            stamp = stamp_of(path)
            if stamp == self._stamps.get(path):
                continue
            self.unreadable.pop(path, None)
            try:
                self._read(path, stamp, now)
            except OSError as error:
                self.unreadable[path] = error.strerror or str(error)
                stamp = READ_AGAIN
            except _READ_ERRORS as error:
                self.unreadable[path] = str(error)
            if stamp:
                self._stamps[path] = stamp
            else:
                self._stamps.pop(path, None)

    def learn(self, session_id: str, event: e.Event) -> None:
        """Applies a fact that came from no file."""
        self._sessions.apply(session_id, [event])

    def follow(self, transcript: str, now: float) -> None:
        """Follows this transcript however old it is."""
        session_id = layout.transcript_session_id(transcript)
        self._asked_for.add(session_id)
        self._read_again(transcript, now)
        session = self.sessions.get(session_id)
        if session and session.request is None and session.process and session.process.job_id:
            # It may have just been sent to the background, and then its history is still in another transcript.
            self.read_changed(layout.transcripts_in(os.path.dirname(transcript)), now)

    def follow_dormant(self, id_prefix: str, now: float) -> None:
        """Follows the dormant sessions whose ids start with this. An empty prefix matches none."""
        for session_id, transcript in list(self._dormant.items()):
            if id_prefix and session_id.startswith(id_prefix):
                self.follow(transcript, now)

    def check_processes(self) -> bool:
        """Notices clients that have died. Returns whether any still lives."""
        for session_id in self._snapshots.notice_deaths():
            self._apply_snapshots(session_id)
        return self._snapshots.has_live_process()

    def forget(self, session_id: str) -> None:
        """Drops a session that has been quiet for long, unless it is still open in a client."""
        if self._is_open(session_id):
            return
        for forgotten_id in self._sessions.forget(session_id):
            self._stop_following(forgotten_id)

    def _stop_following(self, session_id: str) -> None:
        for path in self._tails.pop(session_id, ()):
            self._dormant[session_id] = path
            self._call_readers.pop(layout.calls_path(path), None)
            self.unreadable.pop(path, None)
        self._snapshots.forget(session_id)
        self._asked_for.discard(session_id)

    def _is_open(self, session_id: str) -> bool:
        live = self._snapshots.paths_with_live_process(session_id)
        if self.sessions[session_id].exit is None:
            return bool(live)
        # After /clear the timer file still names a live process, which has gone on to another session.
        return any(layout.is_registry_file(path) for path in live)

    def _followed_transcripts(self) -> list[str]:
        return [path for tails in self._tails.values() for path in tails]

    def _drop_old_problems(self, now: float) -> None:
        """A broken state file may be another tool's, which stays for good. It is named only for a day."""
        for path in list(self.unreadable):
            if layout.state_prefix(path) and modified_before(path, now - HISTORY_SECONDS):
                del self.unreadable[path]

    def _read(self, path: str, stamp: Stamp | None, now: float) -> None:
        """Hands a file to the reader for its kind. With no stamp, the file has gone."""
        if path.endswith(layout.TRANSCRIPT_SUFFIX):
            if not layout.is_agent_file(path):
                self._read_transcript(path, stamp, now)
        elif path.endswith(layout.CALLS_NAME):
            self._read_calls(path, stamp)
        elif reader := reader_for(path):
            self._read_small_file(path, reader, stamp, now)

    def _read_again(self, path: str, now: float) -> None:
        self._stamps.pop(path, None)
        self.read_changed([path], now)

    def _read_transcript(self, path: str, stamp: Stamp | None, now: float) -> None:
        session_id = layout.transcript_session_id(path)
        if tail := self._tails.get(session_id, {}).get(path):
            events = tail.appended(now) if stamp else None
            if events is not None:
                self._apply_transcript(session_id, tail, events)
                return
            del self._tails[session_id][path]
            self._start_over(session_id, now)
        self._dormant.pop(session_id, None)
        if stamp:
            self._start_transcript(session_id, path, stamp, now)

    def _start_transcript(self, session_id: str, path: str, stamp: Stamp, now: float) -> None:
        modified_ns, size, _ = stamp
        if size == 0:  # it may be a pipe, and opening that would block
            return
        is_wanted = session_id in self._asked_for or self._snapshots.knows(session_id)
        active_since = None if is_wanted else now - self._history_seconds
        if active_since is not None and modified_ns / 1e9 < active_since:
            self._dormant[session_id] = path
            return
        tail = Tail(path, self.wake_prefixes)
        events = tail.start(now, active_since, back_to=self.prompts_matter_since.get(session_id, math.inf))
        if events is None:
            self._dormant[session_id] = path
            return
        self._tails.setdefault(session_id, {})[path] = tail
        self._apply_transcript(session_id, tail, events)
        calls = layout.calls_path(path)
        self._call_readers.pop(calls, None)
        self._read_again(calls, now)

    def _read_calls(self, path: str, stamp: Stamp | None) -> None:
        session_id = layout.transcript_session_id(layout.transcript_of(path))
        if stamp is None or session_id not in self._tails:
            return
        _, size, _ = stamp
        if size == 0:
            return
        reader = self._call_readers.setdefault(path, CallReader(max(0, size - _MOST_CALL_BYTES)))
        pings = [e.Pinged(call.request) for call in reader.read(path) if call.is_ping]
        self._sessions.apply(session_id, pings)
        self.requests_seen += len(pings)

    def _read_small_file(self, path: str, reader: Reader, stamp: Stamp | None, now: float) -> None:
        if stamp is None:
            self._release(path, now)
            return
        _, size, _ = stamp
        if size == 0:
            raise ValueError("it is empty")
        snapshot = reader(path, now)
        session_id = snapshot.session_id or layout.state_session_id(path)
        if self._snapshots.owner(path) != session_id:
            self._release(path, now)
        if not session_id:
            return
        self._snapshots.put(path, session_id, snapshot)
        self._apply_snapshots(session_id)
        if transcript := self._dormant.get(session_id):
            self._read_again(transcript, now)

    def _release(self, path: str, now: float) -> None:
        """Takes a small file from the session that it was about, because it has gone or is now about another."""
        session_id = self._snapshots.owner(path)
        if session_id is None:
            return
        if layout.is_registry_file(path):  # the client has exited, or gone on to another session
            self._snapshots.retire(path)
            self._apply_snapshots(session_id)
        else:
            self._snapshots.drop(path)
            self._start_over(session_id, now)

    def _start_over(self, session_id: str, now: float) -> None:
        """Facts cannot be taken back one by one, so a file that went or shrank means reading the rest again."""
        self._sessions.reset(session_id)
        self._apply_snapshots(session_id)
        for path in self._tails.pop(session_id, ()):
            self._read_again(path, now)

    def _apply_transcript(self, session_id: str, tail: Tail, events: list[e.Event]) -> None:
        self._sessions.apply(session_id, events)
        self.requests_seen += sum(isinstance(event, e.Request) for event in events)
        if tail.problem:
            self.unreadable[tail.path] = tail.problem

    def _apply_snapshots(self, session_id: str) -> None:
        self._sessions.apply(session_id, self._snapshots.events(session_id))


def _small_files(claude_dir: str, now: float) -> list[str]:
    return layout.registry_files(claude_dir) + layout.state_files_since(claude_dir, now - _OLDEST_STATE_SECONDS)
