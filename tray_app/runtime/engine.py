"""Holds the sessions, settings and stores, and gives the view for any instant."""

import os
from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude import layout
from tray_app.claude.client_settings import SettingsReader
from tray_app.claude.housekeeping import remove_old_state_files
from tray_app.core.events import Event
from tray_app.core.rows import build_row
from tray_app.core.session import Session, apply
from tray_app.core.settings import Settings
from tray_app.core.stops import StopReason
from tray_app.core.ttl import ONE_HOUR
from tray_app.core.view import HISTORY_SECONDS, Row, View, ViewInputs, build_view
from tray_app.host.git_roots import find_project
from tray_app.host.wsl import Distributions
from tray_app.sources.tracker import Tracker
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_MOST_FILE_PROBLEMS = 3
_REMEMBERED_PROJECTS = 4096
# How long after its transcript's last line a cache can be warm: a hidden request can renew it for a second hour.
_LONGEST_WARM_SECONDS = 2 * ONE_HOUR


class _RowBasis(Struct, frozen=True):
    """What every row depends on, besides its session and the time."""

    settings: Settings
    stored: ViewInputs
    day: date  # prices and the budget go by the day


class Engine:
    """Joins what the Claude folders say with the config and the user's state. Displays and commands ask it for views.

    It reads only when told to, by `scan`, `read_changed` or `read_session`.
    """

    def __init__(
        self, paths: Paths, config: Config, user_state: UserState | None, history_seconds: float = HISTORY_SECONDS
    ) -> None:
        self.paths = paths
        self.config = config
        self.user_state = user_state
        self._wsl = Distributions()
        self._history_seconds = history_seconds
        self._tracker = Tracker(history_seconds, config.settings.wake_prefixes)
        self._find_project = lru_cache(_REMEMBERED_PROJECTS)(find_project)
        self._rows: dict[str, Row] = {}
        self._row_basis: _RowBasis | None = None
        self._view: View | None = None
        self._awake_at: float | None = None
        self._has_mod = False
        self._client_settings = SettingsReader()

    @classmethod
    def load(cls, paths: Paths, now: float, *, hidden_too: bool = True) -> Engine:
        """An engine that has read everything once. It is quicker without the sessions that are too old to be listed."""
        config = Config(paths.config)
        history_seconds = HISTORY_SECONDS if hidden_too else _LONGEST_WARM_SECONDS + config.settings.cold_ttl
        engine = cls(paths, config, UserState(paths), history_seconds)
        engine.scan(now)
        return engine

    # What it knows

    @cached_property
    def claude_dirs(self) -> tuple[str, ...]:
        """The folders that it reads. They are found late, so that a hook, which reads one session, never asks WSL."""
        return self._folders_to_read()

    @property
    def has_sessions(self) -> bool:
        return bool(self._tracker.sessions)

    @property
    def unreadable_files(self) -> Mapping[str, str]:
        """The path of each file that could not be read, and why."""
        return self._tracker.unreadable

    @property
    def requests_seen(self) -> int:
        """A count that rises with every request."""
        return self._tracker.requests_seen

    def session(self, session_id: str) -> Session | None:
        return self._tracker.sessions.get(session_id)

    def row(self, session_id: str, now: float) -> Row | None:
        for row in self.view(now).rows:
            if row.session_id == session_id:
                return row
        return None

    def view(self, now: float, notes: Collection[str] = ()) -> View:
        """The view at this instant. It is the same object for as long as nothing but the time left has changed."""
        basis = _RowBasis(self.config.settings, self.stored(now), date.fromtimestamp(now))
        problems = (*notes, *self._problems())
        changed = self._tracker.take_changed()
        if basis != self._row_basis:
            self._row_basis = basis
            self._view = None
            changed.update(self._tracker.sessions)
        if self._view and not changed and now < self._view.changes_at and problems == self._view.problems:
            return self._view
        outdated = {session_id for session_id, row in self._rows.items() if row.changes_at <= now}
        for session_id in changed | outdated:
            self._update_row(session_id, basis, now)
        self._view = build_view(
            self._rows.values(), stored=basis.stored, settings=basis.settings, problems=problems, now=now
        )
        return self._view

    def stored(self, now: float) -> ViewInputs:
        """The user's mutes, holds and ledger, with what stands in the way of every ping."""
        stored = self.user_state.value(now) if self.user_state else ViewInputs()
        obstacle = stored.obstacle if self.config.is_applied else StopReason.CONFIG
        return replace(stored, obstacle=obstacle, has_mod=self._has_mod, awake_at=self._awake_at)

    def watched_folders(self) -> dict[str, bool]:
        """The folders whose changes matter, each with whether its subfolders count."""
        config_folder = os.path.dirname(os.path.realpath(self.config.path))
        folders = {config_folder: False, self.paths.state(): False}
        for claude_dir in self.claude_dirs:
            folders[claude_dir] = False
            folders[layout.projects_folder(claude_dir)] = True
            folders[layout.registry_folder(claude_dir)] = False
            folders[layout.state_folder(claude_dir)] = False
            for project in layout.projects(claude_dir):
                if project.is_symlink():  # a watch on the folder above does not follow it
                    folders[project.path] = False
        return folders

    # Keeping it current

    def scan(self, now: float, *, every_transcript: bool = True) -> None:
        """Looks for changes in every file, or only in those of the sessions that are being followed."""
        self._reload_own_files(now)
        if self._client_settings.has_changed():
            self._row_basis = None
        if every_transcript:
            self._tracker.scan_everything(self.claude_dirs, now)
        else:
            self._tracker.scan_followed(self.claude_dirs, now)

    def read_changed(self, changed_files: Collection[str], now: float) -> None:
        """Reads the files that the watcher has reported."""
        self._reload_own_files(now)
        if any(path in map(layout.settings_path, self.claude_dirs) for path in changed_files):
            self.scan(now, every_transcript=False)
        self._tracker.read_changed(filter(self._may_read, changed_files), now)

    def read_session(self, session_id: str, transcript: str, now: float, *, pid: int | None = None) -> None:
        """Reads one session's files in the first Claude folder, however old it is and however many others there are."""
        claude_dir = self.paths.claude_dirs[0]
        prefixes = (layout.TIMER_PREFIX, layout.STATUS_LINE_PREFIX, layout.MOD_PREFIX)
        state_files = [layout.state_path(claude_dir, prefix, session_id) for prefix in prefixes]
        registry = layout.registry_files(claude_dir) if pid is None else [layout.registry_path(claude_dir, pid)]
        self._tracker.read_changed(state_files + registry, now)
        self._tracker.follow(transcript, now)

    def follow_dormant(self, prefix: str, now: float) -> None:
        """Follows the sessions whose ids start with `prefix`, however old they are."""
        self._tracker.follow_dormant(prefix, now)

    def learn(self, session_id: str, event: Event) -> None:
        """Applies a fact that came from no file."""
        self._tracker.learn(session_id, event)

    def check_processes(self) -> bool:
        """Notices clients that have died. Returns whether any still lives."""
        return self._tracker.check_processes()

    def prune(self, now: float) -> None:
        """Forgets the sessions that have been quiet for a day, and deletes the state files that we wrote for them."""
        a_day_ago = now - HISTORY_SECONDS
        self.view(now)  # brings the rows up to date
        for session_id, row in self._rows.items():
            is_quiet = row.active_at is None or row.active_at < a_day_ago
            if is_quiet and not row.listed:
                self._tracker.forget(session_id)
        for claude_dir in self.claude_dirs:
            remove_old_state_files(claude_dir, before=a_day_ago, is_in_use=self._tracker.uses)
        self._find_project.cache_clear()  # repositories come and go

    def start_over(self, now: float) -> None:
        """Reads everything afresh, as after a sleep or a change of the clock."""
        self._awake_at = now
        self._read_afresh(now)

    def _read_afresh(self, now: float) -> None:
        self._tracker = Tracker(self._history_seconds, self.config.settings.wake_prefixes)
        self._client_settings = SettingsReader()  # or it would go on reading a folder that has been dropped
        self._rows = {}
        self._view = None
        self.scan(now)

    def _reload_own_files(self, now: float) -> None:
        if self.user_state:
            self.user_state.reload()
            self._tracker.prompts_matter_since = self.user_state.mutes.value.dismissed
        self._has_mod = any(os.path.isdir(layout.mod_folder(folder)) for folder in self.claude_dirs)
        self.config.reload()
        settings = self.config.settings
        claude_dirs = self._folders_to_read()
        # These two settings decide what is read and how, so what was read under the old ones no longer holds.
        if claude_dirs != self.claude_dirs or settings.wake_prefixes != self._tracker.wake_prefixes:
            self.claude_dirs = claude_dirs
            self._read_afresh(now)

    def _folders_to_read(self) -> tuple[str, ...]:
        return self.paths.all_claude_dirs(self._wsl.awake(self.config.settings.claude_dirs))

    def _may_read(self, path: str) -> bool:
        """The watcher also reports other JSON lines files, such as history.jsonl, which holds prompts."""
        if not path.endswith(layout.TRANSCRIPT_SUFFIX):
            return True
        return any(layout.is_in_a_project(claude_dir, path) for claude_dir in self.claude_dirs)

    def _update_row(self, session_id: str, basis: _RowBasis, now: float) -> None:
        session = self.session(session_id)
        if session is None:
            self._rows.pop(session_id, None)
            return
        if client_settings := self._client_settings.settings_of(session):
            session = apply(session, client_settings)
        self._rows[session_id] = build_row(
            session,
            find_project=self._find_project,
            stored=basis.stored,
            settings=basis.settings,
            prices=self.config.prices,
            now=now,
        )

    def _problems(self) -> list[str]:
        problems = list(self.config.problems)
        if self.user_state:
            problems += self.user_state.problems
        unreadable = list(self._tracker.unreadable.items())
        for path, why in unreadable[:_MOST_FILE_PROBLEMS]:
            problems.append(f"Cannot read {os.path.basename(path)}: {why}")
        if len(unreadable) > _MOST_FILE_PROBLEMS:
            problems.append(f"Cannot read {len(unreadable) - _MOST_FILE_PROBLEMS} more")
        return problems
