"""Reads the many spellings of a Claude model's name."""

import re
from functools import lru_cache

from msgspec import Struct

_FAMILY = "(?P<family>opus|sonnet|haiku|fable|mythos)"
_VERSION = r"(?P<major>\d)(?:[-.](?P<minor>\d))?"
# A date, Bedrock's -v1:0, Google's @version and Claude Code's [1m] leave the price as it is.
_SUFFIXES = r"(?:-\d{8}|-latest)?(?:-v\d+(?::\d+)?)?(?:@[\w-]+)?(?:\[\w+\])?$"
_REGION = r"(?:^|/)(?:(?P<region>[a-z-]+)\.(?=anthropic))?(?:anthropic\.)?"

# From these versions on, Claude Code sends effort as a message and leaves the prefix alone.
_EFFORT_AS_MESSAGE_FROM = {"fable": (5, 1), "mythos": (5, 1), "opus": (5, 5), "sonnet": (5, 5), "haiku": (5, 5)}


class Model(Struct, frozen=True):
    """A Claude model, however its name was spelt."""

    family: str
    version: tuple[int, int]
    region: str | None = None  # of a Bedrock inference profile

    @property
    def key(self) -> str:
        """Its name in the price table."""
        major, minor = self.version
        return f"claude-{self.family}-{major}-{minor}"


@lru_cache(256)
def parse_model(model_id: str) -> Model | None:
    """The model that an id names. The whole id must match: a near miss would borrow another model's price."""
    for name in (f"{_FAMILY}-{_VERSION}", f"{_VERSION}-{_FAMILY}"):
        if found := re.search(f"{_REGION}claude-{name}{_SUFFIXES}", model_id.lower()):
            return Model(found["family"], _version(found), found["region"])
    return None


def model_in_text(text: str) -> str | None:
    """The id for a name that the client printed, such as "Set model to Sonnet 5.6"."""
    found = re.search(f"{_FAMILY}[ -]{_VERSION}", text.lower())
    if found is None:
        return None
    return Model(found["family"], _version(found)).key


def _version(found: re.Match[str]) -> tuple[int, int]:
    return int(found["major"]), int(found["minor"] or 0)


def is_claude(model_id: str | None) -> bool:
    return model_id is not None and ("claude" in model_id.lower() or model_id.startswith("arn:aws"))


def same_model(one: str, other: str | None) -> bool:
    first = parse_model(one)
    second = parse_model(other or "")
    if first and second:
        return first.key == second.key
    return one == other


def effort_keeps_cache(model_id: str | None) -> bool:
    """Whether the cache survives a change of effort."""
    model = parse_model(model_id or "")
    return model is not None and model.version >= _EFFORT_AS_MESSAGE_FROM[model.family]
