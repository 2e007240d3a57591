"""A small versioned file that several of our processes read and change."""

import json
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from tray_app.files.atomic import write_atomic
from tray_app.files.jsonfile import FileProblem, read_json
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of

FORMAT_VERSION = 1
T = TypeVar("T", bound=msgspec.Struct)


class StateFile(Generic[T]):
    def __init__(self, path: str, kind: type[T]) -> None:
        self.path = path
        self.value = kind()
        self.problem: str | None = None
        self._kind = kind
        self._stamp: Stamp | None = None
        self.reload()

    def reload(self) -> None:
        """A damaged file leaves the last good value."""
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        self._stamp, self.problem = stamp, None
        try:
            content: Any = read_json(self.path) if stamp else {}
            value = msgspec.convert(content, self._kind)
            if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
                raise FileProblem("a newer warmtray wrote it")
            self.value = value
        except (OSError, ValueError, msgspec.ValidationError) as error:
            self.problem = f"Cannot read {self.path}: {error}"
            if isinstance(error, OSError):
                self._stamp = READ_AGAIN

    def update(self, change: Callable[[T], T]) -> None:
        """Applies `change` to the latest value, under a lock. If the disk refuses, the value still holds in memory."""
        from filelock import FileLock  # late: it is slow to import, and most commands only read

        changed = False
        try:
            with FileLock(self.path + ".lock", timeout=2):
                self.reload()
                before, self.value, changed = self.value, change(self.value), True
                if self.value != before:
                    self._save()
        except OSError:
            if not changed:
                self.value = change(self.value)
            raise

    def _save(self) -> None:
        if self._stamp == READ_AGAIN:
            raise OSError(self.problem)
        if self.problem:
            import shutil

            shutil.copy(self.path, self.path + ".unreadable")  # moved, it would look sound if the write failed
        content = {"version": FORMAT_VERSION, **msgspec.to_builtins(self.value)}
        write_atomic(self.path, json.dumps(content, indent=1).encode() + b"\n", durable=True)
        self._stamp, self.problem = stamp_of(self.path), None
