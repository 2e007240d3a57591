"""`warmtray doctor`."""

import time

import click

from tray_app.cli.options import with_paths
from tray_app.host.wsl import own_distribution
from tray_app.install.doctor import findings
from tray_app.install.hook_conflicts import folders_in_use
from tray_app.install.private_names import PrivateNames
from tray_app.install.wsl_route import steps_inside_wsl
from tray_app.present.findings import Finding
from tray_app.present.wording import sanitise_line
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths


@click.command()
@click.option("--show-names", is_flag=True, help="Show paths in full, with your name and your projects' in them.")
@with_paths
def doctor(paths: Paths, *, show_names: bool) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 if something is."""
    engine = Engine.load(paths, time.time())
    private_names = PrivateNames([*engine.claude_dirs, *paths.installed()], folders_in_use(engine))

    def print_line(verdict: str, subject: str, text: str) -> None:
        shown = text if show_names else private_names.hide(text)
        click.echo(f"{verdict:<5}{subject + ':':<15}{sanitise_line(shown, 500)}")

    verdicts = set()
    for finding in findings(engine):
        verdict = _verdict(finding)
        verdicts.add(verdict)
        print_line(verdict, finding.subject, finding.text)
        if finding.fix:
            print_line("", "Fix", finding.fix)
    if not show_names:
        click.echo("Your name and your projects' are left out above, so you can paste it. --show-names shows them.")
    if distribution := own_distribution():
        click.echo("\n" + "\n".join(steps_inside_wsl(engine.claude_dirs, distribution)))
    if "FAIL" in verdicts:
        raise SystemExit(1)


def _verdict(finding: Finding) -> str:
    if not finding.fix:
        return "ok"
    return "note" if finding.optional else "FAIL"
