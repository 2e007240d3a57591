"""Picks this system's notifier, and imports only that one."""

import sys
from collections.abc import Callable

from tray_app.host.mac_app import is_in_bundle
from tray_app.notify.balloons import BalloonIcon, BalloonNotifier
from tray_app.notify.notifier import Notifier
from tray_app.present.actions import Action


def system_notifier(post: Callable[[Action], None], icon: BalloonIcon | None = None) -> Notifier:
    """`post` is given the action of each button that is clicked. `icon` is the tray's own, on Windows."""
    if sys.platform == "win32":
        from tray_app.notify import windows_identity
        from tray_app.notify.windows import WindowsNotifier

        def open_toasts() -> Notifier:
            from tray_app.notify.toasts import ToastNotifier

            return ToastNotifier(windows_identity.register(), post)

        return WindowsNotifier(open_toasts, BalloonNotifier(icon))
    if sys.platform == "darwin":
        return _mac_notifier(post)
    from tray_app.notify.linux import FreedesktopNotifier

    return FreedesktopNotifier(post)


def _mac_notifier(post: Callable[[Action], None]) -> Notifier:
    if not is_in_bundle():
        from tray_app.notify.macos import ScriptNotifier

        return ScriptNotifier()
    from tray_app.notify.macos_centre import CentreNotifier

    notifier = CentreNotifier()
    notifier.start(post)
    return notifier
