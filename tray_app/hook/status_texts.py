"""What the status line says about a session, now and for the next minutes."""

from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude.layout import MOD_PREFIX, calls_path, state_path
from tray_app.core.activity import is_said_to_be_busy
from tray_app.core.view import Look
from tray_app.present.cards import Card
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.names import HOLDS, LEDGER
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

_AHEAD_SECONDS = 600
_JUST_AFTER_SECONDS = 0.001
_BUSY_SECONDS = 10  # in mid-turn a reply changes only the amount, which may be this old


class Texts(Struct, frozen=True):
    """What to show, for as long as no file changes."""

    until: list[tuple[float, str]]  # each text with the instant until which it is true
    busy_until: float


def paths_for(claude_dir: str, state_folder: str | None) -> Paths:
    return replace(Paths.of(claude_dir), known_state_folder=state_folder)


def warming_files(paths: Paths, session_id: str, transcript: str) -> list[str]:
    """The files through which a hold or a ping can change the texts."""
    mod_status = state_path(paths.claude_dirs[0], MOD_PREFIX, session_id)
    return [calls_path(transcript), mod_status, paths.state(HOLDS), paths.state(LEDGER)]


def coming_texts(paths: Paths, session_id: str, transcript: str, pid: int, now: float) -> Texts:
    engine = Engine(paths, Config(paths.config), UserState(paths))
    engine.read_session(session_id, transcript, now, pid=pid)
    row = engine.row(session_id, now)
    session = engine.session(session_id)
    if row is None or session is None:
        return Texts([(now + _AHEAD_SECONDS, "")], busy_until=now)
    # The end of the turn then changes the registry, so it cannot be missed.
    is_busy = row.look is Look.HOT and is_said_to_be_busy(session)
    busy_until = now + _BUSY_SECONDS if is_busy else now
    card = Card(row)
    end = min(row.changes_at, now + _AHEAD_SECONDS)
    texts = []
    while now < end:
        until = min(row.next_tick_at(now, by_second=False), end)
        texts.append((until, card.status_line(now)))
        now = until + _JUST_AFTER_SECONDS
    return Texts(texts, busy_until)
