"""The program that the tray starts to have an audit run, so that the audit's memory is not the tray's.

The tray imports this module only to start it, which is why most imports are lazy.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
lazy import argparse
lazy from datetime import date

import msgspec

from tray_app.core.projects import Project
from tray_app.host.children import module_command
from tray_app.host.lazy_imports import import_lazily
lazy from tray_app.audit import figures
lazy from tray_app.audit.findings import gather_findings
lazy from tray_app.audit.index import Options
lazy from tray_app.audit.page import write_page
lazy from tray_app.audit.period import Period, midnight, usual_start
lazy from tray_app.audit.run import Audit
lazy from tray_app.audit.upkeep import Upkeep
lazy from tray_app.files.jsonfile import FileProblem
lazy from tray_app.storage.paths import Paths
lazy from tray_app.storage.user_state import Today, UserState

_NICENESS = 10


def command(claude_dirs: Sequence[str], page_path: str | None) -> list[str]:
    """The command that writes the report's page, or with no page records today's loss. Both keep the record."""
    options = [] if page_path is None else ["--page", page_path]
    return module_command(__name__, *options, *claude_dirs)


def as_input(worktrees: Mapping[str, Project]) -> bytes:
    """What the command reads: the projects that sessions were seen in, by session id."""
    return json.dumps(msgspec.to_builtins(worktrees)).encode()


def main() -> None:
    import_lazily()
    parser = argparse.ArgumentParser()
    parser.add_argument("--page")
    parser.add_argument("claude_dirs", nargs="+")
    arguments = parser.parse_args()
    worktrees = msgspec.convert(json.loads(sys.stdin.buffer.read()), dict[str, Project])
    try:
        if arguments.page:
            _write_page(arguments.claude_dirs, worktrees, arguments.page)
        else:
            _record_todays_loss(arguments.claude_dirs, worktrees)
    except (FileProblem, OSError) as error:
        sys.exit(str(error))


def _write_page(claude_dirs: Sequence[str], worktrees: Mapping[str, Project], path: str) -> None:
    audit = Audit(Paths.find(claude_dirs), Options(worktrees=worktrees))
    write_page(audit, Period(since=usual_start(date.today())), None, path)


def _record_todays_loss(claude_dirs: Sequence[str], worktrees: Mapping[str, Project]) -> None:
    """It runs all day long, so it makes no report."""
    if sys.platform != "win32":
        os.nice(_NICENESS)  # nobody is waiting for it

    paths = Paths.find(claude_dirs)
    problems: list[str] = []
    upkeep = Upkeep(paths, Options(worktrees=worktrees), problems.extend)
    period = Period(since=midnight(upkeep.today))
    findings = upkeep.run(lambda index, log: gather_findings(index, upkeep.claude_dirs, period))
    lost_usd = figures.cost_of_rewrites(figures.losses_among(figures.rewrite_items(findings)))
    today = Today(upkeep.today.isoformat(), lost_usd)
    today_file = UserState(paths).today
    if today_file.value != today:  # else it spares the lock, whose library is slow to import
        today_file.update(lambda _: today)
    if problems:  # the menu must say that history is not being kept
        sys.exit(problems[-1])


if __name__ == "__main__":
    main()
