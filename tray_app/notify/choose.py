"""Picks this system's notifier, and imports only that one."""

import sys
from collections.abc import Callable

from tray_app.notify.notifier import Notifier
from tray_app.notify.windows import BalloonIcon, BalloonNotifier
from tray_app.present.actions import Action


def system_notifier(post: Callable[[Action], None], icon: BalloonIcon | None = None) -> Notifier:
    """`post` is given the action of each button that is clicked. `icon` is the tray's own, on Windows."""
    if sys.platform == "win32":
        return BalloonNotifier(icon)
    if sys.platform == "darwin":
        from tray_app.notify.macos import MacNotifier

        return MacNotifier()
    from tray_app.notify.linux import FreedesktopNotifier

    return FreedesktopNotifier(post)
