"""What a process must know about running as the Mac app, which has privacy rights of its own, not a terminal's."""

import os

IDENTIFIER = "app.warmtray"
IS_APP_VARIABLE = "WARMTRAY_IS_APP"  # `install` gives it to the app and the login item, whose children inherit it

_GUARDED_FOLDERS = (
    "~/Desktop",
    "~/Documents",
    "~/Downloads",
    "~/Library/CloudStorage",
    "~/Library/Mobile Documents",
    "/Volumes",
)


def is_app() -> bool:
    return IS_APP_VARIABLE in os.environ


def needs_consent(path: str) -> bool:
    """Whether a look at this path would make macOS ask the user, and hold us up until they answer."""
    if not is_app():
        return False
    guarded = tuple(os.path.expanduser(folder).casefold() + "/" for folder in _GUARDED_FOLDERS)
    return (os.path.normpath(path).casefold() + "/").startswith(guarded)


def is_in_bundle() -> bool:
    """Whether macOS takes this very process for warmtray.app. A login item may have had to do without the bundle."""
    if not is_app():
        return False
    import Foundation

    return bool(Foundation.NSBundle.mainBundle().bundleIdentifier() == IDENTIFIER)
