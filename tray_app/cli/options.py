"""The options that every command takes, and how commands speak."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

import click

from tray_app.files.jsonfile import FileProblem
from tray_app.present.wording import sanitise_line
from tray_app.storage.paths import Paths

_LONGEST_WARNING = 500

claude_dir_option = click.option(
    "--claude-dir",
    "claude_dirs",
    multiple=True,
    type=click.Path(file_okay=False),
    help="Read this Claude folder instead of $CLAUDE_CONFIG_DIR and the config's claude_dirs. Repeatable.",
)


class Refusal(click.ClickException):
    """A well-formed command that fits nothing here. It exits as a usage error does, without the usage."""

    exit_code = 2


def with_paths(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --claude-dir to a command, passes it the `Paths` first, and turns a file's problem into a message."""

    @claude_dir_option
    @functools.wraps(command)
    def wrapper(claude_dirs: tuple[str, ...], **options: Any) -> None:
        given_before_the_name = click.get_current_context().find_root().params["claude_dirs"]
        paths = Paths.find((*given_before_the_name, *claude_dirs))
        if paths.has_explicit_dirs:
            warn(f"there is no folder {folder}" for folder in paths.claude_dirs if not os.path.isdir(folder))
        try:
            command(paths, **options)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (FileProblem, OSError) as error:
            raise click.ClickException(str(error)) from None

    return wrapper


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        click.echo(f"warmtray: {sanitise_line(problem, _LONGEST_WARNING)}", err=True)
