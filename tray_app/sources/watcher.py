"""Tells the engine which paths changed. Its events are hints: the engine also polls."""

import logging
import os
import sys
import time
from collections.abc import Callable, Mapping

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from tray_app.claude import layout
from tray_app.files.stamps import stamp_of

_RETRY_SECONDS = 1800
_WINDOWS_DELAY_SECONDS = 0.1
# Without a filter our own reads come back as events.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,  # a queue overflowed; its path is the watched folder
]


class Watcher(events.FileSystemEventHandler):
    """Watches folders through the system's file events, and calls back from a thread of its own.

    It watches real paths, because inotify would watch a link and not its target, and macOS reports real paths.
    It reports files under the names that it was given.
    """

    def __init__(self, file_changed: Callable[[str], None], folder_changed: Callable[[], None]) -> None:
        self.working = False
        self._file_changed = file_changed
        self._folder_changed = folder_changed
        self._observer: BaseObserver | None = None
        self._given_names: dict[str, str] = {}  # by real path
        self._recursive: set[str] = set()  # real paths
        self._watched: dict[str, int] = {}  # real path to inode
        self._retry_at: float | None = None  # set while the watch has failed to start

    @property
    def sees_appends(self) -> bool:
        """Whether a growing file is reported at once. macOS waits until it is closed, and Windows can be as late."""
        return self.working and sys.platform == "linux"

    def covers(self, folder: str) -> bool:
        """Whether the folder sends events. One that was not there yet, or is on a share such as WSL's, does not."""
        is_on_a_share = folder.startswith("\\\\")
        return self.working and os.path.realpath(folder) in self._watched and not is_on_a_share

    def watch(self, folders: Mapping[str, bool]) -> bool:
        """Watches the folders that exist, recursively where the value says so. True if that meant starting again."""
        self._given_names = {os.path.realpath(folder): folder for folder in folders}
        self._recursive = {real for real, given in self._given_names.items() if folders[given]}
        present = self._present()
        if present == self._watched and not self._needs_restart():
            return False
        self.stop()
        self._start(present)
        if self._present() != present:  # a folder came too late to be watched, and too early to be reported
            self._folder_changed()
        return True

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
        self._observer = None
        self.working = False

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        for path in paths:
            if event.is_directory:
                self._on_folder(path)
            else:
                self._on_file(path)

    def _needs_restart(self) -> bool:
        if self._observer:
            # A watch dies silently with its folder, and a new folder can be given the same inode.
            return not all(emitter.is_alive() for emitter in self._observer.emitters)
        return self._retry_at is None or time.monotonic() >= self._retry_at

    def _start(self, present: dict[str, int]) -> None:
        self._watched = present
        # On Windows the timeout is how long events are held back. Elsewhere a short one only costs wake-ups.
        self._observer = Observer(timeout=_WINDOWS_DELAY_SECONDS) if sys.platform == "win32" else Observer()
        try:
            for folder in present:
                self._observer.schedule(self, folder, recursive=folder in self._recursive, event_filter=_KINDS)
            self._observer.start()
        except Exception as error:  # OSError at the inotify limits; queue.Empty on Windows
            logging.warning("cannot watch files, so polling instead: %r", error)
            self.stop()
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            self.working = True
            self._retry_at = None

    def _on_folder(self, path: str) -> None:
        is_watched_itself = path in self._given_names
        is_a_project = os.path.dirname(path) in self._recursive
        # When inotify has no watches left, watchdog skips a new subfolder silently. Only starting again shows that.
        if is_watched_itself or (is_a_project and self.sees_appends):
            self._watched = {}  # so the next `watch` starts again
        if is_watched_itself or is_a_project:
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
