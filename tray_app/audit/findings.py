"""Gathers the summaries that a report covers, and says whose each is."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec import Struct

from tray_app.audit.database import Damaged
from tray_app.audit.index import Index
from tray_app.audit.period import ALL_TIME, Period
from tray_app.audit.record import Piece, Record, SessionFacts, Stay
from tray_app.audit.summary import Summary
from tray_app.claude.layout import projects_folder
from tray_app.core.projects import Project


class Finding(Struct, gc=False):
    """What one piece of the record holds for a period and a project."""

    session_id: str
    project: Project
    summary: Summary
    piece: int  # the number by which the record gives its entries
    period: Period  # of the entries that count
    branch: str | None
    by_subscription: bool | None


def gather_findings(index: Index, claude_dirs: Sequence[str], period: Period) -> list[Finding]:
    """Those of these folders in the period."""
    return findings_of(index, _pieces_of(index.record, claude_dirs, period))


def findings_of(index: Index, parts: Iterable[tuple[Piece, Period]]) -> list[Finding]:
    """One for each piece that has a request in its period, and for each project that those were made in."""
    findings = []
    for piece, whole_period in parts:
        session = index.record.session(piece.owner)
        if session is None:
            raise Damaged("a session is missing")
        for project, period in _by_project(session, piece, whole_period):
            summary = index.summary(piece, period)
            if summary.usage:
                finding = Finding(
                    session_id=piece.owner.session_id,
                    project=project,
                    summary=summary,
                    piece=piece.number,
                    period=period,
                    branch=session.branch,
                    by_subscription=session.by_subscription,
                )
                findings.append(finding)
    return findings


def last_use_by_project(record: Record, claude_dirs: Sequence[str]) -> dict[Project, float]:
    """For every project that these folders ever had, when it was last used."""
    last_use: dict[Project, float] = {}
    for piece, _period in _pieces_of(record, claude_dirs, ALL_TIME):
        if session := record.session(piece.owner):
            for project, period in _by_project(session, piece, ALL_TIME):
                last_at = min(piece.last_at, period.until)
                last_use[project] = max(last_at, last_use.get(project, last_at))
    return last_use


def _by_project(session: SessionFacts, piece: Piece, period: Period) -> Iterator[tuple[Project, Period]]:
    """Cuts a period where the session moved. Gives the parts that the piece reaches into, each with its project."""
    since = period.since
    for stay in (*session.earlier_stays, Stay(session.project, math.inf)):
        until = min(period.until, math.nextafter(stay.left_at, math.inf))
        if since <= piece.last_at and piece.first_at < until:
            yield stay.project, Period(since, until)
        since = max(since, until)


def with_former_places(record: Record, claude_dirs: Sequence[str]) -> set[str]:
    """The folders, and the places that they were moved from, however many moves ago."""
    folders = set(claude_dirs)
    former = _abandoned(_sources_of(record, folders) - folders)
    while former:
        folders |= former
        # A folder that went from A to B to C may hold only A's sessions by now. B is known by having held them too.
        in_between = {place for folder in former for place in record.folders_with_copies_from(folder)}
        related = _sources_of(record, former) | in_between
        former = _abandoned(related - folders)
    return folders


def _sources_of(record: Record, claude_dirs: set[str]) -> set[str]:
    """The other folders whose requests have been seen in these."""
    return {piece.owner.claude_dir for piece, _last_at in record.sightings(claude_dirs)}


def _abandoned(claude_dirs: set[str]) -> set[str]:
    """Those without transcripts. The folder itself is no sign: any program that still looks there makes it again."""
    return {folder for folder in claude_dirs if not os.path.isdir(projects_folder(folder))}


def _pieces_of(record: Record, claude_dirs: Sequence[str], period: Period) -> Iterator[tuple[Piece, Period]]:
    """The folders' own pieces, and the parts of others that were copied into them."""
    folders = with_former_places(record, claude_dirs)
    copied_until: dict[int, float] = {}
    for piece, last_at in sorted(record.sightings(claude_dirs), key=lambda sighting: sighting[1]):
        copied_until[piece.number] = math.nextafter(last_at, math.inf)

    real_path = cache(os.path.realpath)  # a folder may have moved, and left a link behind
    for piece in record.pieces_in(period):
        if real_path(piece.owner.claude_dir) in folders:
            yield piece, period
        elif piece.number in copied_until:
            yield piece, Period(period.since, min(period.until, copied_until[piece.number]))
