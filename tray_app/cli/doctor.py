"""`warmtray doctor`."""

import click

from tray_app.cli.options import with_places
from tray_app.core.wording import plain
from tray_app.install.checks import findings
from tray_app.system.names import LOG
from tray_app.system.places import Places


@click.command()
@with_places
def doctor(places: Places) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 if something is."""
    failed = False
    for finding in findings(places):
        verdict = "ok" if not finding.fix else "note" if finding.optional else "FAIL"
        failed |= verdict == "FAIL"
        click.echo(f"{verdict:<5}{finding.subject + ':':<15}{plain(finding.text, 500)}")
        if finding.fix:
            click.echo(f"{'':<5}{'Fix:':<15}{plain(finding.fix, 500)}")
    click.echo(f"The tray's log is {places.log(LOG)}")
    if failed:
        raise SystemExit(1)
