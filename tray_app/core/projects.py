"""Projects, and which of them are muted."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

_MOST_FOLDERS_IN_A_LABEL = 31


class Project(Struct, frozen=True, gc=False):
    """A repository or a plain folder that sessions run in."""

    root: str
    name: str
    # The folders above a plain folder, or the repositories around a submodule: muting one of them mutes this too.
    parents: tuple[str, ...] = ()
    worktree: str | None = None  # the name of the one that the folder is in, if that is not the main checkout
    is_guess: bool = False  # made from the path alone, since we may not look there


class Mutes(Struct, frozen=True):
    """The muted projects' roots, the snooze and the sessions that the user is done with, as stored."""

    projects: frozenset[str] = frozenset()
    snoozed_until: float = 0  # the file has 0 for no snooze
    dismissed: dict[str, float] = {}  # by session id, since when. It lasts until the person's next prompt

    def covering(self, project: Project) -> frozenset[str]:
        """The muted roots that silence this project."""
        return self.projects.intersection((project.root, *project.parents))


def labels(projects: Iterable[Project]) -> dict[str, str]:
    """A label for each root: its name, with enough of its path to tell it from a namesake."""
    names = {project.root: project.name for project in projects}
    result = dict(names)
    for depth in range(1, _MOST_FOLDERS_IN_A_LABEL + 1):
        uses = Counter(result.values())
        clashing = [root for root, label in result.items() if uses[label] > 1]
        if not clashing:
            break
        for root in clashing:
            result[root] = _label(root, names[root], depth)
    return result


def possible_labels(project: Project) -> set[str]:
    """Every label that it can get, whichever namesakes it is shown beside."""
    depths = range(1, _MOST_FOLDERS_IN_A_LABEL + 1)
    return {project.name, *(_label(project.root, project.name, depth) for depth in depths)}


def _label(root: str, name: str, depth: int) -> str:
    above = _folders_above(root, depth)
    return f"{name} ({above})" if above else name


def _folders_above(root: str, count: int) -> str:
    folders = root.replace("\\", "/").split("/")
    parents = folders[:-1]
    return "/".join(parents[-count:])
