"""Tells the engine which paths changed. Its events are hints: the engine also polls."""

import logging
import os
import sys
import time
from collections.abc import Callable, Mapping

from tray_app.claude import layout
from tray_app.files.stamps import stamp_of
from tray_app.sources.file_events import FileEvents, start_file_events

_RETRY_SECONDS = 1800
_SHORT_LIFE_SECONDS = 10
_MOST_SHORT_LIVES = 3


class Watcher:
    """Watches folders through the system's file events, and calls back from a thread of its own.

    It watches real paths, because inotify would watch a link and not its target, and macOS reports real paths.
    It reports files under the names that it was given.
    """

    def __init__(self, file_changed: Callable[[str], None], folder_changed: Callable[[], None]) -> None:
        self._file_changed = file_changed
        self._folder_changed = folder_changed
        self._events: FileEvents | None = None
        self._given_names: dict[str, str] = {}  # by real path
        self._recursive: set[str] = set()  # real paths
        self._watched: dict[str, int] = {}  # real path to inode
        self._retry_at: float | None = None  # set while the watch has failed
        self._started_at = 0.0
        self._short_lives = 0  # in a row

    @property
    def working(self) -> bool:
        return self._events is not None

    @property
    def sees_appends(self) -> bool:
        """Whether a file that grows while it is held open is reported. macOS and Windows can wait for it to close."""
        return self.working and sys.platform == "linux"

    def covers(self, folder: str) -> bool:
        """Whether the folder sends events. One that was not there yet, or is on a share such as WSL's, does not."""
        return self.working and os.path.realpath(folder) in self._watched

    def watch(self, folders: Mapping[str, bool]) -> bool:
        """Watches the folders that exist, recursively where the value says so. True if that meant starting again."""
        given_names = {os.path.realpath(folder): folder for folder in folders}
        self._given_names = {real: given for real, given in given_names.items() if not _is_on_a_share(real)}
        self._recursive = {real for real, given in self._given_names.items() if folders[given]}
        present = self._present()
        if present == self._watched and not self._needs_restart():
            return False
        self._count_short_lives()
        self.stop()
        self._watched = present
        if self._short_lives < _MOST_SHORT_LIVES:
            self._start(present)
        else:
            self._give_up("the watch keeps ending, as on a disk that sends no events")
        if self._present() != present:  # a folder came too late to be watched, and too early to be reported
            self._folder_changed()
        return True

    def stop(self) -> None:
        if self._events:
            self._events.stop()
        self._events = None

    def _needs_restart(self) -> bool:
        if self._events:
            return self._has_died()
        return self._retry_at is None or time.monotonic() >= self._retry_at

    def _has_died(self) -> bool:
        """A watch can die silently with its folder, and a new folder can be given the same inode."""
        return self._events is not None and not self._events.is_alive()

    def _count_short_lives(self) -> None:
        """On Windows, a watch on a disk that sends no events ends each time that it is tried."""
        is_young = time.monotonic() < self._started_at + _SHORT_LIFE_SECONDS
        self._short_lives = self._short_lives + 1 if is_young and self._has_died() else 0

    def _start(self, present: dict[str, int]) -> None:
        self._started_at = time.monotonic()
        folders = {folder: folder in self._recursive for folder in present}
        try:
            self._events = start_file_events(folders, self._on_file, self._on_folder)
        except OSError as error:
            self._give_up(str(error))
        else:
            self._retry_at = None

    def _give_up(self, reason: str) -> None:
        logging.warning("cannot watch files, so polling instead: %s", reason)
        self.stop()
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _on_folder(self, path: str) -> None:
        if path in self._given_names:
            self._watched = {}  # so the next `watch` starts again
            self._folder_changed()
        elif os.path.dirname(path) in self._recursive:  # a project, whose transcripts may have come with it
            for transcript in layout.transcripts_in(path):
                self._on_file(transcript)
            self._folder_changed()

    def _on_file(self, path: str) -> None:
        if path.endswith(layout.CALLS_NAME):
            transcript = self._as_given(layout.transcript_of(path))
            if transcript:
                self._file_changed(layout.calls_path(transcript))
        elif path.endswith((".json", layout.TRANSCRIPT_SUFFIX)) and not layout.is_agent_file(path):
            given = self._as_given(path)
            if given:
                self._file_changed(given)

    def _as_given(self, path: str) -> str | None:
        """The path under its folder's given name, or None for one deeper than a transcript, such as a tool's result."""
        names = self._given_names  # `watch` can replace it from another thread
        folder, name = os.path.split(path)
        if folder in names:
            return os.path.join(names[folder], name)
        above, project = os.path.split(folder)
        if above in names:
            return os.path.join(names[above], project, name)
        return None

    def _present(self) -> dict[str, int]:
        """The inode of each folder that exists."""
        inodes = {}
        for folder in self._given_names:
            if stamp := stamp_of(folder):
                _, _, inode = stamp
                inodes[folder] = inode
        return inodes


def _is_on_a_share(real_path: str) -> bool:
    """A Windows share, such as WSL's or a mapped drive's, may send no events, or refuse to be watched."""
    return real_path.startswith("\\\\")
