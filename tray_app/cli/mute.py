"""`warmtray mute` and `warmtray unmute`."""

import os
import time

import click

from tray_app.cli.options import Refusal, warn, with_paths
from tray_app.core.projects import Project
from tray_app.core.view import View
from tray_app.host.git_roots import find_project
from tray_app.present.wording import sanitise_line
from tray_app.runtime.engine import Engine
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
    store = UserState(paths)
    warn(store.problems)
    view = None
    if name_or_path is None:
        project = find_project(os.getcwd())
    else:
        view = _read_view(paths, hidden_too=True)
        project = _named(view, store, name_or_path, muted)
    covering = store.mutes.value.covering(project)
    changed = bool(covering) != muted
    store.set_muted(project, muted)
    outcome = ("Muted" if muted else "Unmuted") if changed else ("Already muted:" if muted else "Was not muted:")
    click.echo(f"{outcome} {sanitise_line(project.name)} ({sanitise_line(project.root, 300)})")
    for folder in () if muted else sorted(covering - {project.root}):
        click.echo(f"It was muted as a part of {sanitise_line(folder, 300)}, so all of that folder is unmuted.")
    is_plain_folder = not os.path.exists(os.path.join(project.root, ".git"))
    if muted and is_plain_folder and (missed := _missed(view or _read_view(paths, hidden_too=False), store, project)):
        warn([f"these projects above or below it still alert: {', '.join(missed)}"])


def _read_view(paths: Paths, *, hidden_too: bool) -> View:
    now = time.time()
    return Engine.load(paths, now, hidden_too=hidden_too).view(now)


def _missed(view: View, store: UserState, project: Project) -> list[str]:
    """A plain folder's mute covers neither the repositories in it nor the folder above."""
    inside = os.path.join(project.root, "")
    loud = {row.project.root for row in view.at_risk if not store.mutes.value.covering(row.project)}
    return sorted(root for root in loud if root.startswith(inside) or root in project.parents)


def _stored_project(root: str) -> Project:
    """It keeps its root even if the folder has since become part of another project."""
    found = find_project(root)
    return found if found.root == root else Project(root, os.path.basename(root))


def _named(view: View, store: UserState, text: str, muting: bool) -> Project:
    muted = map(find_project if muting else _stored_project, store.mutes.value.projects)
    known = [*muted, *(row.project for row in view.rows)]
    path = os.path.realpath(absolute(text)) if text else ""
    here = find_project(path) if os.path.isdir(path) else None
    matches = {
        project.root: project
        for project in (*known, *filter(None, [here]))
        if text in (project.name, project.root) or project.root == path
    }
    if not muting:
        matches = {root: project for root, project in matches.items() if store.mutes.value.covering(project)} or matches
    if len(matches) > 1:
        listed = "".join(f"\n  {sanitise_line(root, 300)}" for root in matches)
        raise Refusal(f"Several projects are called {sanitise_line(text)}. Give one of these paths:{listed}")
    if matches:
        return matches.popitem()[1]
    if here:
        return here
    raise Refusal(f"{sanitise_line(text, 300)} is neither a folder nor the project of a recent session.")
