"""Carries clicks, signals and changed paths to the engine's thread."""

import queue
import signal
import time

from msgspec import Struct

from tray_app.core.projects import Mutes
from tray_app.present.actions import Action, Quit

_GATHER_SECONDS = 0.02  # one write comes as several file events


class FileChanged(Struct, frozen=True):
    """The watcher has seen this file change."""

    path: str


class FolderChanged(Struct, frozen=True):
    """The watcher has seen a folder come or go."""


class Fault(Struct, frozen=True):
    """Something has failed once, and the menu should say so for a while."""

    text: str


class UnsavedMutes(Struct, frozen=True):
    """The disk has refused a mute or a snooze, which should hold anyway for as long as the tray runs."""

    mutes: Mutes


class WakeUp(Struct, frozen=True):
    """Another thread has changed something that the view shows."""


Mail = Action | FileChanged | FolderChanged | Fault | UnsavedMutes | WakeUp


class Inbox:
    """A queue that is safe to post to from any thread, and from a signal handler."""

    def __init__(self) -> None:
        self._mail: queue.SimpleQueue[Mail] = queue.SimpleQueue()

    def post(self, mail: Mail) -> None:
        self._mail.put(mail)

    def wake(self) -> None:
        self.post(WakeUp())

    def quit_on_signals(self) -> None:
        signals = [signal.SIGINT, signal.SIGTERM]
        hang_up = getattr(signal, "SIGHUP", None)
        if hang_up and signal.getsignal(hang_up) is not signal.SIG_IGN:  # nohup has it ignored
            signals.append(hang_up)
        for number in signals:
            signal.signal(number, lambda *_: self.post(Quit()))

    def take(self, timeout: float) -> list[Mail]:
        """All the mail there is, after waiting up to `timeout` for the first."""
        try:
            first = self._mail.get(timeout=max(timeout, 0))
        except queue.Empty:
            return []
        if isinstance(first, FileChanged | FolderChanged) and timeout > 0:
            time.sleep(_GATHER_SECONDS)
        rest = [self._mail.get() for _ in range(self._mail.qsize())]
        return [first, *rest]
