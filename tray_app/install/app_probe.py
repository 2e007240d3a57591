"""Runs inside warmtray.app, to find out for `install` and `doctor` what macOS tells only the app itself."""

import sys

import msgspec

from tray_app.host.mac_app import is_in_bundle
from tray_app.notify.diagnosis import diagnose_notifications

START = "start"  # fails unless the tray could start in the app
NOTIFICATIONS = "notifications"  # prints `doctor`'s findings as JSON


def main(question: str) -> None:
    from tray_app.notify.macos_centre import CentreNotifier

    if not is_in_bundle():
        sys.exit("macOS does not take it for an app")
    notifier = CentreNotifier()  # macOS ends a process that may not do this
    if question == START:
        import tray_app.tray.macos  # noqa: F401  (it loads AppKit)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(list(diagnose_notifications(notifier))))


if __name__ == "__main__":
    main(sys.argv[1])
