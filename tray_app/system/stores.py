"""What the user has asked for and what warming has cost: the files that all our processes share."""

import os
from collections.abc import Iterable
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.projects import Mutes, Project
from tray_app.core.view import Stored
from tray_app.core.warming import Halt, Hold, Holds, Ledger
from tray_app.system.names import HOLDS, LEDGER, MUTES, TODAY
from tray_app.system.places import Places
from tray_app.system.store import Store


class Today(Struct, frozen=True):
    """The audit's latest figure for the tray's menu."""

    day: str = ""
    lost_usd: float | None = None


class Stores:
    def __init__(self, places: Places) -> None:
        folder = places.state()
        self.mutes = Store(os.path.join(folder, MUTES), Mutes)
        self.holds = Store(os.path.join(folder, HOLDS), Holds)
        self.ledger = Store(os.path.join(folder, LEDGER), Ledger)
        self.today = Store(os.path.join(folder, TODAY), Today)

    def value(self, now: float) -> Stored:
        today = self.today.value
        lost_usd = today.lost_usd if today.day == date.fromtimestamp(now).isoformat() else None
        obstacle = Halt.UNBOOKED if self.ledger.problem else None
        return Stored(self.mutes.value, self.holds.value, self.ledger.value, lost_usd, obstacle)

    @property
    def problems(self) -> list[str]:
        return [store.problem for store in (self.mutes, self.holds, self.ledger) if store.problem]

    def reload(self) -> None:
        for store in (self.mutes, self.holds, self.ledger, self.today):
            store.reload()

    def set_muted(self, project: Project, muted: bool) -> None:
        def change(mutes: Mutes) -> Mutes:
            roots = mutes.projects | {project.root} if muted else mutes.projects - mutes.covering(project)
            return replace(mutes, projects=roots)

        self.mutes.update(change)

    def snooze(self, until: float) -> None:
        self.mutes.update(lambda mutes: replace(mutes, snoozed_until=until))

    def hold(self, session_ids: Iterable[str], now: float, until: float) -> None:
        """A deadline that has passed ends the hold."""

        def change(holds: Holds) -> Holds:
            sessions = holds.sessions | dict.fromkeys(session_ids, Hold(now, until))
            return Holds({session_id: hold for session_id, hold in sessions.items() if hold.until > now})

        self.holds.update(change)
