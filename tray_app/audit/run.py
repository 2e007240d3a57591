"""Runs an audit from start to end: updates the record, adds up the report and keeps the daily log."""

import os
import time
from collections.abc import Callable, Sequence

from tray_app.audit.adding_up import build_report, warming_in
from tray_app.audit.daily import DailyLog
from tray_app.audit.findings import Finding, gather_findings
from tray_app.audit.index import Index, Options
from tray_app.audit.period import Period
from tray_app.audit.remembered import deleted_use, period_before
from tray_app.audit.report import PeriodBefore, Report, Warming
from tray_app.audit.scope import Scope, search_history
from tray_app.audit.set_up import read_set_up
from tray_app.audit.upkeep import Upkeep, Warn, no_warnings
from tray_app.claude.layout import projects_folder
from tray_app.core.ledger import Ledger
from tray_app.core.pricing import Prices
from tray_app.core.projects import labels
from tray_app.storage.names import LEDGER
from tray_app.storage.paths import Paths
from tray_app.storage.state_file import StateFile


class Audit:
    """One run over the transcripts of some Claude folders."""

    def __init__(self, paths: Paths, options: Options, warn: Warn = no_warnings) -> None:
        self._paths = paths
        self._warn = warn
        self._upkeep = Upkeep(paths, options, warn)
        self._config = self._upkeep.config
        self._claude_dirs = self._upkeep.claude_dirs
        self._ledger = StateFile(paths.state(LEDGER), Ledger)

    @property
    def prices(self) -> Prices:
        return self._config.prices

    def report(self, period: Period, project: str | None = None) -> Report:
        """Reports on a period, for all projects or for the one with this label, name or path."""
        return self.run(period, project, lambda report, findings, index: report)

    def run[T](self, period: Period, project: str | None, finish: Callable[[Report, Sequence[Finding], Index], T]) -> T:
        """What `finish` makes of the report, while the index is still open for more detail."""

        def use(index: Index, log: DailyLog | None) -> T:
            findings = gather_findings(index, self._claude_dirs, period)
            if project or not findings:
                scope = search_history(index.record, self._claude_dirs, period, project)
            else:
                scope = Scope(self._claude_dirs, period, labels(finding.project for finding in findings))
            findings = scope.narrow(findings)
            return finish(self._report_from(index, scope, findings, log), findings, index)

        self._warn(self._problems())
        return self._upkeep.run(use)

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

    def _report_from(self, index: Index, scope: Scope, findings: Sequence[Finding], log: DailyLog | None) -> Report:
        period = scope.period
        warming = warming_in(period, self._ledger.value.days)
        if scope.chosen_roots:  # neither warming nor the daily log is kept by project
            warming = Warming()
            log = None
        report = build_report(findings, scope, index, warming, read_set_up(self._claude_dirs, self._config))
        if log:
            report.logged_days, report.partly_deleted_days = log.beyond_the_record(self._claude_dirs, period)
            report.deleted_use = deleted_use(report.logged_days + report.partly_deleted_days, index)
        if earlier := period.before(time.time()):
            report.period_before = self._period_before(index, scope, earlier, log)
        return report

    def _period_before(self, index: Index, scope: Scope, earlier: Period, log: DailyLog | None) -> PeriodBefore | None:
        findings = scope.narrow(gather_findings(index, self._claude_dirs, earlier))
        gone, partly_gone = log.beyond_the_record(self._claude_dirs, earlier) if log else ([], [])
        return period_before(earlier, findings, deleted_use(gone + partly_gone, index))
