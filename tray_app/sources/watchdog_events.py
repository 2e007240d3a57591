"""File events on macOS and Windows, where one watch covers a whole tree."""

import os
from collections.abc import Mapping

from watchdog import events
from watchdog.observers import Observer

from tray_app.sources.file_events import Report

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


class WatchdogEvents(events.FileSystemEventHandler):
    """See `FileEvents`."""

    def __init__(self, folders: Mapping[str, bool], on_file: Report, on_folder: Report) -> None:
        self._folders = folders
        self._on_file = on_file
        self._on_folder = on_folder
        self._has_ended = False
        # Windows holds events back for the observer's timeout, a second. A shorter one would wake each watch as often.
        self._observer = Observer()
        try:
            for folder, with_subfolders in folders.items():
                self._observer.schedule(self, folder, recursive=with_subfolders, event_filter=_KINDS)
            self._observer.start()
        except Exception as error:  # Windows also raises queue.Empty
            self.stop()
            raise OSError(repr(error)) from error

    def is_alive(self) -> bool:
        return not self._has_ended and all(emitter.is_alive() for emitter in self._observer.emitters)

    def stop(self) -> None:
        self._has_ended = True
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if self._has_ended:
            return
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        # This is also what Windows says of a folder that cannot be watched.
        if isinstance(event, events.DirDeletedEvent) and paths[0] in self._folders:
            self._has_ended = True
        report = self._on_folder if event.is_directory else self._on_file
        for path in paths:
            report(path)
