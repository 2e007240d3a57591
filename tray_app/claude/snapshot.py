"""What a small file that holds one JSON object says about a session."""

from msgspec import Struct

from tray_app.core import events as e
from tray_app.host.processes import ProcessId


class Snapshot(Struct):
    session_id: str | None
    events: list[e.Event]
    process: ProcessId | None = None
