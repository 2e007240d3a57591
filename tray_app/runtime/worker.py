"""Runs each channel on its own thread, so that a slow or broken one holds up nothing."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tray_app.notify.notifier import ChannelError

Job = Callable[[], object]


class Worker:
    def __init__(self, name: str, changed: Callable[[], None]) -> None:
        self.problem: str | None = None
        self._name = name
        self._changed = changed
        self._jobs: queue.Queue[tuple[Job, float, bool]] = queue.Queue(64)
        self._thread: threading.Thread | None = None

    def submit(self, job: Job, stale_after_seconds: float, *, proves_health: bool = True) -> None:
        if not self._thread:
            self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
            self._thread.start()
        with suppress(queue.Full):
            self._jobs.put_nowait((job, time.time() + stale_after_seconds, proves_health))

    def drain(self, timeout: float) -> None:
        if self._thread:
            done = threading.Event()
            self.submit(done.set, timeout, proves_health=False)
            done.wait(timeout)

    def _run(self) -> None:
        while True:
            job, stale_at, proves_health = self._jobs.get()
            if time.time() > stale_at:
                continue
            problem = None if proves_health else self.problem
            try:
                job()
            except Exception as error:
                # Only our own errors are quoted: a library's can hold a URL with a token in it.
                problem = f"{self._name} failed: {error if isinstance(error, ChannelError) else type(error).__name__}"
            if problem != self.problem:
                self.problem = problem
                if problem:
                    logging.warning("%s", problem)
                self._changed()
