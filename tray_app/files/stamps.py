"""Notices when a file changes."""

import os

Stamp = tuple[int, int, int]  # modified (ns), size, inode
# The stamp to keep after a failed read: a lock or a permission can pass with no change to the file.
READ_AGAIN = (0, 0, 0)


def stamp_of(path: str) -> Stamp | None:
    """A value that changes whenever the file does. None if there is no such file."""
    try:
        info = os.stat(path)
    except OSError, ValueError:
        return None
    return info.st_mtime_ns, info.st_size, info.st_ino
