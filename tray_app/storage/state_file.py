"""A small versioned file that several of our processes read and change."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
lazy import shutil

import msgspec
lazy from filelock import FileLock

from tray_app.files.atomic import write_atomic
from tray_app.files.jsonfile import FileProblem, read_json
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of

FORMAT_VERSION = 1
_LOCK_PATIENCE_SECONDS = 2


class StateFile[T: msgspec.Struct]:
    """One JSON file as a typed `value`. While the file cannot be read, `problem` says why."""

    def __init__(self, path: str, kind: type[T]) -> None:
        self.path = path
        self.value = kind()
        self.problem: str | None = None
        self._kind = kind
        self._stamp: Stamp | None = None
        self.reload()

    def reload(self) -> None:
        """Reads the file if it has changed. A damaged file leaves the last good value."""
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        self.problem = None
        try:
            self.value = self._read() if stamp else self._kind()
        except (OSError, ValueError, msgspec.ValidationError) as error:
            self.problem = f"Cannot read {self.path}: {error}"
            if isinstance(error, OSError):
                self._stamp = READ_AGAIN

    @contextmanager
    def locked(self) -> Iterator[T]:
        """Gives the latest value, which no other process can change until the block ends. Call `save` inside it.

        Raises OSError if the lock cannot be had.
        """
        with FileLock(self.path + ".lock", timeout=_LOCK_PATIENCE_SECONDS):
            self.reload()
            yield self.value

    def save(self, value: T) -> None:
        """Stores a new value, inside `locked`. If the disk refuses, it raises OSError and `value` stays as it was."""
        if value == self.value:
            return
        if self._stamp == READ_AGAIN:  # the file may be sound, and we have not seen what is in it
            raise OSError(self.problem)
        if self.problem:
            self._keep_unreadable_copy()
        content = {"version": FORMAT_VERSION, **msgspec.to_builtins(value)}
        write_atomic(self.path, json.dumps(content, indent=1).encode() + b"\n", durable=True)
        self.value = value
        self.problem = None
        self._stamp = stamp_of(self.path)

    def update(self, change: Callable[[T], T]) -> None:
        """Saves `change` of the latest value. If the disk refuses, it raises OSError but keeps it in memory."""
        changed: T | None = None
        try:
            with self.locked() as latest:
                changed = change(latest)
                self.save(changed)
        except OSError:
            self.value = change(self.value) if changed is None else changed
            raise

    def _read(self) -> T:
        content: Any = read_json(self.path)
        value = msgspec.convert(content, self._kind)
        if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise FileProblem("a newer warmtray wrote it")
        return value

    def _keep_unreadable_copy(self) -> None:
        # Not a move: if the write then failed, the missing file would pass for a sound and empty one.
        shutil.copy(self.path, self.path + ".unreadable")
