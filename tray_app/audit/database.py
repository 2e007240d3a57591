"""What the index and the record both need of SQLite: a lock, and tables of typed values."""

import os
import sqlite3

import msgspec

_PAGE_BYTES = 4096
_CACHE_KIB = 8000


class Damaged(Exception):
    """A row is missing or cannot be decoded."""


class Table[T]:
    """Holds values of one type, each under a name such as a transcript's path."""

    def __init__(self, database: sqlite3.Connection, name: str, kind: type[T]) -> None:
        self._database = database
        self._name = name
        self._decoder = msgspec.msgpack.Decoder(kind)

    def create_afresh(self) -> None:
        self._database.execute(f"DROP TABLE IF EXISTS {self._name}")
        self._database.execute(f"CREATE TABLE {self._name} (key BLOB PRIMARY KEY, content BLOB NOT NULL)")

    def get_all(self) -> dict[str, T]:
        rows = self._database.execute(f"SELECT key, content FROM {self._name}")
        return {os.fsdecode(key): self._decode(content) for key, content in rows}

    def find(self, key: str) -> T | None:
        query = f"SELECT content FROM {self._name} WHERE key = ?"
        row = self._database.execute(query, (os.fsencode(key),)).fetchone()
        return self._decode(row[0]) if row else None

    def put(self, key: str, value: T) -> None:
        content = msgspec.msgpack.encode(value)
        self._database.execute(f"REPLACE INTO {self._name} VALUES (?, ?)", (os.fsencode(key), content))

    def delete(self, key: str) -> None:
        self._database.execute(f"DELETE FROM {self._name} WHERE key = ?", (os.fsencode(key),))

    def _decode(self, content: bytes) -> T:
        try:
            return self._decoder.decode(content)
        except msgspec.DecodeError, UnicodeDecodeError, TypeError:
            raise Damaged("a row cannot be decoded") from None


def lock(database: sqlite3.Connection) -> int:
    """Takes the database for this run alone. Returns its `user_version`, which is 0 in a new one."""
    database.execute(f"PRAGMA page_size={_PAGE_BYTES}")
    database.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")
    database.execute("PRAGMA temp_store=MEMORY")
    database.execute("BEGIN EXCLUSIVE")
    # This keeps the lock until the connection closes: a second run waits, and then finds the work done.
    # Set before BEGIN, it would have two runs each keep a read lock while they waited for the other.
    database.execute("PRAGMA locking_mode=EXCLUSIVE")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    return int(version)
