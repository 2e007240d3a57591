"""What a system's file events owe the watcher, and which ones this system uses."""

import sys
from collections.abc import Callable, Mapping
from typing import Protocol

Report = Callable[[str], None]  # is given a real path, on another thread


class FileEvents(Protocol):
    """A running watch on some folders. It reports a watched folder itself if events in it have been lost."""

    def is_alive(self) -> bool: ...

    def stop(self) -> None: ...


def start_file_events(folders: Mapping[str, bool], on_file: Report, on_folder: Report) -> FileEvents:
    """Each folder comes with whether it is a folder of projects, in which the subfolders count too."""
    if sys.platform == "linux":
        from tray_app.sources.inotify_events import InotifyEvents

        return InotifyEvents(folders, on_file, on_folder)
    else:  # noqa: RET505  (mypy checks one branch per platform)
        from tray_app.sources.watchdog_events import WatchdogEvents

        return WatchdogEvents(folders, on_file, on_folder)
