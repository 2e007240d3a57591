"""Says how far a jump got."""

from msgspec import Struct


class Arrival(Struct, frozen=True):
    """The result of a jump."""

    reached: bool  # the pane, the tab and the window are all in front
    whereabouts: str = ""  # if not: where the session is, and what would help
    command: str | None = None  # one that would show the session, worth copying
