"""Runs the handler of each click on a worker, and tells the user what came of it."""

import logging
from functools import partial

from tray_app.core.view import View
from tray_app.files.jsonfile import FileProblem
from tray_app.present.actions import Action
from tray_app.runtime.alerter import Alerter
from tray_app.runtime.auditor import Auditor
from tray_app.runtime.handlers import Context, Shortfall, carry_out
from tray_app.runtime.inbox import Fault, Inbox, UnsavedMutes
from tray_app.runtime.worker import Worker
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_PATIENCE_SECONDS = 60


class Clicks:
    """It has a `UserState` of its own, so that it shares nothing with the engine's thread but the inbox."""

    def __init__(self, paths: Paths, inbox: Inbox, alerter: Alerter | None, auditor: Auditor | None) -> None:
        self.worker = Worker("A click", inbox.wake)
        self._inbox = inbox
        self._context = partial(Context, paths, user_state=UserState(paths), alerter=alerter, auditor=auditor)

    def submit(self, action: Action, view: View, now: float) -> None:
        self.worker.submit(partial(self._carry_out, action, self._context(now, view=view)), _PATIENCE_SECONDS)

    def _carry_out(self, action: Action, context: Context) -> None:
        try:
            carry_out(action, context)
        except Shortfall as shortfall:
            if context.alerter:
                context.alerter.notice(shortfall.message, command=shortfall.command)
        except (OSError, FileProblem) as error:
            logging.warning("%s", error)
            self._inbox.post(Fault(str(error)))
            context.user_state.mutes.reload()
            self._inbox.post(UnsavedMutes(context.user_state.mutes.value))
        self._inbox.wake()
