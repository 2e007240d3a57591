"""The lasting record: every request that an audit has seen, once, with the session that made it.

Claude Code deletes transcripts, and users move and copy them. So reports are made from here, and nothing is taken out.
Instants are Unix seconds; days and prices are worked out when they are needed.
"""

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tray_app.audit.database import Damaged, lock
from tray_app.audit.entries import Entry
from tray_app.audit.period import Period
from tray_app.audit.pieces import Packed, unpack
from tray_app.core.projects import Project
from tray_app.files.jsonfile import FileProblem
from tray_app.storage.state_file import FORMAT_VERSION

_TABLES = (
    "TABLE sessions (claude_dir BLOB, session_id TEXT, cwd TEXT, facts TEXT, PRIMARY KEY (claude_dir, session_id))",
    "INDEX sessions_by_cwd ON sessions (cwd)",
    "TABLE pieces (number INTEGER PRIMARY KEY, claude_dir BLOB, session_id TEXT,"
    " count INTEGER, first_at REAL, last_at REAL, logged_until REAL)",
    "TABLE contents (piece INTEGER PRIMARY KEY, entries BLOB)",
    "TABLE requests (key INTEGER PRIMARY KEY, piece INTEGER)",
    # A piece's requests up to `last_at` have also been seen in this other Claude folder.
    "TABLE sightings (claude_dir BLOB, piece INTEGER, last_at REAL, PRIMARY KEY (claude_dir, piece))",
    "TABLE daily_lines (line TEXT)",
    "TABLE revision (token TEXT)",
)


class Owner(Struct, frozen=True, gc=False):
    """The session that made a request. A sub-agent's requests are its parent's."""

    claude_dir: str
    session_id: str


class Stay(Struct, frozen=True, gc=False):
    """A project that a session has left, as by /cd."""

    project: Project
    left_at: float  # a request of this very instant is still the project's


class SessionFacts(Struct, gc=False):
    """What is known of a session, beside its requests."""

    cwd: str | None
    project: Project  # as it was when the session was first seen there
    branch: str | None = None
    by_subscription: bool | None = None  # true if any of its requests was
    earlier_stays: tuple[Stay, ...] = ()


class Piece(Struct, gc=False):
    """Says whose and from when some entries are."""

    number: int
    owner: Owner
    count: int
    first_at: float
    last_at: float
    logged_until: float  # its requests before this instant are in the daily log


