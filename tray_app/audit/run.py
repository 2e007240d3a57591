"""Runs an audit from start to end: updates the record, adds up the report and keeps the daily log."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import date

from tray_app.audit.adding_up import build_report, warming_in
from tray_app.audit.daily import DailyLog
from tray_app.audit.findings import Finding, gather_findings
from tray_app.audit.index import Index, Progress
from tray_app.audit.opening import with_index
from tray_app.audit.period import Period
from tray_app.audit.report import Report, Warming
from tray_app.claude.layout import projects_folder
from tray_app.core.ledger import Ledger
from tray_app.core.projects import Project
from tray_app.host.git_roots import find_project
from tray_app.storage.config import Config
from tray_app.storage.names import DAILY_LOG, LEDGER
from tray_app.storage.paths import Paths, absolute
from tray_app.storage.state_file import StateFile

Warn = Callable[[Iterable[str]], None]


def _no_progress(total_bytes: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done_bytes: None)


def _no_warnings(problems: Iterable[str]) -> None:
    pass


class Audit:
    """One run over the transcripts of some Claude folders."""

    def __init__(self, paths: Paths, *, warn: Warn = _no_warnings, progress: Progress = _no_progress) -> None:
        self._paths = paths
        self._warn = warn
        self._progress = progress
        self._config = Config(paths.config)
        self._ledger = StateFile(paths.state(LEDGER), Ledger)
        self._claude_dirs = paths.all_claude_dirs(self._config.settings.claude_dirs)
        # Taken before any reading, so that a day that ends during the run is not logged without its last requests.
        self._today = date.today()

    def report(self, period: Period, project: str | None = None) -> Report:
        """Reports on a period, for all projects or for the one with this name or path."""
        self._warn(self._problems())
        return with_index(
            self._paths, self._config, lambda index: self._report_from(index, period, project), self._warn
        )

    def _problems(self) -> list[str]:
        problems = list(self._config.problems)
        if self._ledger.problem:
            problems.append(self._ledger.problem)
        if self._paths.has_explicit_dirs:
            problems += [
                f"{folder} has no projects folder. Transcripts are read from projects/NAME/ inside it."
                for folder in self._paths.claude_dirs
                if os.path.isdir(folder) and not os.path.isdir(projects_folder(folder))
            ]
        return problems

    def _report_from(self, index: Index, period: Period, project: str | None) -> Report:
        log = self._update(index)
        findings = gather_findings(index, self._claude_dirs, period)
        if project:  # neither warming nor the daily log is kept by project
            return build_report(self._of_project(findings, project), period, index, Warming(), self._config.settings)
        warming = warming_in(period, self._ledger.value.days)
        report = build_report(findings, period, index, warming, self._config.settings)
        if log:
            report.logged_days, report.partly_deleted_days = log.beyond_the_record(self._claude_dirs, period)
        return report

    def _update(self, index: Index) -> DailyLog | None:
        """Brings the record and the daily log up to date. The record's lock guards the log too."""
        index.update(self._claude_dirs, self._progress)
        index.commit()
        log = None
        try:
            log = DailyLog(self._paths.state(DAILY_LOG), index)
            # A line is for good, so it waits for the user's own prices and wake prefixes.
            if self._config.is_applied and index.record.is_on_disk:
                log.add_finished_days(self._today)
        except OSError as error:
            self._warn([f"cannot keep the daily log: {error}"])
        return log

    def _of_project(self, findings: Sequence[Finding], name_or_path: str) -> list[Finding]:
        is_wanted = _project_test(name_or_path)
        wanted = [finding for finding in findings if is_wanted(finding.project)]
        if findings and not wanted:
            names = sorted({finding.project.name for finding in findings})
            self._warn([f"no project in this period is called {name_or_path}. There are: {', '.join(names)}"])
        return wanted


def _project_test(name_or_path: str) -> Callable[[Project], bool]:
    """A name picks the projects of that name. A path picks its project and those inside it."""
    is_path = re.search(r"[\\/]|^[.~]+$", name_or_path)
    root = find_project(absolute(name_or_path)).root if is_path else None

    def is_wanted(project: Project) -> bool:
        return name_or_path in (project.name, project.root) or root in (project.root, *project.parents)

    return is_wanted
