"""Puts what has been read into the record. Reading a request again, in any file, never adds it again."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache
from itertools import takewhile
from pathlib import PurePath

from msgspec.structs import replace

from tray_app.audit.copies import find_copies
from tray_app.audit.entries import Entry
from tray_app.audit.pieces import MOST_ENTRIES, in_pieces, pack, unpack
from tray_app.audit.reading import Batch, Reading
from tray_app.audit.record import Owner, Piece, Record, SessionFacts, Stay
from tray_app.audit.summary import Summary
from tray_app.core.events import Relocated
from tray_app.core.projects import Project
from tray_app.host.git_roots import find_project
from tray_app.host.mac_app import needs_consent
from tray_app.host.processes import is_local_path

Entries = Mapping[int, Entry]  # by key

_MOST_UNSAVED_KEYS = 10_000


class Recorder:
    """Adds one run's readings to the record."""

    def __init__(self, record: Record, worktrees: Mapping[str, Project]) -> None:
        self.changed: dict[int, Summary | None] = {}  # by each piece's number, its summary if that is at hand
        self._record = record
        self._unsaved_keys: dict[int, int] = {}  # each with its piece. They are much quicker to save by the thousand
        self._worktrees = worktrees  # by session id
        self._find_project = cache(find_project)
        self._gone_folders = cache(_gone_folders)

    def add(self, readings: Sequence[tuple[str, Reading]]) -> None:
        """Each reading comes with its Claude folder."""
        # A sub-agent may work in a folder of its own, and still belongs to its session's project.
        readings = sorted(readings, key=lambda one: one[1].is_agent)
        owned = [(Owner(claude_dir, reading.session_id), reading) for claude_dir, reading in readings]
        copies = find_copies([reading for _owner, reading in owned])
        for position, (owner, reading) in enumerate(owned):
            self._note_session(owner, reading)
            for batch in reading.batches:
                self._add_batch(owner, batch, copies.get(position, set()))
        self._save_keys()

        # Now that the originals are on record, a copy can only show that its session is in another folder too.
        for position, keys in copies.items():
            owner, reading = owned[position]
            pieces = map(self._record.piece, set(self._record.piece_numbers(list(keys)).values()))
            if any(piece.owner.claude_dir != owner.claude_dir for piece in pieces):
                self._add_entries(owner, {key: entry for key, entry in reading.entries() if key in keys})

    def _note_session(self, owner: Owner, reading: Reading) -> None:
        known = self._record.session(owner)
        facts = replace(known) if known else SessionFacts(None, find_project(None))
        if facts.cwd is None and reading.cwd:
            facts.cwd = reading.cwd
            facts.project = self._project_of(owner, reading.cwd)
        if not reading.is_agent:
            self._note_moves(owner, facts, reading.moves)
        if reading.branch and not reading.is_agent:
            facts.branch = reading.branch
        if reading.by_subscription is not None and not facts.by_subscription:
            facts.by_subscription = reading.by_subscription
        if facts != known:
            self._record.put_session(owner, facts)

    def _note_moves(self, owner: Owner, facts: SessionFacts, moves: Iterable[Relocated]) -> None:
        noted_until = max((stay.left_at for stay in facts.earlier_stays), default=-math.inf)
        for move in moves:
            if move.at > noted_until and move.cwd != facts.cwd:
                facts.earlier_stays += (Stay(facts.project, move.at),)
                facts.cwd = move.cwd
                facts.project = self._project_of(owner, move.cwd)

    def _project_of(self, owner: Owner, cwd: str | None) -> Project:
        """A worktree that has been removed no longer says whose it was. The tray may know, or an earlier session."""
        gone_folders = self._gone_folders(cwd) if cwd else []
        if gone_folders and owner.session_id in self._worktrees:
            return self._worktrees[owner.session_id]
        for folder in gone_folders:
            if earlier := self._record.last_session_in(folder):
                return earlier.project
        return self._find_project(cwd)

    def _add_batch(self, owner: Owner, batch: Batch, copies: Set[int]) -> None:
        keys = batch.keys()
        if copies.isdisjoint(keys) and not self._record.piece_numbers(keys):
            self._note_written(self._record.add_piece(owner, batch.packed), keys, batch.summary)
        elif not copies >= set(keys):
            entries = zip(keys, unpack(batch.packed.content), strict=True)
            self._add_entries(owner, {key: entry for key, entry in entries if key not in copies})

    def _note_written(self, number: int, new_keys: Iterable[int], summary: Summary | None = None) -> None:
        self.changed[number] = summary
        self._unsaved_keys |= dict.fromkeys(new_keys, number)
        if len(self._unsaved_keys) > _MOST_UNSAVED_KEYS:
            self._save_keys()

    def _save_keys(self) -> None:
        self._record.add_keys(self._unsaved_keys)
        self._unsaved_keys = {}

    def _add_entries(self, owner: Owner, entries: Entries) -> None:
        numbers = self._record.piece_numbers(list(entries))
        new = {key: entry for key, entry in entries.items() if key not in numbers}
        seen_again: dict[int, list[Entry]] = defaultdict(list)
        for key, number in numbers.items():
            seen_again[number].append(entries[key])

        for number in sorted(seen_again, reverse=True):
            piece = self._record.piece(number)
            if _has_room(piece, owner, len(new)):
                self._update(piece, owner, seen_again[number], new)
                new = {}
            else:
                self._update(piece, owner, seen_again[number], {})
        for keys, of_piece in in_pieces(new):
            self._note_written(self._record.add_piece(owner, pack(of_piece)), keys)

    def _update(self, piece: Piece, seen_by: Owner, seen_again: Sequence[Entry], new: Entries) -> None:
        stored = self._record.entries(piece.number)
        by_id = {entry.request.id: entry for entry in stored}
        for entry in seen_again:
            if old := by_id.get(entry.request.id):
                by_id[entry.request.id] = _merged(old, entry, piece, seen_by)
        updated = [*by_id.values(), *new.values()]
        if updated != stored:
            self._record.change_piece(piece.number, pack(updated))
            self._note_written(piece.number, new)

        if seen_by.claude_dir != piece.owner.claude_dir:
            last_at = max(entry.request.answered_at for entry in seen_again)
            self._record.add_sighting(seen_by.claude_dir, piece.number, last_at)


