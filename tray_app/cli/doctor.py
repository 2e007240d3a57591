"""`warmtray doctor`."""

import click

from tray_app.cli.options import with_paths
from tray_app.install.doctor import findings
from tray_app.present.wording import sanitise_line
from tray_app.storage.names import LOG
from tray_app.storage.paths import Paths


@click.command()
@with_paths
def doctor(paths: Paths) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 if something is."""
    failed = False
    for finding in findings(paths):
        verdict = "ok" if not finding.fix else "note" if finding.optional else "FAIL"
        failed |= verdict == "FAIL"
        click.echo(f"{verdict:<5}{finding.subject + ':':<15}{sanitise_line(finding.text, 500)}")
        if finding.fix:
            click.echo(f"{'':<5}{'Fix:':<15}{sanitise_line(finding.fix, 500)}")
    click.echo(f"The tray's log is {paths.log(LOG)}")
    if failed:
        raise SystemExit(1)
