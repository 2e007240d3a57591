"""`warmtray install` and `warmtray uninstall`."""

import sys
from collections.abc import Sequence

import click

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.install.installation import Choices, Installation, installed_extras
from tray_app.install.removal import USER_DATA, Removal
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.command()
@_yes_option
@click.option("--no-autostart", is_flag=True, help="Neither start the tray now nor at login.")
@click.option("--statusline", is_flag=True, help="Add the countdown to Claude Code's status line.")
@click.option("--hold", is_flag=True, help="Add the mod that `warmtray hold` needs. It sends nothing until asked.")
@with_paths
def install(paths: Paths, *, yes: bool, no_autostart: bool, statusline: bool, hold: bool) -> None:
    """Register the hooks, and start the tray now and at every login."""
    choices = Choices(status_line=statusline, hold=hold, autostart=not no_autostart)
    is_interactive = not yes and sys.stdin.isatty()
    if is_interactive:
        choices = _offer_extras(choices, already=installed_extras(paths))
    installation = Installation(paths, choices)
    for path in installation.up_to_date:
        click.echo(f"{path} is up to date.")
    if installation.client is None:
        warn(["Claude Code's version is unknown, so only the long-standing hook events are registered."])
    if not installation.steps:
        installation.remember_folders()
        warn(installation.obstacles())
        return
    _get_consent(installation.steps, yes=yes)
    warnings = installation.carry_out()
    warn([*warnings, *installation.obstacles()])
    if is_interactive:
        _offer_to_confirm_cold_sends(Config(installation.config_path()))
    click.echo("Installed. `warmtray doctor` checks the set-up, and `warmtray uninstall` undoes it.")


@click.command()
@_yes_option
@click.option("--purge", is_flag=True, help=f"Also delete {USER_DATA}.")
@with_paths
def uninstall(paths: Paths, *, yes: bool, purge: bool) -> None:
    """Undo `warmtray install` and stop the tray."""
    removal = Removal(paths, purge=purge)
    if paths.has_explicit_dirs and removal.unnamed_folders:
        raise Refusal(
            f"warmtray is also installed in {', '.join(removal.unnamed_folders)}, and `uninstall` undoes it "
            "everywhere. Run it without --claude-dir, then `warmtray install` for each folder that you keep."
        )
    _get_consent(removal.steps(), yes=yes)
    kept = removal.carry_out()
    warn(removal.leftovers())
    click.echo("Uninstalled. These are yours, and stay:" if kept else "Uninstalled.")
    for path in kept:
        click.echo(f"  {path}")


def _offer_extras(choices: Choices, *, already: Choices) -> Choices:
    if not (choices.status_line or already.status_line):
        question = "Show the countdown in Claude Code's status line? A status line of your own stays."
        choices = choices._replace(status_line=click.confirm(question, default=True))
    if not (choices.hold or already.hold):
        question = "Set up keeping caches warm? It adds a mod to Claude Code, which spends nothing until you ask."
        choices = choices._replace(hold=click.confirm(question, default=False))
    return choices


def _offer_to_confirm_cold_sends(config: Config) -> None:
    question = "Before a prompt goes to a large, expired session, should warmtray stop it once and ask you?"
    if config.settings.cold_send == "note" and click.confirm(question):
        config.set(cold_send="confirm")


def _get_consent(steps: Sequence[str], *, yes: bool) -> None:
    """Shows the steps, and ends the command unless the user agrees to them."""
    click.echo("This will:")
    for step in steps:
        click.echo(f"  - {step}")
    try:
        agrees = yes or click.confirm("Go ahead?", default=True)
    except click.Abort:
        click.echo()
        raise click.ClickException("Nothing was changed. To go ahead without being asked, add --yes.") from None
    if not agrees:
        click.echo("Nothing was changed.", err=True)
        raise SystemExit(1)
