"""What a click asks for. Each names its target and its outcome, so that a late click cannot mean something else."""

from enum import Enum, auto

from msgspec import Struct

from tray_app.core.projects import Project


class Mute(Struct, frozen=True):
    project: Project
    muted: bool


class Snooze(Struct, frozen=True):
    seconds: float  # 0 ends it


class KeepWarm(Struct, frozen=True):
    session_ids: tuple[str, ...]
    seconds: float
    offered_at: float | None = None  # by a button, which stays: sessions that have worked since then are left out


class StopKeepingWarm(Struct, frozen=True):
    session_ids: tuple[str, ...]


class Configure(Struct, frozen=True):
    key: str
    value: bool | str


class Action(Enum):
    TEST_ALERT = auto()
    OPEN_CONFIG = auto()
    OPEN_REPORT = auto()
    QUIT = auto()


Command = Mute | Snooze | KeepWarm | StopKeepingWarm | Configure | Action
