"""What a click asks for. Each names its target and its outcome, so that a late click cannot mean something else."""

from enum import Enum, auto

from msgspec import Struct

from tray_app.core.projects import Project


class Mute(Struct, frozen=True):
    project: Project
    muted: bool


class Snooze(Struct, frozen=True):
    seconds: float  # 0 ends it


class Configure(Struct, frozen=True):
    key: str
    value: bool | str


class Action(Enum):
    TEST_ALERT = auto()
    OPEN_CONFIG = auto()
    QUIT = auto()


Command = Mute | Snooze | Configure | Action
