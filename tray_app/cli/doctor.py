"""`warmtray doctor`."""

import click

from tray_app.cli.options import with_paths
from tray_app.install.doctor import findings
from tray_app.present.findings import Finding
from tray_app.present.wording import sanitise_line
from tray_app.storage.names import LOG
from tray_app.storage.paths import Paths


@click.command()
@with_paths
def doctor(paths: Paths) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 if something is."""
    verdicts = set()
    for finding in findings(paths):
        verdict = _verdict(finding)
        verdicts.add(verdict)
        _print_line(verdict, finding.subject, finding.text)
        if finding.fix:
            _print_line("", "Fix", finding.fix)
    click.echo(f"The tray's log is {paths.log(LOG)}")
    if "FAIL" in verdicts:
        raise SystemExit(1)


def _verdict(finding: Finding) -> str:
    if not finding.fix:
        return "ok"
    return "note" if finding.optional else "FAIL"


def _print_line(verdict: str, subject: str, text: str) -> None:
    click.echo(f"{verdict:<5}{subject + ':':<15}{sanitise_line(text, 500)}")
