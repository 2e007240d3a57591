"""`warmtray mute` and `warmtray unmute`."""

import os
import time

import click

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.core.projects import Mutes, Project
from tray_app.core.view import View
from tray_app.host.git_roots import find_project
from tray_app.present.actions import Mute
from tray_app.present.wording import sanitise_line
from tray_app.runtime.engine import Engine
from tray_app.runtime.handlers import Context, carry_out
from tray_app.storage.paths import Paths, absolute
from tray_app.storage.user_state import UserState


@click.command()
@click.argument("project", required=False)
@with_paths
def mute(paths: Paths, project: str | None) -> None:
    """Silence a project, given by name or path. The default is the current folder."""
    _set_muted(paths, project, muted=True)


@click.command()
@click.argument("project", required=False)
@with_paths
def unmute(paths: Paths, project: str | None) -> None:
    """Let a muted project alert again."""
    _set_muted(paths, project, muted=False)


def _set_muted(paths: Paths, name_or_path: str | None, *, muted: bool) -> None:
    user_state = UserState(paths)
    warn(user_state.problems)
    mutes = user_state.mutes.value
    now = time.time()
    if name_or_path is None:
        project = find_project(os.getcwd())
    else:
        view = Engine.load(paths, now).view(now)
        project = _named(name_or_path, view, mutes, to_unmute=not muted)
    carry_out(Mute(project, muted), Context(paths, now, user_state))

    covering_before = mutes.covering(project)
    name = f"{sanitise_line(project.name)} ({sanitise_line(project.root, 300)})"
    if muted:
        click.echo(f"Already muted: {name}" if covering_before else f"Muted {name}")
        return
    click.echo(f"Unmuted {name}" if covering_before else f"Was not muted: {name}")
    for folder in sorted(covering_before - {project.root}):
        click.echo(f"It was muted as a part of {sanitise_line(folder, 300)}, so all of that folder is unmuted.")


def _muted_project(root: str) -> Project:
    """A folder that has since become part of another project still has to be unmuted by its own root."""
    found = find_project(root)
    return found if found.root == root else Project(root, os.path.basename(root))


def _named(text: str, view: View, mutes: Mutes, *, to_unmute: bool) -> Project:
    """Among the projects of recent sessions, the muted ones, and the folder that the text names."""
    path = os.path.realpath(absolute(text)) if text else ""
    here = find_project(path) if os.path.isdir(path) else None
    known = [_muted_project(root) for root in mutes.projects]
    known += [row.project for row in view.rows]
    if here:
        known.append(here)
    by_root = {one.root: one for one in known if text in (one.name, one.root) or one.root == path}
    matches = list(by_root.values())
    if to_unmute:
        matches = [one for one in matches if mutes.covering(one)] or matches

    if len(matches) > 1:
        roots = "".join(f"\n  {sanitise_line(one.root, 300)}" for one in matches)
        raise Refusal(f"Several projects are called {sanitise_line(text)}. Give one of these paths:{roots}")
    if matches:
        return matches[0]
    if here:
        return here
    raise Refusal(f"{sanitise_line(text, 300)} is neither a folder nor the project of a recent session.")
