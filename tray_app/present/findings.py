"""One line of `warmtray doctor`."""

from msgspec import Struct


class Finding(Struct, frozen=True):
    """What a check found. With a `fix` the check has failed, or is only a note if it is `optional`."""

    subject: str
    text: str
    fix: str | None = None
    optional: bool = False
