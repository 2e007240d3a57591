"""Rewrites a file that is the user's, and keeps how they have linked, shared and protected it."""

import errno
import os
import stat
import sys
from contextlib import suppress

from tray_app.files.atomic import write_atomic
from tray_app.files.content import content_of


def is_read_only(path: str) -> bool:
    """The mode counts even for root, whom the system would let write."""
    if not os.path.exists(path):
        return False
    return not (os.stat(path).st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def rewrite(path: str, old: bytes, new: bytes) -> None:
    """Writes `new`, unless someone else has changed the file from `old`. Read it again to find out which."""
    if os.path.exists(path) and not _can_be_replaced(os.path.realpath(path)):
        _overwrite(path, old, new)
        return
    try:
        write_atomic(path, new, durable=True, only_if=lambda: content_of(path) == old)
    except OSError as error:
        if error.errno != errno.EBUSY:  # a file that is mounted by itself, as into a container
            raise
        _overwrite(path, old, new)


def _can_be_replaced(path: str) -> bool:
    """Whether a new file under the same name would have all that this one has."""
    status = os.stat(path)
    if status.st_nlink > 1 or not os.access(os.path.dirname(path), os.W_OK):
        return False
    if sys.platform != "win32" and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
        return False
    return not _has_attributes(path)


def _has_attributes(path: str) -> bool:
    """Such as an access list. A security label does not count, since the system gives one to every new file."""
    if sys.platform == "linux":
        with suppress(OSError):
            return any(not name.startswith("security.") for name in os.listxattr(path))
    return False


def _overwrite(path: str, old: bytes, new: bytes) -> None:
    """Writes into the file itself. JSON may end in spaces, so it is valid after each step."""
    size = max(len(old), len(new))
    with open(path, "r+b", buffering=0) as file:
        if file.read() != old:
            return
        # The room is taken first, so that a full disk stops us before any of the old text is lost.
        try:
            while file.tell() < size:
                file.write(b" " * (size - file.tell()))
        except OSError as error:
            file.truncate(len(old))
            raise OSError(error.errno, error.strerror, path) from None
        file.seek(0)
        file.write(new.ljust(size))
        file.truncate(len(new))
        os.fsync(file.fileno())
