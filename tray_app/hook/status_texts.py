"""What the status line says about a session, now and for the next minutes."""

from msgspec.structs import replace

from tray_app.claude.layout import MOD_PREFIX, state_path
from tray_app.claude.model_calls import calls_path
from tray_app.core.view import Look, Row
from tray_app.present import cards
from tray_app.runtime.engine import Engine
from tray_app.storage.names import HOLDS, LEDGER
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_AHEAD_SECONDS = 600


def paths_for(claude_dir: str, state_folder: str | None) -> Paths:
    return replace(Paths.of(claude_dir), known_state_folder=state_folder)


def warming_files(paths: Paths, session_id: str, transcript: str) -> list[str]:
    """The files through which a hold or a ping can change the texts."""
    mod_status = state_path(paths.claude_dirs[0], MOD_PREFIX, session_id)
    return [calls_path(transcript), mod_status, paths.state(HOLDS), paths.state(LEDGER)]


def coming_texts(paths: Paths, session_id: str, transcript: str, pid: int, now: float) -> list[tuple[float, str]]:
    """Each text with the instant until which it is true."""
    row = Engine.for_session(paths, session_id, transcript, pid, now, UserState(paths)).row(session_id, now)
    if row is None:
        return [(now + _AHEAD_SECONDS, "")]
    texts, end = [], min(row.changes_at, now + _AHEAD_SECONDS)
    while now < end:
        until = min(row.next_tick_at(now, by_second=False), end)
        texts.append((until, _text(row, now)))
        now = until + 0.001
    return texts


def _text(row: Row, now: float) -> str:
    if held := cards.kept_warm(row):
        return f"{cards.symbol(row)} {held}"
    text = f"{cards.symbol(row)} {cards.time_left(row, now)}"
    if row.look is Look.COLD:
        return f"{text}: the next prompt sends {stake} again" if (stake := cards.stake(row)) else text
    return f"{text} {cost}" if (cost := cards.cost(row)) else text
