"""Holds the sessions, settings and mutes, and gives the view for any instant."""

import os
from collections.abc import Collection
from functools import lru_cache

from tray_app.core.projects import Mutes
from tray_app.core.view import HISTORY_SECONDS, Row, View, build_row, build_view
from tray_app.sources.tracker import Tracker
from tray_app.system.config import Config
from tray_app.system.mutes import MuteStore
from tray_app.system.places import Places
from tray_app.system.roots import find_project

_MOST_FILE_PROBLEMS = 3


class Engine:
    def __init__(
        self, places: Places, config: Config, mutes: MuteStore | None, history_seconds: float = HISTORY_SECONDS
    ) -> None:
        self.places, self.config, self.mutes = places, config, mutes
        self.claude_dirs = places.all_claude_dirs(config.settings.claude_dirs)
        self.tracker = Tracker(history_seconds)
        self._find_project = lru_cache(4096)(find_project)
        self._rows: dict[str, Row] = {}
        self._view: View | None = None
        self._basis: object = None

    @classmethod
    def load(cls, places: Places, now: float, *, hidden_too: bool = True) -> "Engine":
        """An engine that has read everything once."""
        config = Config(places.config)
        history_seconds = HISTORY_SECONDS if hidden_too else 2 * 3600 + config.settings.cold_ttl
        engine = cls(places, config, MuteStore(places), history_seconds)
        engine.scan(now)
        return engine

    def scan(self, now: float, *, every_transcript: bool = True) -> None:
        self._reload_own_files(now)
        self.tracker.scan(self.claude_dirs, now, every_transcript=every_transcript)

    def notice(self, paths: Collection[str], now: float) -> None:
        self._reload_own_files(now)
        self.tracker.notice(paths, now)

    def view(self, now: float, notes: Collection[str] = ()) -> View:
        """The same object for as long as nothing but the time left has changed."""
        settings, tracker = self.config.settings, self.tracker
        mutes = self.mutes.value if self.mutes else Mutes()
        if (settings, mutes) != self._basis:
            self._basis, self._view = (settings, mutes), None
            tracker.changed.update(tracker.sessions)
        problems = (*notes, *self._problems())
        view = self._view
        if view and now < view.changes_at and not tracker.changed and problems == view.problems:
            return view
        for session_id in tracker.changed.union(key for key, row in self._rows.items() if row.changes_at <= now):
            if session := tracker.sessions.get(session_id):
                self._rows[session_id] = build_row(
                    session, self._find_project, mutes, settings, self.config.prices, now
                )
            else:
                self._rows.pop(session_id, None)
        tracker.changed.clear()
        self._view = build_view(self._rows.values(), mutes, settings, problems, now)
        return self._view

    def prune(self, now: float) -> None:
        """Forgets what has been quiet for a day, and looks up projects afresh, since repositories come and go."""
        self.view(now)
        for session_id, row in self._rows.items():
            if not row.listed and row.active_at < now - HISTORY_SECONDS:
                self.tracker.forget(session_id)
        self._find_project.cache_clear()

    def start_over(self, now: float) -> None:
        self.tracker, self._rows, self._view = Tracker(), {}, None
        self.scan(now)

    def watched_folders(self) -> dict[str, bool]:
        """Each with whether its subfolders count."""
        folders = {os.path.dirname(os.path.realpath(self.config.path)): False, self.places.state(): False}
        for root in self.claude_dirs:
            folders[root] = False
            folders.update({os.path.join(root, name): name == "projects" for name in ("projects", "sessions", "state")})
        return folders

    def _reload_own_files(self, now: float) -> None:
        if self.mutes:
            self.mutes.reload()
        if self.config.reload():
            folders = self.places.all_claude_dirs(self.config.settings.claude_dirs)
            if folders != self.claude_dirs:
                self.claude_dirs = folders
                self.start_over(now)

    def _problems(self) -> list[str]:
        problems = [*self.config.problems, *([self.mutes.problem] if self.mutes and self.mutes.problem else ())]
        if unreadable := self.tracker.unreadable:
            shown = list(unreadable.items())[:_MOST_FILE_PROBLEMS]
            problems += [f"Cannot read {os.path.basename(path)}: {why}" for path, why in shown]
            if len(unreadable) > len(shown):
                problems.append(f"Cannot read {len(unreadable) - len(shown)} more")
        return problems
