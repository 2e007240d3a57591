"""Replaces a file so that readers see the old content or the new, never a part."""

import os
import sys
import time
lazy from collections.abc import Callable

SCRATCH_PREFIX = ".warmtray-"  # of the files that last only as long as a write, unless the writer is killed
_SCRATCH_SUFFIXES = (".tmp", ".lock")
_ABANDONED_SECONDS = 3600
_PRIVATE_MODE = 0o600
# Windows refuses to replace a file while anyone has it open.
_SHARING_RETRIES = 20 if os.name == "nt" else 0
_SHARING_PAUSE_SECONDS = 0.01


def write_atomic(path: str, data: bytes, *, durable: bool = False, only_if: Callable[[], bool] | None = None) -> None:
    """Writes the whole file or none of it. With `durable`, that also holds through a power cut.

    A symlink stays a link, and an existing file keeps its mode and owner. A new file is private.
    `only_if` is asked at the last moment, when the slow part is over.
    """
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    old = os.stat(target) if os.path.exists(target) else None
    # Tidying up lists the folder, which can hold thousands of files, while Claude Code waits for the hook.
    # So a file that is written often does not do it each time.
    if old is None or old.st_mtime < time.time() - _ABANDONED_SECONDS:
        remove_scratch(folder, older_than_seconds=_ABANDONED_SECONDS)
    temporary = os.path.join(folder, f"{SCRATCH_PREFIX}{os.urandom(4).hex()}.tmp")
    try:
        _write_new(temporary, data, durable=durable)
        if old:
            _copy_mode_and_owner(old, temporary)
        if only_if is None or only_if():
            _replace(temporary, target)
        else:
            os.unlink(temporary)
    except OSError as error:
        try_to_remove(temporary)
        raise OSError(error.errno, error.strerror, path) from None  # names the file that the user knows


def remove_scratch(folder: str, older_than_seconds: float) -> None:
    """Clears away what killed writers have left."""
    try:
        for name in os.listdir(folder):
            if name.startswith(SCRATCH_PREFIX) and name.endswith(_SCRATCH_SUFFIXES):
                path = os.path.join(folder, name)
                if os.stat(path).st_mtime <= time.time() - older_than_seconds:
                    try_to_remove(path)
    except OSError:
        pass


def try_to_remove(path: str) -> None:
    try:  # noqa: SIM105  (contextlib is slow to import)
        os.unlink(path)
    except OSError:
        pass


def _write_new(path: str, data: bytes, *, durable: bool) -> None:
    with open(path, "xb", opener=_open_private) as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, _PRIVATE_MODE)


def _copy_mode_and_owner(old: os.stat_result, path: str) -> None:
    os.chmod(path, old.st_mode & 0o777)
    if sys.platform != "win32" and os.geteuid() == 0:  # under sudo, the file would become root's
        os.chown(path, old.st_uid, old.st_gid)


def _replace(source: str, target: str) -> None:
    for _ in range(_SHARING_RETRIES):
        try:
            os.replace(source, target)
            return
        except PermissionError:
            time.sleep(_SHARING_PAUSE_SECONDS)
    os.replace(source, target)
