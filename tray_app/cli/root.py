"""The `warmtray` command. With no subcommand it runs the tray."""

import os
import sys

import click

from tray_app import __version__
from tray_app.cli.options import claude_dir_option, warn
from tray_app.cli.subcommands import Subcommands
from tray_app.storage.paths import Paths
lazy from tray_app.host.mac_app import is_app
lazy from tray_app.install import app_bundle
lazy from tray_app.install.xdg_folders import move_into_library
lazy from tray_app.runtime.run_tray import run_tray
lazy from tray_app.storage.tray_lock import AlreadyRunning


@click.group(cls=Subcommands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@claude_dir_option
@click.option("--config-dir", metavar="DIR", help="Stands in for $CLAUDE_CONFIG_DIR, where that cannot be set.")
@click.version_option(__version__, prog_name="warmtray", message="%(prog)s %(version)s")
@click.pass_context
def warmtray(context: click.Context, claude_dirs: tuple[str, ...], config_dir: str | None) -> None:
    """Counts down the prompt caches of your Claude Code sessions. With no command, runs the tray."""
    if config_dir:
        os.environ["CLAUDE_CONFIG_DIR"] = config_dir
    if sys.platform == "darwin" and "XDG_STATE_HOME" in os.environ:
        warn(move_into_library(Paths.find()))
    if context.invoked_subcommand is None:
        if sys.platform == "darwin":
            _hand_over_to_the_app()
        _run_tray(Paths.find(claude_dirs).with_installed())


def _hand_over_to_the_app() -> None:
    """Runs this command in warmtray.app, and ends with it. Returns if this process has to be the tray."""
    if is_app():
        return
    if problem := app_bundle.problem():
        warn([f"{app_bundle.location()}: {problem}. {app_bundle.WITHOUT_IT} `warmtray install` builds it."])
        return
    sys.exit(app_bundle.run_in_foreground(sys.argv[1:]))


def _run_tray(paths: Paths) -> None:
    try:
        run_tray(paths)
    except AlreadyRunning:
        click.echo("warmtray is already running. If you see no icon, try `warmtray doctor`.", err=True)
