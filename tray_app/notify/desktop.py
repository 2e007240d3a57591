"""Picks this system's notifier, and holds those that take a few lines."""

import sys
import warnings
from collections.abc import Callable, Sequence

from tray_app.host import children
from tray_app.notify.notifier import ChannelError, Notifier
from tray_app.present.actions import Command
from tray_app.present.messages import Button, Message
from tray_app.present.wording import cut_utf16

# The text arrives as arguments, so none of it is ever read as script.
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class _Fleeting:
    """A notifier that cannot take a notification back."""

    available = True

    def close(self, key: int) -> None:
        pass


class MacNotifier(_Fleeting):
    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None:
        script = [part for line in _APPLESCRIPT for part in ("-e", line)]
        if children.run(["osascript", *script, "--", message.title, message.body], timeout=10).returncode:
            raise ChannelError("osascript refused; allow notifications for Script Editor")


class PlyerNotifier(_Fleeting):
    """The last resort, where no native notifier can be reached."""

    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None:
        from plyer import notification

        # On Linux a leading dash would be read as an option; on Windows longer text raises on another thread.
        title, body = cut_utf16(message.title.lstrip("-"), 63), cut_utf16(message.body.lstrip("-"), 255)
        try:
            with warnings.catch_warnings(action="ignore"):
                notification.notify(title=title, message=body, app_name="warmtray", timeout=10)
        except NotImplementedError:
            raise ChannelError("there is no notification service") from None


def system_notifier(post: Callable[[Command], None]) -> Notifier:
    """For a process with no tray icon of its own to notify from."""
    if sys.platform == "darwin":
        return MacNotifier()
    if sys.platform == "win32":
        return PlyerNotifier()
    from tray_app.notify.linux import FreedesktopNotifier

    return FreedesktopNotifier(post, last_resort=PlyerNotifier())
