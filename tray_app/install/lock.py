"""Lets one `install` or `uninstall` at a time change the user's settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from tray_app.files.jsonfile import FileProblem
from tray_app.storage.names import INSTALLED
from tray_app.storage.paths import Paths

_PATIENCE_SECONDS = 120  # the other one may be waiting for `claude plugin`


@contextmanager
def one_at_a_time(paths: Paths) -> Iterator[None]:
    os.makedirs(paths.state(), exist_ok=True)
    lock = FileLock(paths.state(f"{INSTALLED}.running.lock"))
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise FileProblem("Another `warmtray install` or `uninstall` is still running. Nothing was changed.") from None
    try:
        yield
    finally:
        lock.release()
