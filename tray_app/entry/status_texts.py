"""What the status line says about a session, now and for the next minutes."""

from msgspec.structs import replace

from tray_app.app.engine import Engine
from tray_app.core import wording
from tray_app.core.view import Look, Row
from tray_app.exchange.paths import MOD_PREFIX, state_path
from tray_app.sources.model_calls import calls_path
from tray_app.system.names import HOLDS, LEDGER
from tray_app.system.places import Places
from tray_app.system.stores import Stores

_AHEAD_SECONDS = 600


def places_for(claude_dir: str, state_folder: str | None) -> Places:
    return replace(Places.of(claude_dir), known_state_folder=state_folder)


def warming_files(places: Places, session_id: str, transcript: str) -> list[str]:
    """The files through which a hold or a ping can change the texts."""
    mod_status = state_path(places.claude_dirs[0], MOD_PREFIX, session_id)
    return [calls_path(transcript), mod_status, places.state(HOLDS), places.state(LEDGER)]


def coming_texts(places: Places, session_id: str, transcript: str, pid: int, now: float) -> list[tuple[float, str]]:
    """Each text with the instant until which it is true."""
    row = Engine.for_session(places, session_id, transcript, pid, now, Stores(places)).row(session_id, now)
    if row is None:
        return [(now + _AHEAD_SECONDS, "")]
    texts, end = [], min(row.changes_at, now + _AHEAD_SECONDS)
    while now < end:
        until = min(row.next_tick_at(now, by_second=False), end)
        texts.append((until, _text(row, now)))
        now = until + 0.001
    return texts


def _text(row: Row, now: float) -> str:
    if held := wording.kept_warm(row):
        return f"{wording.symbol(row)} {held}"
    text = f"{wording.symbol(row)} {wording.time_left(row, now)}"
    if row.look is Look.COLD:
        return f"{text}: the next prompt sends {stake} again" if (stake := wording.stake(row)) else text
    return f"{text} {cost}" if (cost := wording.cost(row)) else text
