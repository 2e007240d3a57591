"""Projects, and which of them are muted."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct


class Project(Struct, frozen=True, gc=False):
    root: str
    name: str
    # The folders above a plain folder, or the repositories around a submodule: muting one of them mutes this too.
    parents: tuple[str, ...] = ()


class Mutes(Struct, frozen=True):
    projects: frozenset[str] = frozenset()
    snoozed_until: float = 0

    def covering(self, project: Project) -> frozenset[str]:
        return self.projects.intersection((project.root, *project.parents))


def labels(projects: Iterable[Project]) -> dict[str, str]:
    """A label for each root: its name, with enough of its path to tell it from a namesake."""
    names = {project.root: project.name for project in projects}
    result = dict(names)
    for depth in range(1, 32):
        uses = Counter(result.values())
        clashing = [root for root, label in result.items() if uses[label] > 1]
        if not clashing:
            break
        for root in clashing:
            above = "/".join(root.replace("\\", "/").split("/")[-1 - depth : -1])
            result[root] = f"{names[root]} ({above})" if above else names[root]
    return result
