"""Lists the subcommands of `warmtray`, in the order of its help.

Each is imported only when it is asked for, because loading them all would slow every one of them.
"""

from collections.abc import Callable

import click

lazy from tray_app.cli.check import check
lazy from tray_app.cli.demo import demo
lazy from tray_app.cli.doctor import doctor
lazy from tray_app.cli.done import done
lazy from tray_app.cli.go import go
lazy from tray_app.cli.hold import hold
lazy from tray_app.cli.install import install, uninstall
lazy from tray_app.cli.mute import mute, unmute
lazy from tray_app.cli.report import report
lazy from tray_app.cli.run import run
lazy from tray_app.cli.status import status
lazy from tray_app.cli.watch import watch

_LOADERS: dict[str, Callable[[], click.Command]] = {
    "demo": lambda: demo,
    "status": lambda: status,
    "go": lambda: go,
    "done": lambda: done,
    "watch": lambda: watch,
    "check": lambda: check,
    "mute": lambda: mute,
    "unmute": lambda: unmute,
    "report": lambda: report,
    "hold": lambda: hold,
    "run": lambda: run,
    "install": lambda: install,
    "uninstall": lambda: uninstall,
    "doctor": lambda: doctor,
}


class Subcommands(click.Group):
    """A group whose commands are those that are listed above."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LOADERS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        load = _LOADERS.get(cmd_name)
        return load() if load else None