class Record:
    """Reads and writes the record's database, and keeps it locked for as long as that is open."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._changes_at_last_commit = 0
        self._sessions: dict[Owner, SessionFacts | None] = {}  # those that this run has asked for
        version = lock(database)
        if version > FORMAT_VERSION:
            raise FileProblem("A newer warmtray wrote the record of your requests. Upgrade to read it.")
        if version == 0:
            for table in _TABLES:
                database.execute(f"CREATE {table}")
            database.execute("INSERT INTO revision VALUES ('')")
            database.execute(f"PRAGMA user_version={FORMAT_VERSION}")

    @property
    def is_on_disk(self) -> bool:
        return bool(self._one("SELECT length(file) FROM pragma_database_list"))

    @property
    def revision(self) -> str:
        """Differs after every change. By it the index can tell that the record was deleted or put back from a copy."""
        return str(self._one("SELECT token FROM revision"))

    def commit(self) -> None:
        if self._database.total_changes != self._changes_at_last_commit:
            self._database.execute("UPDATE revision SET token = ?", (os.urandom(8).hex(),))
        self._database.commit()
        self._changes_at_last_commit = self._database.total_changes

    # Sessions

    def session(self, owner: Owner) -> SessionFacts | None:
        if owner not in self._sessions:
            query = "SELECT facts FROM sessions WHERE claude_dir = ? AND session_id = ?"
            self._sessions[owner] = self._find_session(query, os.fsencode(owner.claude_dir), owner.session_id)
        return self._sessions[owner]

    def last_session_in(self, cwd: str) -> SessionFacts | None:
        return self._find_session("SELECT facts FROM sessions WHERE cwd = ? ORDER BY rowid DESC", cwd)

    def sessions_with_a_guessed_project(self) -> list[Owner]:
        is_guess = "CASE WHEN json_valid(facts) THEN json_extract(facts, '$.project.is_guess') END"
        query = f"SELECT claude_dir, session_id FROM sessions WHERE {is_guess}"
        return [Owner(os.fsdecode(claude_dir), session_id) for claude_dir, session_id in self._database.execute(query)]

    def put_session(self, owner: Owner, facts: SessionFacts) -> None:
        text = json.dumps(msgspec.to_builtins(facts))  # msgspec's own encoder would refuse a path that is not UTF-8
        row = (os.fsencode(owner.claude_dir), owner.session_id, facts.cwd, text)
        self._database.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", row)
        self._sessions[owner] = facts

    # Requests

    def piece(self, number: int) -> Piece:
        pieces = self._pieces("number = ?", number)
        if not pieces:
            raise Damaged("some requests are missing")
        return pieces[0]

    def pieces_in(self, period: Period) -> list[Piece]:
        """Those that reach into the period."""
        return self._pieces("last_at >= ? AND first_at < ?", period.since, period.until)

    def entries(self, number: int) -> list[Entry]:
        """Those of the piece with this number."""
        return unpack(self._one("SELECT entries FROM contents WHERE piece = ?", number))

    def piece_numbers(self, keys: Sequence[int]) -> dict[int, int]:
        """For those of the requests that are on record, the piece that each is in."""
        query = "SELECT requests.key, piece FROM json_each(?) AS wanted CROSS JOIN requests ON requests.key = value"
        return dict(self._database.execute(query, (_as_json(keys),)))

    def add_keys(self, piece_numbers: Mapping[int, int]) -> None:
        """Notes, by each new request's key, the piece that it has been put in."""
        self._database.execute("INSERT INTO requests SELECT key, value FROM json_each(?)", (_as_json(piece_numbers),))

    def add_piece(self, owner: Owner, packed: Packed) -> int:
        """Returns its number."""
        row = (os.fsencode(owner.claude_dir), owner.session_id, packed.count, packed.first_at, packed.last_at)
        added = self._database.execute("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*row, -math.inf))
        self._database.execute("INSERT INTO contents VALUES (?, ?)", (added.lastrowid, packed.content))
        return added.lastrowid or 0

    def change_piece(self, number: int, packed: Packed) -> None:
        change = "UPDATE pieces SET count = ?, first_at = ?, last_at = ? WHERE number = ?"
        self._database.execute(change, (packed.count, packed.first_at, packed.last_at, number))
        self._database.execute("UPDATE contents SET entries = ? WHERE piece = ?", (packed.content, number))

    # Claude folders that were copied or moved

    def add_sighting(self, claude_dir: str, number: int, last_at: float) -> None:
        change = (
            "INSERT INTO sightings VALUES (?, ?, ?)"
            " ON CONFLICT (claude_dir, piece) DO UPDATE SET last_at = max(last_at, excluded.last_at)"
        )
        self._database.execute(change, (os.fsencode(claude_dir), number, last_at))

    def sightings(self, claude_dirs: Iterable[str]) -> list[tuple[Piece, float]]:
        """Other folders' pieces that have been seen in these, each with the time of the last request that was."""
        query = "SELECT piece, last_at FROM sightings WHERE claude_dir = ?"
        rows = [row for folder in claude_dirs for row in self._database.execute(query, (os.fsencode(folder),))]
        return [(self.piece(number), last_at) for number, last_at in rows]

    def folders_with_copies_from(self, claude_dir: str) -> list[str]:
        """The other folders in which this one's requests have been seen."""
        query = (
            "SELECT DISTINCT sightings.claude_dir FROM sightings JOIN pieces ON number = piece"
            " WHERE pieces.claude_dir = ?"
        )
        return [os.fsdecode(folder) for (folder,) in self._database.execute(query, (os.fsencode(claude_dir),))]

    # The daily log

    def unlogged_pieces(self, until: float) -> list[Piece]:
        """Those that may have a request before this instant that the daily log lacks."""
        return self._pieces("logged_until <= last_at AND max(first_at, logged_until) < ?", until)

    def add_daily_lines(self, lines: Iterable[str], pieces: Iterable[Piece], until: float) -> None:
        """Keeps the lines, and notes that they count what these pieces have before this instant."""
        self._database.executemany("INSERT INTO daily_lines VALUES (?)", [(line,) for line in lines])
        marks = [(until, piece.number) for piece in pieces]
        self._database.executemany("UPDATE pieces SET logged_until = ? WHERE number = ?", marks)

    def daily_lines(self) -> list[str]:
        return [line for (line,) in self._database.execute("SELECT line FROM daily_lines")]

    def _pieces(self, condition: str, *values: float) -> list[Piece]:
        rows = self._database.execute(f"SELECT * FROM pieces WHERE {condition}", values)
        return [
            Piece(number, Owner(os.fsdecode(claude_dir), session_id), *figures)
            for number, claude_dir, session_id, *figures in rows
        ]

    def _find_session(self, query: str, *values: object) -> SessionFacts | None:
        row = self._database.execute(query, values).fetchone()
        try:
            return msgspec.convert(json.loads(row[0]), SessionFacts) if row else None
        except ValueError, msgspec.ValidationError:
            raise Damaged("a session cannot be decoded") from None

    def _one(self, query: str, *values: object) -> Any:
        row = self._database.execute(query, values).fetchone()
        if row is None:
            raise Damaged("a row is missing")
        return row[0]


def _as_json(values: object) -> str:
    """One text is much quicker to hand to SQLite than many values."""
    return msgspec.json.encode(values).decode()
