"""Stores typed values by a transcript's path, in SQLite."""

import os
import sqlite3
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

_PAGE_BYTES = 8192
_CACHE_KIB = 2000


class Damaged(Exception):
    """A row is missing or cannot be decoded."""


class Table(Generic[T]):
    """Holds one value of one type for each transcript."""

    def __init__(self, database: sqlite3.Connection, name: str, kind: type[T]) -> None:
        self._database = database
        self._name = name
        self._kind = kind

    def create_afresh(self) -> None:
        self._database.execute(f"DROP TABLE IF EXISTS {self._name}")
        self._database.execute(f"CREATE TABLE {self._name} (path BLOB PRIMARY KEY, content BLOB NOT NULL)")

    def get_all(self) -> dict[str, T]:
        rows = self._database.execute(f"SELECT path, content FROM {self._name}")
        return {os.fsdecode(path): self._decode(content) for path, content in rows}

    def find(self, path: str) -> T | None:
        query = f"SELECT content FROM {self._name} WHERE path = ?"
        row = self._database.execute(query, (os.fsencode(path),)).fetchone()
        return self._decode(row[0]) if row else None

    def get(self, path: str) -> T:
        """A value that has to be there."""
        value = self.find(path)
        if value is None:
            raise Damaged("a row is missing")
        return value

    def put(self, path: str, value: T) -> None:
        content = msgspec.msgpack.encode(value)
        self._database.execute(f"REPLACE INTO {self._name} VALUES (?, ?)", (os.fsencode(path), content))

    def delete(self, path: str) -> None:
        self._database.execute(f"DELETE FROM {self._name} WHERE path = ?", (os.fsencode(path),))

    def _decode(self, content: bytes) -> T:
        try:
            return msgspec.msgpack.decode(content, type=self._kind)
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
            raise Damaged("a row cannot be decoded") from None


def begin(database: sqlite3.Connection, tables: Iterable[Table[Any]], version: int) -> None:
    """Takes the database for this run alone, and empties it unless it was filled under the same `version`."""
    database.execute(f"PRAGMA page_size={_PAGE_BYTES}")
    database.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")
    database.execute("BEGIN EXCLUSIVE")
    # This keeps the lock until the connection closes: a second run waits, and then finds the work done.
    # Set before BEGIN, it would have two runs each keep a read lock while they waited for the other.
    database.execute("PRAGMA locking_mode=EXCLUSIVE")
    (stored_version,) = database.execute("PRAGMA user_version").fetchone()
    if stored_version != version:
        for table in tables:
            table.create_afresh()
        database.execute(f"PRAGMA user_version={version}")
