"""File events on Linux, read in batches. watchdog handles each event apart, which a busy day makes costly."""

import os
import select
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

from inotify_simple import Event, INotify, flags
from msgspec import Struct

from tray_app.claude.layout import CALLS_FOLDERS
from tray_app.sources.file_events import Report

assert sys.platform == "linux"  # so that mypy passes over it for the other systems

_REST_SECONDS = 0.15  # after each batch, while the kernel gathers the next
_COMES = flags.CREATE | flags.MOVED_TO
_GOES = flags.DELETE | flags.MOVED_FROM
_ITSELF_GOES = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT
_ANY_NAME = None


class _Level(Struct, frozen=True):
    """How the folders at one depth are watched."""

    has_files: bool  # whose changes matter
    subfolders: _Level | None = None
    only_subfolder: str | None = _ANY_NAME


# inotify takes one watch for each folder. These lead to the transcripts and the calls, and past all sub-agents' files.
_PLAIN = _Level(has_files=True)
_SUBAGENTS = _Level(has_files=False, subfolders=_PLAIN, only_subfolder=CALLS_FOLDERS[1])
_SESSION = _Level(has_files=False, subfolders=_SUBAGENTS, only_subfolder=CALLS_FOLDERS[0])
_PROJECT = _Level(has_files=True, subfolders=_SESSION)
_PROJECTS = _Level(has_files=False, subfolders=_PROJECT)


class InotifyEvents:
    """See `FileEvents`. Raises OSError if the system has too few watches left."""

    def __init__(self, folders: Mapping[str, bool], on_file: Report, on_folder: Report) -> None:
        self._folders = folders
        self._on_file = on_file
        self._on_folder = on_folder
        self._watches: dict[int, tuple[str, _Level]] = {}  # by the kernel's number
        self._has_ended = threading.Event()
        self._inotify = INotify()
        try:
            for folder, has_projects in folders.items():
                self._add(folder, _PROJECTS if has_projects else _PLAIN, is_new=False)
        except OSError:
            self._inotify.close()
            raise
        self._stop_signal, self._stop_switch = os.pipe()
        threading.Thread(target=self._run, name="watcher", daemon=True).start()

    def is_alive(self) -> bool:
        return not self._has_ended.is_set()

    def stop(self) -> None:
        self._has_ended.set()
        os.close(self._stop_switch)

    def _run(self) -> None:
        waiting = select.poll()
        waiting.register(self._inotify)
        waiting.register(self._stop_signal)
        try:
            while waiting.poll() and self.is_alive():
                for event in dict.fromkeys(self._inotify.read(timeout=0)):
                    self._handle(event)
                self._has_ended.wait(_REST_SECONDS)
        except OSError:  # no watch was left for a new folder
            self._report_a_gap()
        finally:
            self._has_ended.set()
            self._inotify.close()
            os.close(self._stop_signal)

    def _handle(self, event: Event) -> None:
        if event.mask & flags.Q_OVERFLOW:
            self._report_a_gap()
        elif event.mask & flags.IGNORED:
            self._watches.pop(event.wd, None)
        elif event.wd in self._watches:
            self._handle_in(*self._watches[event.wd], event)

    def _handle_in(self, folder: str, level: _Level, event: Event) -> None:
        if event.mask & _ITSELF_GOES:
            self._on_folder(folder)
            return
        path = os.path.join(folder, event.name)
        if event.mask & flags.ISDIR:
            if event.mask & _COMES:
                self._add_subfolder(path, level, is_new=True)
            self._on_folder(path)
        elif level.has_files:
            self._on_file(path)

    def _add(self, folder: str, level: _Level, *, is_new: bool) -> None:
        """What a new folder holds already was written before its watch began, and so is reported now."""
        kinds = _COMES | _GOES | _ITSELF_GOES | flags.ONLYDIR
        if level.has_files:
            kinds |= flags.MODIFY
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            self._watches[self._inotify.add_watch(folder, kinds)] = folder, level
            if level.subfolders or is_new:
                self._add_contents(folder, level, is_new=is_new)

    def _add_contents(self, folder: str, level: _Level, *, is_new: bool) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    self._add_subfolder(entry.path, level, is_new=is_new)
                elif is_new and level.has_files:
                    self._on_file(entry.path)

    def _add_subfolder(self, path: str, above: _Level, *, is_new: bool) -> None:
        if above.subfolders and above.only_subfolder in (_ANY_NAME, os.path.basename(path)):
            self._add(path, above.subfolders, is_new=is_new)

    def _report_a_gap(self) -> None:
        for folder in self._folders:
            self._on_folder(folder)
