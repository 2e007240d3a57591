"""Tells the engine which paths changed. Its events are hints: the engine also polls."""

import logging
import os
import sys
import time
from collections.abc import Callable, Mapping

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from tray_app.claude.model_calls import CALLS_NAME, calls_path, transcript_of
from tray_app.files.stamps import stamp_of

_RETRY_SECONDS = 1800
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
    def __init__(self, file_changed: Callable[[str], None], folder_changed: Callable[[], None]) -> None:
        self._file_changed = file_changed
        self._folder_changed = folder_changed
        self._observer: BaseObserver | None = None
        self._folders: Mapping[str, bool] = {}
        self._names: dict[str, str] = {}  # a folder's real path to the one that we were given
        self._watched: dict[str, int] = {}
        self._retry_at = 0.0
        self.working = False

    @property
    def sees_appends(self) -> bool:
        """macOS reports no append until the file is closed, and Windows can be as late."""
        return self.working and sys.platform == "linux"

    def covers(self, folder: str) -> bool:
        """A folder that was not there yet, or is on a share such as WSL's, sends no events."""
        return self.working and os.path.realpath(folder) in self._watched and not folder.startswith("\\\\")

    def watch(self, folders: Mapping[str, bool]) -> bool:
        """Watches the folders that exist, recursively where the value says so. True if that meant starting again."""
        # inotify would watch a link and not its target, and macOS reports real paths.
        self._folders, self._names = folders, {os.path.realpath(folder): folder for folder in folders}
        present = self._present()
        # A watch dies silently with its folder, and a new folder can be given the same inode.
        alive = not self._observer or all(emitter.is_alive() for emitter in self._observer.emitters)
        if present == self._watched and alive and (self.working or time.monotonic() < self._retry_at):
            return False
        self.stop()
        self._watched, self._retry_at = present, time.monotonic() + _RETRY_SECONDS
        # On Windows the timeout is how long events are held back. Elsewhere a short one only costs wake-ups.
        self._observer = observer = Observer(timeout=0.1) if sys.platform == "win32" else Observer()
        try:
            for folder in present:
                observer.schedule(self, folder, recursive=folders[self._names[folder]], event_filter=_KINDS)
            observer.start()
        except Exception as error:  # OSError at the inotify limits; queue.Empty on Windows
            logging.warning("cannot watch files, so polling instead: %r", error)
            self.stop()
        else:
            self.working = True
        if self._present() != present:  # too late to be watched, and too early to be reported
            self._folder_changed()
        return True

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
        self._observer, self.working = None, False

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        names = self._names
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            parent, name = os.path.split(path)
            if event.is_directory:
                is_project = self._folders.get(names.get(parent, ""))
                # Out of inotify watches, watchdog skips a new subfolder. Only starting again brings that to light.
                if path in names or (is_project and self.sees_appends):
                    self._watched = {}
                if path in names or is_project:
                    self._folder_changed()
            elif name == CALLS_NAME:
                if transcript := self._as_given(transcript_of(path)):
                    self._file_changed(calls_path(transcript))
            elif (
                name.endswith((".json", ".jsonl")) and not name.startswith("agent-") and (given := self._as_given(path))
            ):
                self._file_changed(given)

    def _as_given(self, path: str) -> str | None:
        """The path under the name by which its folder was given. Deeper down are only sub-agents' files and results."""
        parent, name = os.path.split(path)
        above, project = os.path.split(parent)
        if parent in self._names:
            return os.path.join(self._names[parent], name)
        return os.path.join(self._names[above], project, name) if above in self._names else None

    def _present(self) -> dict[str, int]:
        return {folder: stamp[2] for folder in self._names if (stamp := stamp_of(folder))}
