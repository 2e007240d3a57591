"""Says what a report covers, and which projects `--project` means."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from tray_app.audit.findings import Finding, last_use_by_project
from tray_app.audit.period import Period, day_of
from tray_app.audit.record import Record
from tray_app.core.projects import Project, labels, possible_labels
from tray_app.host.git_roots import find_project
from tray_app.present.wording import sanitise_line
from tray_app.storage.paths import absolute

_LONGEST_LABEL = 300


class UnknownProject(Exception):
    """No project in the whole history has the name or path that was asked for."""


class Scope(Struct, frozen=True):
    """The folders, time and projects of one report."""

    claude_dirs: Sequence[str]
    period: Period
    names: dict[str, str]  # the projects' labels, by root
    chosen_roots: frozenset[str] | None = None  # None for all projects
    last_day: str | None = None  # that has a request of those projects in any period, if that was looked up

    def narrow(self, findings: Iterable[Finding]) -> list[Finding]:
        chosen = self.chosen_roots
        return [finding for finding in findings if chosen is None or finding.project.root in chosen]

    def chosen_names(self) -> list[str]:
        return sorted(self.names[root] for root in self.chosen_roots or ())


def search_history(record: Record, claude_dirs: Sequence[str], period: Period, wanted: str | None) -> Scope:
    """The scope for the projects that are `wanted`, or for all. They need no request in the period."""
    last_use = last_use_by_project(record, claude_dirs)
    names = labels(last_use)
    roots = _chosen_roots(wanted, last_use, names) if wanted else None
    instants = [at for project, at in last_use.items() if roots is None or project.root in roots]
    return Scope(claude_dirs, period, names, roots, day_of(max(instants)) if instants else None)


def shown(label: str) -> str:
    """A label as the terminal and the page write it. It is not shortened, since namesakes differ at the end."""
    return sanitise_line(label, _LONGEST_LABEL)


def _chosen_roots(wanted: str, projects: Collection[Project], names: dict[str, str]) -> frozenset[str]:
    roots = _roots_called(wanted, projects) | _roots_at(wanted, projects)
    if not roots:
        choices = ", ".join(sorted(map(shown, names.values()))) or "none"
        raise UnknownProject(f"no project is called {shown(wanted)}. There are: {choices}")
    return frozenset(roots)


def _roots_called(name: str, projects: Iterable[Project]) -> set[str]:
    """A label picks its project, and a bare name picks all the projects of that name."""
    return {
        project.root
        for project in projects
        if name == project.root or shown(name) in map(shown, possible_labels(project))
    }


def _roots_at(path: str, projects: Iterable[Project]) -> set[str]:
    """A path picks its project and those inside it."""
    if not re.search(r"[\\/]|^[.~]+$", path):
        return set()
    root = find_project(absolute(path)).root
    return {project.root for project in projects if root in (project.root, *project.parents)}
