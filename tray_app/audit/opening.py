"""Opens the record and its index, and gets a run through whatever is wrong with their files.

A damaged index is made again. A damaged record is set aside. What cannot be written is kept in memory for the run.
"""

import glob
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from zlib import crc32

from tray_app.audit.database import Damaged
from tray_app.audit.index import Index
from tray_app.audit.record import Record
from tray_app.files.atomic import try_to_remove
from tray_app.files.jsonfile import FileProblem
from tray_app.storage.config import Config
from tray_app.storage.names import INDEX, RECORD
from tray_app.storage.paths import Paths

_WAIT_SECONDS = 900  # for another run to end
_ATTEMPTS_WITH_INDEX = 2  # the second starts from an empty one
_IN_MEMORY = ":memory:"
_FAILURES = (sqlite3.Error, Damaged, OSError)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def with_index[T](paths: Paths, config: Config, use: Callable[[Index], T], warn: Callable[[list[str]], None]) -> T:
    """What `use` makes of the index. Damage can come to light while it runs, so it may be called again."""
    record_path = paths.state(RECORD)
    index_path = paths.cache(INDEX.format(f"{crc32(os.fsencode(record_path)):08x}"))

    def attempt(open_record: Callable[[str], sqlite3.Connection], index_location: str) -> T:
        try:
            with closing(open_record(record_path)) as record_database:
                record = Record(record_database)
                if not os.path.exists(index_path):
                    _delete_indexes(paths)  # those of earlier releases
                with closing(_open(index_location)) as index_database:
                    index = Index(index_database, record, config)
                    result = use(index)
                    index.commit()
                    return result
        except sqlite3.Error as error:
            if _name_of(error) == "SQLITE_BUSY":
                raise FileProblem("Another report is still running. Try again when it has ended.") from None
            raise

    def with_record_on_disk() -> T:
        """If this fails, the record is at fault."""
        for _ in range(_ATTEMPTS_WITH_INDEX):
            try:
                return attempt(_open, index_path)
            except _FAILURES as error:
                failure = error
                _delete_indexes(paths)
        result = attempt(_open, _IN_MEMORY)
        warn([f"cannot keep the index in {index_path} ({failure}), so every run reads everything."])
        return result

    try:
        return with_record_on_disk()
    except _FAILURES as error:
        if isinstance(error, Damaged) or _name_of(error) in _DAMAGE:
            os.replace(record_path, record_path + ".unreadable")
            warn([f"{record_path} is damaged ({error}). It is kept as *.unreadable, and a new record begins."])
            return with_record_on_disk()
        warn([f"cannot keep the index and the record in {record_path} ({error}), so every run reads everything."])
        return attempt(_copy_in_memory, _IN_MEMORY)


def _delete_indexes(paths: Paths) -> None:
    for path in glob.glob(os.path.join(glob.escape(paths.cache()), INDEX.format("????????") + "*")):
        try_to_remove(path)


def _open(location: str) -> sqlite3.Connection:
    if location != _IN_MEMORY and not os.path.exists(location):
        os.makedirs(os.path.dirname(location), mode=0o700, exist_ok=True)
        os.close(os.open(location, os.O_CREAT | os.O_WRONLY, 0o600))  # SQLite would let others read it
    return sqlite3.connect(location, timeout=_WAIT_SECONDS)


def _copy_in_memory(path: str) -> sqlite3.Connection:
    """It is empty if there is nothing to read."""
    copy = sqlite3.connect(_IN_MEMORY)
    if os.path.exists(path) and os.path.getsize(path):
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as stored:
            stored.backup(copy)
    return copy


def _name_of(error: Exception) -> str | None:
    return getattr(error, "sqlite_errorname", None)
