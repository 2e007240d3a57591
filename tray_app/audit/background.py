"""The program that the tray starts to have an audit run, so that the audit's memory is not the tray's.

The tray imports this module only for `command`, which is why the rest imports late.
"""

import os
import sys
from collections.abc import Sequence

from tray_app.host.children import module_command

_NICENESS = 10


def command(claude_dirs: Sequence[str], page_path: str | None) -> list[str]:
    """The command that writes the report's page, or with no page records today's loss. Both keep the daily log."""
    options = [] if page_path is None else ["--page", page_path]
    return module_command(__name__, *options, *claude_dirs)


def main() -> None:
    import argparse

    from tray_app.files.jsonfile import FileProblem

    parser = argparse.ArgumentParser()
    parser.add_argument("--page")
    parser.add_argument("claude_dirs", nargs="+")
    arguments = parser.parse_args()
    try:
        if arguments.page:
            _write_page(arguments.claude_dirs, arguments.page)
        else:
            _record_todays_loss(arguments.claude_dirs)
    except (FileProblem, OSError) as error:
        sys.exit(str(error))


def _write_page(claude_dirs: Sequence[str], path: str) -> None:
    from datetime import date

    from tray_app.audit.page import write_page
    from tray_app.audit.period import Period, usual_start
    from tray_app.audit.run import Audit
    from tray_app.storage.paths import Paths

    write_page(Audit(Paths.find(claude_dirs)), Period(since=usual_start(date.today())), None, path)


def _record_todays_loss(claude_dirs: Sequence[str]) -> None:
    from datetime import date

    from tray_app.audit.period import Period, midnight
    from tray_app.audit.run import Audit
    from tray_app.storage.paths import Paths
    from tray_app.storage.user_state import Today, UserState

    if sys.platform != "win32":
        os.nice(_NICENESS)  # nobody is waiting for it
    paths = Paths.find(claude_dirs)
    today = date.today()
    report = Audit(paths).report(Period(since=midnight(today)))
    UserState(paths).today.update(lambda _: Today(today.isoformat(), report.lost_total_usd))


if __name__ == "__main__":
    main()
