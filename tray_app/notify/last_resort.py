"""Shows a message through plyer, for a notifier that cannot reach its own desktop."""

import warnings

lazy from plyer import notification

from tray_app.notify.notifier import ChannelError
from tray_app.present.messages import Message
from tray_app.present.widths import cut_utf16

# Windows' limits. With longer text, plyer raises on another thread.
MOST_TITLE_UNITS = 63
MOST_BODY_UNITS = 255


def show_with_plyer(message: Message) -> None:
    # On Linux a leading dash would be read as an option.
    title = cut_utf16(message.title.lstrip("-"), MOST_TITLE_UNITS)
    body = cut_utf16(message.body.lstrip("-"), MOST_BODY_UNITS)
    try:
        with warnings.catch_warnings(action="ignore"):
            notification.notify(title=title, message=body, app_name="warmtray", timeout=10)
    except NotImplementedError:
        raise ChannelError("there is no notification service") from None
