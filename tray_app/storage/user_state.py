"""What the user has asked for and what warming has cost: the files that all our processes share."""

import os
from collections.abc import Collection, Mapping
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from tray_app.core.holding import Hold, Holds
from tray_app.core.ledger import Claim, Ledger, with_claim
from tray_app.core.plans import Plan
from tray_app.core.projects import Mutes, Project
from tray_app.core.stops import StopReason
from tray_app.core.view import ViewInputs
from tray_app.storage.names import HOLDS, LEDGER, MUTES, TODAY
from tray_app.storage.paths import Paths
from tray_app.storage.state_file import StateFile

_DISMISSAL_KEPT_SECONDS = 30 * 86400  # by then Claude Code has deleted a session that had no prompt


class Today(Struct, frozen=True):
    """The audit's latest figure for the tray's menu."""

    day: str = ""
    lost_usd: float | None = None


class UserState:
    """Opens the mutes, the holds, the ledger and today's figure, and makes the changes that a user can ask for."""

    def __init__(self, paths: Paths) -> None:
        folder = paths.state()
        self.mutes = StateFile(os.path.join(folder, MUTES), Mutes)
        self.holds = StateFile(os.path.join(folder, HOLDS), Holds)
        self.ledger = StateFile(os.path.join(folder, LEDGER), Ledger)
        self.today = StateFile(os.path.join(folder, TODAY), Today)

    def value(self, now: float) -> ViewInputs:
        today = self.today.value
        lost_usd = today.lost_usd if today.day == date.fromtimestamp(now).isoformat() else None
        obstacle = StopReason.LEDGER_UNWRITABLE if self.ledger.problem else None
        return ViewInputs(
            mutes=self.mutes.value,
            holds=self.holds.value,
            ledger=self.ledger.value,
            lost_today_usd=lost_usd,
            obstacle=obstacle,
        )

    @property
    def problems(self) -> list[str]:
        return [store.problem for store in (self.mutes, self.holds, self.ledger) if store.problem]

    def reload(self) -> None:
        for store in (self.mutes, self.holds, self.ledger, self.today):
            store.reload()

    def set_muted(self, project: Project, *, muted: bool) -> None:
        def change(mutes: Mutes) -> Mutes:
            if muted:
                return replace(mutes, projects=mutes.projects | {project.root})
            return replace(mutes, projects=mutes.projects - mutes.covering(project))

        self.mutes.update(change)

    def set_dismissed(self, session_ids: Collection[str], now: float, *, dismissed: bool) -> None:
        def change(mutes: Mutes) -> Mutes:
            oldest = now - _DISMISSAL_KEPT_SECONDS
            kept = {key: at for key, at in mutes.dismissed.items() if at > oldest and key not in session_ids}
            added = dict.fromkeys(session_ids, now) if dismissed else {}
            return replace(mutes, dismissed=kept | added)

        self.mutes.update(change)

    def snooze(self, until: float) -> None:
        self.mutes.update(lambda mutes: replace(mutes, snoozed_until=until))

    def start_holds(self, plan: Plan) -> None:
        now = plan.hold.since
        claims = {one.row.session_id: one.decision.claim for one in plan.kept}
        # The claims come first, so that each sender knows of all the others by the time that it sees its hold.
        self._set_claims(claims, now)
        new_holds = dict.fromkeys(claims, plan.hold)
        self.holds.update(lambda holds: Holds(_running(holds, now) | new_holds))

    def end_holds(self, session_ids: Collection[str], now: float) -> None:
        def change(holds: Holds) -> Holds:
            return Holds({key: hold for key, hold in _running(holds, now).items() if key not in session_ids})

        self.holds.update(change)
        self._set_claims(dict.fromkeys(session_ids), now)

    def _set_claims(self, claims: Mapping[str, Claim | None], now: float) -> None:
        def change(ledger: Ledger) -> Ledger:
            if self.ledger.problem:  # writing over it would forget what today has cost
                return ledger
            for session_id, claim in claims.items():
                ledger = with_claim(ledger, session_id, claim, now)
            return ledger

        self.ledger.update(change)


def _running(holds: Holds, now: float) -> dict[str, Hold]:
    return {session_id: hold for session_id, hold in holds.sessions.items() if hold.until > now}
