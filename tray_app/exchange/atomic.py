"""Replaces a file so that readers see the old content or the new, never a part."""

import os
import sys
import time

_SHARING_RETRIES = 20 if os.name == "nt" else 0


def write_atomic(path: str, data: bytes, *, durable: bool = False) -> None:
    """Keeps a symlink and the file's mode and owner; a new file is private. `durable` also survives a power cut."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if os.path.exists(path):
            old = os.stat(path)
            os.chmod(temporary, old.st_mode & 0o777)
            if sys.platform != "win32" and os.geteuid() == 0:  # under sudo
                os.chown(temporary, old.st_uid, old.st_gid)
        _replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)


def _replace(source: str, target: str) -> None:
    # Windows refuses to replace a file while anyone has it open.
    for _ in range(_SHARING_RETRIES):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(0.01)
    return os.replace(source, target)
