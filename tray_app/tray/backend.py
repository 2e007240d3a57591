"""What each system's tray owes its caller, and which one this system uses."""

import math
import sys
from collections.abc import Callable
from typing import Protocol

from tray_app.core.view import View
from tray_app.notify.choose import system_notifier
from tray_app.notify.notifier import Notifier
from tray_app.present.actions import Action
from tray_app.tray.state import TrayState, build_state

_AGE_SECONDS = 61  # just over a minute, so that a countdown's own tick comes first


class Backend(Protocol):
    """Shows an icon and its menu. `run` blocks on the main thread; the rest may be called from any thread."""

    @property
    def problem(self) -> str | None:
        """Why no icon is on screen."""

    @property
    def had_host(self) -> bool:
        """Whether one has ever been. Call `problem_changed` when either of these changes."""

    def run(self) -> None: ...

    def show(self, state: TrayState) -> None: ...

    def stop(self) -> None: ...


class TrayDisplay:
    """Gives a backend a new state whenever the view, or the time that it shows, has changed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._view: View | None = None
        self._next_at = math.inf

    def show(self, view: View, now: float) -> float:
        if view is not self._view or now >= self._next_at:
            self._backend.show(build_state(view, now))
            self._view = view
            self._next_at = view.next_tick_at(now, by_second=False)
            if view.rows:  # the menu gives the age of each expired session
                self._next_at = min(self._next_at, now + _AGE_SECONDS)
        return self._next_at

    def close(self) -> None:
        self._backend.stop()


def system_tray(post: Callable[[Action], None], problem_changed: Callable[[], None]) -> tuple[Backend, Notifier]:
    """Imports only this system's tray. `post` is given the action of each click."""
    if sys.platform == "win32":
        from tray_app.tray.windows import WindowsTray

        tray = WindowsTray(post, problem_changed)
        return tray, system_notifier(post, tray.icon)
    elif sys.platform == "darwin":  # noqa: RET505  (mypy checks one branch per platform)
        from tray_app.tray.macos import MacTray

        return MacTray(post, problem_changed), system_notifier(post)
    else:
        from tray_app.tray.linux.sni import StatusNotifierItem

        return StatusNotifierItem(post, problem_changed), system_notifier(post)
