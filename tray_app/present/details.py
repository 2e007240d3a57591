"""The back of a session's card: the lines at the end of its submenu."""

from tray_app.core.cache_status import State
from tray_app.core.events import Reason
from tray_app.core.holding import HoldStatus
from tray_app.present import wording
from tray_app.present.cards import Card
from tray_app.present.wording import sanitise_line

_MOST_FOLDER_CHARACTERS = 70


def details(card: Card, now: float) -> dict[str, str]:
    """Each line is under a name that stays the same while its text changes."""
    row = card.row
    lines = {}
    if row.title:
        lines["title"] = sanitise_line(row.title, 80)
    lines |= _about_its_cache(card, now)
    if row.hold:
        lines["holding"] = _about_its_hold(card, row.hold)
    if row.cache.model:
        lines["model"] = f"Model: {sanitise_line(row.cache.model)}"
    if row.cwd:
        lines["folder"] = f"Folder: {_end_of_path(row.cwd)}"
    lines["id"] = f"Session: {sanitise_line(row.session_id)}"
    return lines


def _about_its_cache(card: Card, now: float) -> dict[str, str]:
    cache = card.row.cache
    lines = {}
    if card.why_not_warm and cache.reason is not Reason.EXPIRED:
        lines["state"] = f"{cache.state.capitalize()}: {card.why_not_warm}"
    if card.row.summary_at:
        lines["summary"] = f"At {wording.time_of_day(card.row.summary_at)} {card.after_the_deadline}"
    if cache.expires_at and cache.state is State.COLD:
        lines["expiry"] = f"Expired at {wording.time_and_day(cache.expires_at, now)} ({card.lifetime} cache)"
    elif cache.expires_at:
        lines["expiry"] = f"Expires at {wording.time_of_day(cache.expires_at, seconds=True)} ({card.lifetime} cache)"
    if card.size:
        lines["size"] = f"Size: {card.size} tokens"
    return lines


def _about_its_hold(card: Card, hold: HoldStatus) -> str:
    if card.kept_warm is None:
        return f"Not kept warm: {hold.decision.reason}"
    text = card.kept_warm.capitalize()
    if hold.episode.warms:
        text += f": {wording.plural(hold.episode.warms, 'ping')}, {wording.dollars(hold.episode.spent_usd)}"
    return text


def _end_of_path(path: str) -> str:
    if len(path) > _MOST_FOLDER_CHARACTERS:
        path = "…" + path[1 - _MOST_FOLDER_CHARACTERS :]
    return sanitise_line(path, _MOST_FOLDER_CHARACTERS)