def _gone_folders(cwd: str) -> list[str]:
    """The folder and those above it, short of the first that is still there."""
    return list(takewhile(_has_gone, [cwd, *map(str, PurePath(cwd).parents)]))


def _has_gone(folder: str) -> bool:
    return is_local_path(folder) and not needs_consent(folder) and not os.path.isdir(folder)


def _has_room(piece: Piece, owner: Owner, count: int) -> bool:
    """A piece that the daily log has counted takes no more, or the log would pass over a request that came late."""
    return piece.owner == owner and piece.count + count <= MOST_ENTRIES and piece.logged_until == -math.inf


def _merged(old: Entry, new: Entry, piece: Piece, seen_by: Owner) -> Entry:
    """The best that is known of a request that has been read again."""
    gained_tokens = new.request.output_tokens - old.request.output_tokens
    # In a fork, or in a file that has lost some lines, other requests may surround it. That verdict is worth less.
    is_in_its_place = (
        seen_by.session_id == piece.owner.session_id
        and new.subagent == old.subagent
        and new.previous_tokens == old.previous_tokens
    )
    if is_in_its_place and gained_tokens >= 0:
        best = new
    elif gained_tokens > 0:
        best = replace(old, request=new.request)
    else:
        return old
    if old.request.answered_at < piece.logged_until:  # a reply that ends after midnight stays in the day that has it
        return replace(best, request=replace(best.request, answered_at=old.request.answered_at))
    return best
