"""Gathers the summaries that a report covers, and says whose each is."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from tray_app.audit.index import Index
from tray_app.audit.period import Period
from tray_app.audit.summary import Summary
from tray_app.core.projects import Project
from tray_app.host.git_roots import find_project


class Finding(Struct, gc=False):
    """What one transcript holds for a period."""

    session_id: str
    project: Project
    summary: Summary
    path: str  # by which the index gives its steps, for the page's timelines
    branch: str | None  # None for a sub-agent, which may be on a branch of its own


def gather_findings(index: Index, claude_dirs: Sequence[str], period: Period) -> list[Finding]:
    """One for each transcript with a request in the period."""
    # A sub-agent may work in a folder of its own, and still belongs to its session's project.
    session_folders = {file.session_id: file.cwd for file in index.files.values() if file.cwd and not file.is_agent}
    project_of = cache(find_project)
    findings = []
    for path, file, summary in index.summaries(claude_dirs, period):
        if summary.usage:
            folder = session_folders.get(file.session_id, file.cwd)
            branch = None if file.is_agent else file.branch
            findings.append(Finding(file.session_id, project_of(folder), summary, path, branch))
    return findings
