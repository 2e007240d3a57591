"""What a small file that holds one JSON object says about a session."""

from msgspec import Struct

from tray_app.core import events as e
from tray_app.host.processes import ProcessId


class Snapshot(Struct):
    """The content of a registry entry or a state file, as events."""

    session_id: str | None  # None: only the file's name says
    events: list[e.Event]
    process: ProcessId | None = None  # the client, if the file names one on this system
