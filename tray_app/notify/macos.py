"""Notifications through osascript, for a Mac process that is not in warmtray.app, such as `watch`."""

from tray_app.host import children
from tray_app.notify.notifier import SUBJECT, TEST_NOTIFICATION, TEST_SUBJECT, Abilities, ChannelError, Notification
from tray_app.present.findings import Finding

# The text arrives as arguments, so none of it is ever read as script.
_SCRIPT = """on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run"""
# osascript cannot ask for permission, and until Script Editor has asked, System Settings may not list it.
_ALLOW = 'If you see none, run `display notification "hello"` once in Script Editor, and allow its notifications.'


class ScriptNotifier:
    """Shows text under Script Editor's name, and hears nothing back."""

    abilities = Abilities()

    def has_desktop(self) -> bool:
        return False  # osascript reports success even when macOS drops the notification

    def show(self, notification: Notification) -> None:
        message = notification.message
        done = children.run(["osascript", "-e", _SCRIPT, "--", message.title, message.body], timeout=10)
        if done.returncode:
            raise ChannelError("osascript refused; allow notifications for Script Editor")

    def withdraw(self, key: int) -> None:
        raise ChannelError("osascript cannot withdraw a notification")

    def diagnose(self) -> Finding:
        return Finding(SUBJECT, "through osascript, with no click or buttons", _ALLOW, optional=True)

    def send_test(self) -> Finding:
        self.show(TEST_NOTIFICATION)
        return Finding(TEST_SUBJECT, "sent, and the system does not say whether it was delivered")
