"""Tells our files in a Claude folder's state folder from other tools', which are never ours to delete."""

import os

from tray_app.claude import layout
from tray_app.claude.timer_file import OUR_MARKS
from tray_app.files.lenient_json import load_object


def our_state_files(claude_dir: str) -> list[str]:
    """The state files that we wrote, in the order in which to delete them."""
    return ours_among(layout.state_files(claude_dir))


def ours_among(state_files: list[str]) -> list[str]:
    """Those of these files that we wrote, in the order in which to delete them.

    Status texts come last: if deleting is cut short, they still show that the payloads beside them are ours.
    """
    ours = [path for path in state_files if _is_ours(path)]
    return sorted(ours, key=_is_status_text)


def _is_ours(path: str) -> bool:
    match layout.state_prefix(path):
        case layout.TIMER_PREFIX:
            return not OUR_MARKS.isdisjoint(load_object(path))
        case layout.STATUS_LINE_PREFIX:
            # Other status lines save the payload under the same name. Only ours keeps its texts beside it.
            name = f"{layout.STATUS_TEXT_PREFIX}{layout.state_session_id(path)}.json"
            return os.path.exists(os.path.join(os.path.dirname(path), name))
        case layout.STATUS_TEXT_PREFIX | layout.MOD_PREFIX:
            return True
    return False


def _is_status_text(path: str) -> bool:
    return layout.state_prefix(path) == layout.STATUS_TEXT_PREFIX
