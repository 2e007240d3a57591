"""`warmtray watch`, with the flags of claude-cache-countdown."""

import os

import click
from msgspec.structs import replace

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.notify.notifier import ChannelError
from tray_app.present.messages import describe
from tray_app.runtime.engine import Engine
from tray_app.runtime.run_watch import open_display, run_watch
from tray_app.storage.config import Config
from tray_app.storage.paths import Paths, absolute
from tray_app.storage.user_state import UserState


class _TakesPrefixes(click.Command):
    """claude-cache-countdown takes any unambiguous start of a flag, and its users' scripts may rely on that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def completed(argument: str) -> str:
            name, equals, value = argument.partition("=")
            flags = [flag for option in self.params for flag in option.opts if name[2:] and flag.startswith(name)]
            return flags[0] + equals + value if len(flags) == 1 else argument

        return super().parse_args(ctx, [completed(argument) for argument in args])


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
def watch(
    paths: Paths,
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
    overrides = {key: value for key, value in (("assumed_ttl", ttl), ("cold_ttl", cold_ttl)) if value is not None}
    config = Config(paths.config, overrides)
    if init_config:
        return click.echo(f"Wrote {config.path}" if config.create() else f"{config.path} exists, and stays as it is.")
    if config_file and not os.path.exists(config.path):
        warn([f"there is no {config.path}, so the defaults apply."])
    if not quiet:
        rules = [rule for rule in config.settings.alerts_in_force if config.settings.sound or rule.type == "notify"]
        click.echo("\n  ".join(["Alerts in force:", *(map(describe, rules) if rules else ["none"])]), err=True)
    try:
        shown = open_display(display, interval=interval, once=once)
        return run_watch(Engine(paths, config, UserState(paths)), shown, interval=interval, once=once, quiet=quiet)
    except ChannelError as error:
        raise Refusal(str(error)) from None
