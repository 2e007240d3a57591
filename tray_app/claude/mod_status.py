"""Reads the status that the hold's mod publishes."""

from typing import Any

import msgspec
from msgspec import Struct

from tray_app.claude.settings import idle_compaction_tokens
from tray_app.claude.snapshot import Snapshot
from tray_app.core import events as e
from tray_app.files.jsonfile import read_json


class ModFile(Struct):
    """What hooks/mod publishes."""

    loaded_at: float
    ask_at: float | None = None
    failure: str | None = None
    clock_set_back_from: float | None = None
    can_veto: bool = True
    # The few of the client's settings and variables that decide on idle compaction.
    settings: dict[str, Any] = {}
    environment: dict[str, Any] = {}

    def as_event(self) -> e.Mod:
        return e.Mod(
            loaded_at=self.loaded_at,
            ask_at=self.ask_at or None,  # the mod writes 0 for none
            failure=self.failure,
            clock_set_back_from=self.clock_set_back_from or None,
            can_veto=self.can_veto,
            compacts_from_tokens=idle_compaction_tokens(self.settings, self.environment),
        )


def read_mod_status(path: str, now: float) -> Snapshot:
    return Snapshot(None, [msgspec.convert(read_json(path), ModFile).as_event()])
