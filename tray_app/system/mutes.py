"""Stores which projects are muted, and the snooze."""

from msgspec.structs import replace

from tray_app.core.projects import Mutes, Project
from tray_app.system.places import Places
from tray_app.system.store import Store


class MuteStore(Store[Mutes]):
    def __init__(self, places: Places) -> None:
        super().__init__(places.state("mutes.json"), Mutes)

    def set_muted(self, project: Project, muted: bool) -> None:
        def change(mutes: Mutes) -> Mutes:
            roots = mutes.projects | {project.root} if muted else mutes.projects - mutes.covering(project)
            return replace(mutes, projects=roots)

        self.update(change)

    def snooze(self, until: float) -> None:
        self.update(lambda mutes: replace(mutes, snoozed_until=until))
