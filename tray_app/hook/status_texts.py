"""What the status line says about a session, now and for the next minutes."""

from msgspec.structs import replace

from tray_app.claude.layout import MOD_PREFIX, calls_path, state_path
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.names import HOLDS, LEDGER
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_AHEAD_SECONDS = 600
_JUST_AFTER_SECONDS = 0.001


def paths_for(claude_dir: str, state_folder: str | None) -> Paths:
    return replace(Paths.of(claude_dir), known_state_folder=state_folder)


def warming_files(paths: Paths, session_id: str, transcript: str) -> list[str]:
    """The files through which a hold or a ping can change the texts."""
    mod_status = state_path(paths.claude_dirs[0], MOD_PREFIX, session_id)
    return [calls_path(transcript), mod_status, paths.state(HOLDS), paths.state(LEDGER)]


def coming_texts(paths: Paths, session_id: str, transcript: str, pid: int, now: float) -> list[tuple[float, str]]:
    """Each text with the instant until which it is true."""
    engine = Engine(paths, Config(paths.config), UserState(paths))
    engine.read_session(session_id, transcript, now, pid=pid)
    row = engine.row(session_id, now)
    if row is None:
        return [(now + _AHEAD_SECONDS, "")]
    card = Card(row)
    end = min(row.changes_at, now + _AHEAD_SECONDS)
    texts = []
    while now < end:
        until = min(row.next_tick_at(now, by_second=False), end)
        texts.append((until, card.status_line(now)))
        now = until + _JUST_AFTER_SECONDS
    return texts
