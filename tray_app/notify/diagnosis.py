"""Tries a notifier out, for `warmtray doctor`."""

from collections.abc import Iterator

from tray_app.notify.notifier import TEST_SUBJECT, ChannelError, Notifier
from tray_app.present.findings import Finding


def diagnose_notifications(notifier: Notifier) -> Iterator[Finding]:
    service = notifier.diagnose()
    yield service
    if service.fix and not service.optional:
        return
    try:
        yield notifier.send_test()
    except ChannelError as error:
        yield Finding(TEST_SUBJECT, f"not delivered: {error}", "Check the system's notification settings.")
