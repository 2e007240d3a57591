"""Carries clicks, signals and changed paths to the engine's thread."""

import queue
import signal
import time

from tray_app.present.actions import Action, Command

_GATHER_SECONDS = 0.02

# A string is a changed path, and None only wakes the thread.
Mail = Command | str | None


class Inbox:
    """Safe to call from any thread and from a signal handler."""

    def __init__(self) -> None:
        self._items: queue.SimpleQueue[Mail] = queue.SimpleQueue()

    def post(self, item: Mail = None) -> None:
        self._items.put(item)

    def quit_on_signals(self) -> None:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and (name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN):  # nohup
                signal.signal(number, lambda *_: self.post(Action.QUIT))

    def take(self, timeout: float) -> list[Mail]:
        try:
            items = [self._items.get(timeout=max(timeout, 0))]
        except queue.Empty:
            return []
        if isinstance(items[0], str):
            time.sleep(_GATHER_SECONDS)  # one write comes as several events
        return items + [self._items.get() for _ in range(self._items.qsize())]
