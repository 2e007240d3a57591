"""`warmtray run`, with the flags of claude-thermos."""

import os
import re
import shutil
from itertools import islice

import click

from tray_app.claude.layout import default_claude_dir
from tray_app.claude.settings import is_switched_on
from tray_app.cli.options import with_paths
from tray_app.proxy.launch import launch, say
from tray_app.proxy.setup import Schedule
from tray_app.storage.paths import Paths

_SECONDS = click.FloatRange(0, 86400, min_open=True)


def _variables(name: str) -> list[str]:
    return [f"CLAUDE_THERMOS_{name}", f"CLAUDE_WARMER_{name}"]


def _cycles(context: click.Context, parameter: click.Parameter, text: str) -> int | None:
    if text.lower() != "auto" and not text.isdecimal():
        raise click.BadParameter("give a whole number or auto. To pass -n to Claude Code, put it after --.")
    return int(text) if text.isdecimal() else None


class _PassesOn(click.Command):
    """Takes only whole options of ours. click would find -n inside any value that starts with a dash."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params for flag in option.opts if flag.startswith("-")}
        ours: list[str] = []
        theirs: list[str] = []
        for word in (words := iter(args)):
            if word == "--":
                rest = list(words)
                # As in `mcp add NAME -- COMMAND`, it is then Claude Code's own.
                theirs += [word, *rest] if theirs and rest and not rest[0].startswith("-") else rest
            elif word in flags:
                ours += [word, *islice(words, 1)]
            elif word == "--help" or word.partition("=")[0] in flags or re.fullmatch(r"-n(\d+|auto)", word):
                ours.append(word)
            else:
                theirs.append(word)
        return super().parse_args(ctx, [*ours, "--", *theirs] if theirs else ours)


@click.command(cls=_PassesOn, context_settings={"help_option_names": ["--help"]})
@click.option(
    "--idle",
    type=_SECONDS,
    envvar=_variables("IDLE_THRESHOLD_SEC"),
    help="Seconds from the main agent's last request to the first warm.  [default: 270, or 3000 for a 1 h cache]",
)
@click.option(
    "--interval",
    type=_SECONDS,
    envvar=_variables("WARM_INTERVAL_SEC"),
    help="Seconds between warms.  [default: 270, or 3000 for a 1 h cache]",
)
@click.option(
    "-n",
    "--max-cycles",
    default="4",
    callback=_cycles,
    envvar=_variables("WARM_MAX_CYCLES"),
    help="Most warms in a row, or auto for as many as pay.  [default: 4]",
)
@click.option(
    "--subagent-window",
    type=_SECONDS,
    default=540,
    envvar=_variables("SUBAGENT_ACTIVE_WINDOW_SEC"),
    help="Seconds for which a silent sub-agent still counts as running.  [default: 540]",
)
@click.option("--bin", "program", default="claude", envvar=_variables("BIN"), help="The Claude Code program.")
@click.argument("claude_args", nargs=-1, type=click.UNPROCESSED)
@with_paths
def run(
    paths: Paths,
    idle: float | None,
    interval: float | None,
    max_cycles: int | None,
    subagent_window: float,
    program: str,
    claude_args: tuple[str, ...],
) -> None:
    """Run Claude Code behind a proxy that keeps the main agent's cache warm while sub-agents run.

    Each warm is a real request on your API key, and Remote Control does not work behind a proxy.
    Other arguments, and all after --, go to Claude Code.
    """
    if not (path := shutil.which(program)):
        say(f"cannot find {program}. Install Claude Code, or name it with --bin.")
        raise SystemExit(127)
    disabled = any(is_switched_on(os.environ.get(name)) for name in _variables("DISABLE"))
    schedule = None if disabled else Schedule(idle, interval, max_cycles, subagent_window)
    # The proxy has to look in the folder that the child uses.
    if paths.has_explicit_dirs and paths.claude_dirs[0] != default_claude_dir():
        os.environ["CLAUDE_CONFIG_DIR"] = paths.claude_dirs[0]
    raise SystemExit(launch([path, *claude_args], default_claude_dir(), schedule))
