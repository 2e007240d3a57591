"""`warmtray run`, with the flags of claude-thermos."""

import os
import re
import shutil
from itertools import islice

import click

from tray_app.claude.layout import default_claude_dir
from tray_app.claude.settings import is_switched_on
from tray_app.cli.options import with_paths
from tray_app.proxy.launch import launch, launch_without_proxy, say
from tray_app.proxy.setup import Schedule
from tray_app.storage.paths import Paths

_SECONDS = click.FloatRange(0, 86400, min_open=True)
_COMMAND_NOT_FOUND = 127  # as a shell exits


def _variables(name: str) -> list[str]:
    """The environment variables that stand in for a flag."""
    return [f"CLAUDE_THERMOS_{name}", f"CLAUDE_WARMER_{name}"]


def _cycles(context: click.Context, parameter: click.Parameter, text: str) -> int | None:
    if text.isdecimal():
        return int(text)
    if text.lower() == "auto":
        return None
    raise click.BadParameter("give a whole number or auto. To pass -n to Claude Code, put it after --.")


class _PassesOn(click.Command):
    """Takes our own options, and passes every other word on to Claude Code.

    Only whole words count as ours. Left to itself, click would find -n inside any value that starts with a dash.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params for flag in option.opts if flag.startswith("-")}
        ours: list[str] = []
        theirs: list[str] = []
        words = iter(args)
        for word in words:
            if word == "--":
                theirs = _joined_at_dashes(theirs, list(words))
            elif word in flags:
                ours.append(word)
                ours.extend(islice(words, 1))  # its value
            elif _is_whole_option(word, flags):
                ours.append(word)
            else:
                theirs.append(word)
        if theirs:
            ours += ["--", *theirs]
        return super().parse_args(ctx, ours)


def _is_whole_option(word: str, flags: set[str]) -> bool:
    """Whether this is an option of ours that needs no second word, such as --idle=5 or -n2."""
    flag, _, _value = word.partition("=")
    return word == "--help" or flag in flags or re.fullmatch(r"-n(\d+|auto)", word) is not None


def _joined_at_dashes(before: list[str], after: list[str]) -> list[str]:
    """Claude Code's arguments from either side of `--`, which is its own in a case like `mcp add NAME -- COMMAND`."""
    if before and after and not after[0].startswith("-"):
        return [*before, "--", *after]
    return [*before, *after]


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
def run(  # noqa: PLR0913  (one for each flag)
    paths: Paths,
    *,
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
    program_path = shutil.which(program)
    if program_path is None:
        say(f"cannot find {program}. Install Claude Code, or name it with --bin.")
        raise SystemExit(_COMMAND_NOT_FOUND)
    command = [_without_npms_shim(program_path), *claude_args]

    # The proxy has to look in the folder that the child uses.
    if paths.has_explicit_dirs and paths.claude_dirs[0] != default_claude_dir():
        os.environ["CLAUDE_CONFIG_DIR"] = paths.claude_dirs[0]

    if any(is_switched_on(os.environ.get(name)) for name in _variables("DISABLE")):
        raise SystemExit(launch_without_proxy(command))
    schedule = Schedule(
        idle_seconds=idle,
        interval_seconds=interval,
        max_cycles=max_cycles,
        subagent_window_seconds=subagent_window,
    )
    raise SystemExit(launch(command, default_claude_dir(), schedule))


def _without_npms_shim(program: str) -> str:
    """On Windows npm's `claude` is a batch file, so cmd.exe would act on any & or % in a prompt."""
    folder, name = os.path.split(program)
    real = os.path.join(folder, "node_modules", "@anthropic-ai", "claude-code", "bin", "claude.exe")
    return real if name.lower() == "claude.cmd" and os.path.isfile(real) else program
