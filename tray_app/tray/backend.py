"""Picks this system's tray, and imports only that one."""

import sys
from collections.abc import Callable

from tray_app.notify.desktop import system_notifier
from tray_app.notify.notifier import Notifier
from tray_app.present.actions import Command
from tray_app.tray.state import Backend


def system_tray(post: Callable[[Command | None], None]) -> tuple[Backend, Notifier]:
    """`post(None)` says that the backend's `problem` has changed."""
    notifier = system_notifier(post)
    if sys.platform == "win32":
        from tray_app.tray.windows import WindowsTray

        tray = WindowsTray(post, last_resort=notifier)
        return tray, tray.notifier
    elif sys.platform == "darwin":  # noqa: RET505  (mypy checks one branch per platform)
        from tray_app.tray.macos import MacTray

        return MacTray(post), notifier
    else:
        from tray_app.tray.linux.sni import StatusNotifierItem

        return StatusNotifierItem(post), notifier
