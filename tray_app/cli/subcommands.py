"""Lists the subcommands of `warmtray`, in the order of its help. To add one, add a function here.

Each is imported only when it is asked for, because loading them all would slow every one of them.
"""

from collections.abc import Callable

import click

_loaders: dict[str, Callable[[], click.Command]] = {}


class Subcommands(click.Group):
    """A group whose commands are those that are listed below."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_loaders)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        load = _loaders.get(cmd_name)
        return load() if load else None


def _subcommand(load: Callable[[], click.Command]) -> None:
    """Lists a command under the name of the function that loads it."""
    _loaders[load.__name__] = load


@_subcommand
def demo() -> click.Command:
    from tray_app.cli.demo import demo

    return demo


@_subcommand
def status() -> click.Command:
    from tray_app.cli.status import status

    return status


@_subcommand
def go() -> click.Command:
    from tray_app.cli.go import go

    return go


@_subcommand
def done() -> click.Command:
    from tray_app.cli.done import done

    return done


@_subcommand
def watch() -> click.Command:
    from tray_app.cli.watch import watch

    return watch


@_subcommand
def check() -> click.Command:
    from tray_app.cli.check import check

    return check


@_subcommand
def mute() -> click.Command:
    from tray_app.cli.mute import mute

    return mute


@_subcommand
def unmute() -> click.Command:
    from tray_app.cli.mute import unmute

    return unmute


@_subcommand
def report() -> click.Command:
    from tray_app.cli.report import report

    return report


@_subcommand
def hold() -> click.Command:
    from tray_app.cli.hold import hold

    return hold


@_subcommand
def run() -> click.Command:
    from tray_app.cli.run import run

    return run


@_subcommand
def install() -> click.Command:
    from tray_app.cli.install import install

    return install


@_subcommand
def uninstall() -> click.Command:
    from tray_app.cli.install import uninstall

    return uninstall


@_subcommand
def doctor() -> click.Command:
    from tray_app.cli.doctor import doctor

    return doctor
