"""Replaces a file so that readers see the old content or the new, never a part."""

import os
import sys
import time

SCRATCH_PREFIX = ".warmtray-"  # of the files that last only as long as a write, unless the writer is killed
_ABANDONED_SECONDS = 3600
_SHARING_RETRIES = 20 if os.name == "nt" else 0


def write_atomic(path: str, data: bytes, *, durable: bool = False) -> None:
    """Keeps a symlink and the file's mode and owner; a new file is private. `durable` also survives a power cut."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    old = os.stat(target) if os.path.exists(target) else None
    # Not for a busy file: the folder can hold thousands, and Claude Code waits for the hook.
    if not old or old.st_mtime < time.time() - _ABANDONED_SECONDS:
        remove_scratch(folder, _ABANDONED_SECONDS)
    temporary = os.path.join(folder, f"{SCRATCH_PREFIX}{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if old:
            os.chmod(temporary, old.st_mode & 0o777)
            if sys.platform != "win32" and os.geteuid() == 0:  # under sudo
                os.chown(temporary, old.st_uid, old.st_gid)
        _replace(temporary, target)
    except OSError as error:
        try_to_remove(temporary)
        raise OSError(error.errno, error.strerror, path) from None


def remove_scratch(folder: str, older_than_seconds: float) -> None:
    """Clears away what killed writers have left."""
    try:
        for name in os.listdir(folder):
            if name.startswith(SCRATCH_PREFIX) and name.endswith((".tmp", ".lock")):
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


def _replace(source: str, target: str) -> None:
    # Windows refuses to replace a file while anyone has it open.
    for _ in range(_SHARING_RETRIES):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(0.01)
    return os.replace(source, target)
