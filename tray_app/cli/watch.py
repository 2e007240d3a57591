"""`warmtray watch`, with the flags of claude-cache-countdown."""

import os

import click
from msgspec.structs import replace

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.core.settings import Settings
from tray_app.notify.notifier import ChannelError
from tray_app.present.messages import describe
from tray_app.runtime.engine import Engine
from tray_app.runtime.run_watch import run_watch
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths, absolute
from tray_app.storage.user_state import UserState
from tray_app.terminal.choose import open_display


class _TakesPrefixes(click.Command):
    """claude-cache-countdown takes any unambiguous start of a flag, and its users' scripts may rely on that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [self._completed(argument) for argument in args])

    def _completed(self, argument: str) -> str:
        start, equals, value = argument.partition("=")
        flags = [flag for option in self.params for flag in option.opts if flag.startswith(start)]
        if len(start) > len("--") and len(flags) == 1:
            return flags[0] + equals + value
        return argument


@click.command(cls=_TakesPrefixes)
@click.option("--ttl", type=click.IntRange(1, 86400), help="Seconds, for sessions that recorded none.  [default: 295]")
@click.option("--interval", type=click.FloatRange(0, 3600, min_open=True), default=1, help="Seconds between updates.")
@click.option("--once", is_flag=True, help="Update once and exit, with no alerts.")
@click.option("--display", type=click.Choice(["auto", "windows", "ansi", "tmux", "stdout"]), default="auto")
@click.option("--quiet", is_flag=True, help="No alerts.")
@click.option("--config", "config_file", type=click.Path(dir_okay=False), help="Use this config file.")
@click.option("--init-config", is_flag=True, help="Write a starting config, unless there is one, and exit.")
@click.option("--cold-ttl", type=click.IntRange(0), help="Seconds for which a cold session stays.  [default: 600]")
@with_paths
def watch(  # noqa: PLR0913  (one for each flag)
    paths: Paths,
    *,
    ttl: int | None,
    interval: float,
    once: bool,
    display: str,
    quiet: bool,
    config_file: str | None,
    init_config: bool,
    cold_ttl: int | None,
) -> None:
    """Show the countdown in the terminal, its title or tmux."""
    if config_file:
        paths = replace(paths, config=absolute(config_file))
    flags = {"assumed_ttl": ttl, "cold_ttl": cold_ttl}
    config = Config(paths.config, {key: value for key, value in flags.items() if value is not None})
    if init_config:
        was_written = config.create()
        click.echo(f"Wrote {config.path}" if was_written else f"{config.path} exists, and stays as it is.")
        return
    if config_file and not os.path.exists(config.path):
        warn([f"there is no {config.path}, so the defaults apply."])
    if not quiet:
        _list_alerts(config.settings)
    try:
        shown = open_display(display, interval=interval, once=once)
        run_watch(Engine(paths, config, UserState(paths)), shown, interval=interval, once=once, quiet=quiet)
    except ChannelError as error:
        raise Refusal(str(error)) from None


def _list_alerts(settings: Settings) -> None:
    lines = [describe(rule) for rule in settings.alerts_in_force if settings.sound or rule.type == "notify"]
    click.echo("\n  ".join(["Alerts in force:", *(lines or ["none"])]), err=True)
