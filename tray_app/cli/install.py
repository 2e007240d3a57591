"""`warmtray install` and `warmtray uninstall`."""

import os
import sys
from collections.abc import Sequence

import click

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.host.children import start_detached
from tray_app.install import autostart, entries, footprint, mod
from tray_app.install.programs import Version, client_version, tray_command
from tray_app.install.settings_file import SettingsFile
from tray_app.storage.config import Config
from tray_app.storage.config_location import config_path, own_config_path
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import running_tray_pid

_USER_DATA = "your config, mutes, holds, daily log and warming records"
_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.command()
@_yes_option
@click.option("--no-autostart", is_flag=True, help="Neither start the tray now nor at login.")
@click.option("--statusline", is_flag=True, help="Add the countdown to Claude Code's status line.")
@click.option("--hold", is_flag=True, help="Add the mod that `warmtray hold` needs. It sends nothing until asked.")
@with_paths
def install(paths: Paths, yes: bool, no_autostart: bool, statusline: bool, hold: bool) -> None:
    """Register the hooks, and start the tray now and at every login."""
    folders = paths.present_dirs() if not paths.has_explicit_dirs else list(paths.claude_dirs)
    client, files, steps = client_version(), [SettingsFile(folder) for folder in folders], []
    with_mod = []
    for file in files:
        planned = file.planned(client, status_line=statusline, hold=hold)
        is_current = planned == file.read()
        if entries.holds_sessions(planned) and not (is_current and mod.is_current(paths, file.claude_dir)):
            with_mod.append(file.claude_dir)
            steps.append(f"Put the mod for `warmtray hold` in {mod.folder_in(file.claude_dir)}, and enable it")
        if is_current:
            click.echo(f"{file.path} is up to date.")
            continue
        steps.append(f"Register hooks in {file.path}: {', '.join(entries.installed(planned, entries.HOOK))}")
        if statusline:
            steps.append("Add the countdown to the status line" + ", after yours" * ("statusLine" in file.read()))
        if file.needs_backup():
            steps.append(f"Keep a backup in {file.backup_path}")
    lead, *sharing = footprint.sharing_order((*paths.installed(), *folders))
    shared = own_config_path(lead)
    for folder in sharing if os.path.exists(shared) else ():
        if config_path(folder) != shared and not os.path.exists(own_config_path(folder)):
            steps.append(f"Apply {shared}, with its warming settings, to {folder} too")
    if not no_autostart:
        steps.append(f"Start the tray now, and at every login through {autostart.location()}")
    if client is None:
        warn(["Claude Code's version is unknown, so only the long-standing hook events are registered."])
    if steps:
        _ask(steps, yes)

    known = paths.installed() or folders
    footprint.record_install(paths, folders, [] if no_autostart else [os.path.dirname(autostart.location())])
    if not steps:
        return
    for folder in with_mod:
        mod.copy_in(paths, folder)
    for file in files:
        file.install(client, status_line=statusline, hold=hold)
    for folder in with_mod:
        _load_mod(folder, client)
    config = Config(config_path(folders[0]))  # the folder may just have come to share one
    question = "Before a prompt goes to a large, expired session, should warmtray stop it once and ask you?"
    if not yes and config.settings.cold_send == "note" and sys.stdin.isatty() and click.confirm(question):
        config.set(cold_send="confirm")
    if not no_autostart:
        command = tray_command(lead)
        autostart.enable(command)
        footprint.stop_tray(paths)  # it may be an older version
        start_detached(command)
    elif not set(folders).issubset(known) and running_tray_pid(paths):
        warn(["the tray that is running shows a new Claude folder once it is started again."])
    click.echo("Installed. `warmtray doctor` checks the set-up, and `warmtray uninstall` undoes it.")


@click.command()
@_yes_option
@click.option("--purge", is_flag=True, help=f"Also delete {_USER_DATA}.")
@with_paths
def uninstall(paths: Paths, yes: bool, purge: bool) -> None:
    """Undo `warmtray install` and stop the tray."""
    named = set(map(os.path.realpath, paths.claude_dirs))
    others = [folder for folder in paths.installed() if os.path.realpath(folder) not in named]
    if others and paths.has_explicit_dirs:
        raise Refusal(
            f"warmtray is also installed in {', '.join(others)}, and `uninstall` undoes it everywhere. "
            "Run it without --claude-dir, then `warmtray install` for each folder that you keep."
        )
    folders = [*paths.claude_dirs, *others]
    files = [SettingsFile(folder) for folder in folders]
    steps = [f"Take our entries out of {file.path}" for file in files if file.has_ours()]
    steps += [f"Delete the mod in {path}" for path in map(mod.folder_in, folders) if os.path.exists(path)]
    if autostart.is_enabled():
        steps.append(f"Remove the login entry {autostart.location()}")
    steps.append("Stop the tray and delete its working files")
    steps.append(f"Delete {_USER_DATA}" if purge else f"Keep {_USER_DATA}; --purge deletes them")
    _ask(steps, yes)
    for file in files:
        file.uninstall(purge=purge)
        mod.remove(file.claude_dir)
    autostart.disable()
    footprint.stop_tray(paths)
    kept = footprint.remove_files(paths, folders, purge=purge)
    kept += filter(os.path.exists, (file.backup_path for file in files))
    click.echo("\n  ".join(["Uninstalled." + " These are yours, and stay:" * bool(kept), *kept]))


def _load_mod(claude_dir: str, client: Version | None) -> None:
    if obstacle := mod.why_it_cannot_load(claude_dir, client):
        cause, remedy = obstacle
        warn([f"`warmtray hold` cannot work yet: {cause}. {remedy}"])
    elif not mod.load_in_open_sessions(claude_dir):
        warn(["`claude plugin install` could not be run, so open sessions get the mod when they are next started."])


def _ask(steps: Sequence[str], yes: bool) -> None:
    click.echo("\n  - ".join(["This will:", *steps]))
    try:
        if yes or click.confirm("Go ahead?", default=True):
            return
    except click.Abort:
        click.echo()
        raise click.ClickException("Nothing was changed. To go ahead without being asked, add --yes.") from None
    click.echo("Nothing was changed.", err=True)
    raise SystemExit(1)
