"""Runs slow jobs on threads of their own, so that a slow or broken one holds up nothing."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from tray_app.notify.notifier import ChannelError

_MOST_WAITING_JOBS = 64


class _Job(Struct):
    run: Callable[[], object]
    stale_at: float
    proves_health: bool


class Worker:
    """One thread that runs jobs in order. `problem` names the last failure, until a job succeeds."""

    def __init__(self, name: str, problem_changed: Callable[[], None]) -> None:
        self.problem: str | None = None
        self._name = name
        self._problem_changed = problem_changed
        self._jobs: queue.Queue[_Job] = queue.Queue(_MOST_WAITING_JOBS)
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def submit(self, job: Callable[[], object], stale_after_seconds: float, *, proves_health: bool = True) -> None:
        """A job that has waited for too long is dropped. `proves_health` is whether its success clears `problem`."""
        with suppress(queue.Full):
            self._jobs.put_nowait(_Job(job, time.time() + stale_after_seconds, proves_health))

    def drain(self, timeout: float) -> None:
        """Waits for the jobs that have been submitted."""
        done = threading.Event()
        self.submit(done.set, timeout, proves_health=False)
        done.wait(timeout)

    def _run(self) -> None:
        while True:
            job = self._jobs.get()
            if time.time() > job.stale_at:
                continue
            try:
                job.run()
            except ChannelError as error:
                self._set_problem(f"{self._name} failed: {error}")
            except Exception as error:
                # Only its type: a library's message can hold a URL with a token in it.
                self._set_problem(f"{self._name} failed: {type(error).__name__}")
            else:
                if job.proves_health:
                    self._set_problem(None)

    def _set_problem(self, problem: str | None) -> None:
        if problem == self.problem:
            return
        self.problem = problem
        if problem:
            logging.warning("%s", problem)
        self._problem_changed()
