"""The `warmtray` command. With no subcommand it runs the tray."""

import gc
import importlib
import io
import os
import sys

import click

from tray_app import __version__
from tray_app.cli.options import claude_dir_option
from tray_app.storage.paths import Paths

# Each is the function of that name in the module beside it.
_COMMANDS = {
    "demo": "demo",
    "status": "status",
    "watch": "watch",
    "check": "check",
    "mute": "mute",
    "unmute": "mute",
    "report": "report",
    "hold": "hold",
    "run": "run",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
}


class _LateGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(importlib.import_module(f"tray_app.cli.{module}"), cmd_name) if module else None


@click.group(cls=_LateGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@claude_dir_option
@click.option("--config-dir", metavar="DIR", help="Stands in for $CLAUDE_CONFIG_DIR, where that cannot be set.")
@click.version_option(__version__, prog_name="warmtray", message="%(prog)s %(version)s")
@click.pass_context
def warmtray(context: click.Context, claude_dirs: tuple[str, ...], config_dir: str | None) -> None:
    """Counts down the prompt caches of your Claude Code sessions. With no command, runs the tray."""
    if config_dir:
        os.environ["CLAUDE_CONFIG_DIR"] = config_dir
    if context.invoked_subcommand is None:
        from tray_app.runtime.run_tray import run_tray
        from tray_app.storage.tray_lock import AlreadyRunning

        try:
            run_tray(Paths.find(claude_dirs).with_installed())
        except AlreadyRunning:
            click.echo("warmtray is already running. If you see no icon, try `warmtray doctor`.", err=True)


def main() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # Windows, with no console
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        warmtray(prog_name="warmtray", windows_expand_args=False)
    finally:
        gc.freeze()  # spares the exit a last collection
