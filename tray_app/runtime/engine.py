"""Holds the sessions, settings and stores, and gives the view for any instant."""

import math
import os
import time
from collections.abc import Collection, Mapping
from datetime import date
from functools import lru_cache

from msgspec.structs import replace

from tray_app.claude.layout import (
    MOD_PREFIX,
    STATUS_LINE_PREFIX,
    TIMER_PREFIX,
    projects,
    registry_files,
    registry_path,
    state_path,
)
from tray_app.core.events import Event
from tray_app.core.rows import build_row
from tray_app.core.session import Session
from tray_app.core.stops import StopReason
from tray_app.core.view import HISTORY_SECONDS, Row, View, ViewInputs, build_view
from tray_app.host.git_roots import find_project
from tray_app.sources.tracker import Tracker
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_MOST_FILE_PROBLEMS = 3


class Engine:
    def __init__(
        self, paths: Paths, config: Config, user_state: UserState | None, history_seconds: float = HISTORY_SECONDS
    ) -> None:
        self.paths, self.config, self.user_state = paths, config, user_state
        self.claude_dirs = paths.all_claude_dirs(config.settings.claude_dirs)
        self.tracker = Tracker(history_seconds)
        self._find_project = lru_cache(4096)(find_project)
        self._rows: dict[str, Row] = {}
        self._view: View | None = None
        self._basis: object = None
        self._awake_at = 0.0

    @classmethod
    def load(cls, paths: Paths, now: float, *, hidden_too: bool = True) -> "Engine":
        """An engine that has read everything once."""
        config = Config(paths.config)
        history_seconds = HISTORY_SECONDS if hidden_too else 2 * 3600 + config.settings.cold_ttl
        engine = cls(paths, config, UserState(paths), history_seconds)
        engine.scan(now)
        return engine

    @classmethod
    def for_session(
        cls,
        paths: Paths,
        session_id: str,
        transcript: str,
        pid: int | None,
        now: float,
        user_state: UserState | None = None,
        config: Config | None = None,
    ) -> "Engine":
        """An engine that has read one session's files, however many others there are."""
        engine, folder = cls(paths, config or Config(paths.config), user_state, math.inf), paths.claude_dirs[0]
        files = [state_path(folder, prefix, session_id) for prefix in (TIMER_PREFIX, STATUS_LINE_PREFIX, MOD_PREFIX)]
        files += registry_files(folder) if pid is None else [registry_path(folder, pid)]
        engine.tracker.read_changed([*files, transcript], now)
        return engine

    @property
    def has_sessions(self) -> bool:
        return bool(self.tracker.sessions)

    @property
    def has_transcripts(self) -> bool:
        """Whether any transcript is recent enough to be followed."""
        return self.tracker.has_transcripts

    @property
    def unreadable_files(self) -> Mapping[str, str]:
        """The path of each file that could not be read, and why."""
        return self.tracker.unreadable

    @property
    def large_writes(self) -> int:
        """How many of the requests seen read little of their context from the cache, as a rewrite does."""
        return self.tracker.large_writes

    def session(self, session_id: str) -> Session | None:
        return self.tracker.sessions.get(session_id)

    def check_processes(self) -> bool:
        """Notices clients that have died. Returns whether any still lives."""
        return self.tracker.check_processes()

    def follow_dormant(self, prefix: str, now: float) -> None:
        """Follows the sessions whose ids start with `prefix`, however old they are."""
        self.tracker.follow_dormant(prefix, now)

    def learn(self, session_id: str, event: Event) -> None:
        """Applies a fact that came from no file."""
        self.tracker.learn(session_id, event)

    def row(self, session_id: str, now: float) -> Row | None:
        return next((row for row in self.view(now).rows if row.session_id == session_id), None)

    def scan(self, now: float, *, every_transcript: bool = True) -> None:
        self._reload_own_files(now)
        self.tracker.scan(self.claude_dirs, now, every_transcript=every_transcript)

    def read_changed(self, changed_files: Collection[str], now: float) -> None:
        self._reload_own_files(now)
        # The watcher also reports history.jsonl, which holds prompts, and sub-agents' files.
        roots = [os.path.join(folder, "projects") for folder in self.claude_dirs]
        ours = (p for p in changed_files if not p.endswith(".jsonl") or os.path.dirname(os.path.dirname(p)) in roots)
        self.tracker.read_changed(ours, now)

    def view(self, now: float, notes: Collection[str] = ()) -> View:
        """The same object for as long as nothing but the time left has changed."""
        settings, tracker = self.config.settings, self.tracker
        stored = self.stored(now)
        if (basis := (settings, stored, date.fromtimestamp(now), time.tzname)) != self._basis:
            self._basis, self._view = basis, None
            tracker.changed.update(tracker.sessions)
        problems = (*notes, *self._problems())
        view = self._view
        if view and now < view.changes_at and not tracker.changed and problems == view.problems:
            return view
        for session_id in tracker.changed.union(key for key, row in self._rows.items() if row.changes_at <= now):
            if session := tracker.sessions.get(session_id):
                self._rows[session_id] = build_row(
                    session, self._find_project, stored, settings, self.config.prices, now
                )
            else:
                self._rows.pop(session_id, None)
        tracker.changed.clear()
        self._view = build_view(self._rows.values(), stored, settings, problems, now)
        return self._view

    def stored(self, now: float) -> ViewInputs:
        stored = self.user_state.value(now) if self.user_state else ViewInputs()
        obstacle = stored.obstacle if self.config.is_applied else StopReason.CONFIG
        return replace(stored, obstacle=obstacle, awake_at=self._awake_at)

    def prune(self, now: float) -> None:
        """Forgets what has been quiet for a day, and looks up projects afresh, since repositories come and go."""
        self.view(now)
        for session_id, row in self._rows.items():
            if not row.listed and row.active_at < now - HISTORY_SECONDS:
                self.tracker.forget(session_id)
        self.tracker.remove_orphans(self.claude_dirs, now - HISTORY_SECONDS)
        self._find_project.cache_clear()

    def start_over(self, now: float) -> None:
        self.tracker, self._rows, self._view, self._awake_at = Tracker(), {}, None, now
        self.scan(now)

    def watched_folders(self) -> dict[str, bool]:
        """Each with whether its subfolders count."""
        folders = {os.path.dirname(os.path.realpath(self.config.path)): False, self.paths.state(): False}
        for root in self.claude_dirs:
            folders[root] = False
            folders.update({os.path.join(root, name): name == "projects" for name in ("projects", "sessions", "state")})
            folders.update({project.path: False for project in projects(root) if project.is_symlink()})
        return folders

    def _reload_own_files(self, now: float) -> None:
        if self.user_state:
            self.user_state.reload()
        self.config.reload()
        # A link can be pointed elsewhere, too.
        if (folders := self.paths.all_claude_dirs(self.config.settings.claude_dirs)) != self.claude_dirs:
            self.claude_dirs = folders
            self.start_over(now)

    def _problems(self) -> list[str]:
        problems = [*self.config.problems, *(self.user_state.problems if self.user_state else ())]
        if unreadable := self.tracker.unreadable:
            shown = list(unreadable.items())[:_MOST_FILE_PROBLEMS]
            problems += [f"Cannot read {os.path.basename(path)}: {why}" for path, why in shown]
            if len(unreadable) > len(shown):
                problems.append(f"Cannot read {len(unreadable) - len(shown)} more")
        return problems
