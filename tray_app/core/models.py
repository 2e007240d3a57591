"""Reads the many spellings of a Claude model's name."""

import re
from functools import lru_cache
from typing import NamedTuple

_FAMILY = "(?P<family>opus|sonnet|haiku|fable|mythos)"
_VERSION = r"(?P<major>\d)(?:[-.](?P<minor>\d))?"
# A date, Bedrock's -v1:0, Google's @version and Claude Code's [1m] leave the price as it is.
_SUFFIXES = r"(?:-\d{8}|-latest)?(?:-v\d+(?::\d+)?)?(?:@[\w-]+)?(?:\[\w+\])?$"
_REGION = r"(?:^|/)(?:(?P<region>[a-z-]+)\.(?=anthropic))?(?:anthropic\.)?"


class Model(NamedTuple):
    family: str
    version: tuple[int, int]
    region: str | None = None  # of a Bedrock inference profile

    @property
    def key(self) -> str:
        return f"claude-{self.family}-{self.version[0]}-{self.version[1]}"


@lru_cache(256)
def parse_model(model_id: str) -> Model | None:
    """The whole id must match: a near miss would borrow another model's price."""
    for name in (f"{_FAMILY}-{_VERSION}", f"{_VERSION}-{_FAMILY}"):
        if found := re.search(f"{_REGION}claude-{name}{_SUFFIXES}", model_id.lower()):
            return Model(found["family"], (int(found["major"]), int(found["minor"] or 0)), found["region"])
    return None


def model_in_text(text: str) -> str | None:
    """The id for a name that the client printed, such as "Set model to Sonnet 5.6"."""
    found = re.search(f"{_FAMILY}[ -]{_VERSION}", text.lower())
    return Model(found["family"], (int(found["major"]), int(found["minor"] or 0))).key if found else None


def is_claude(model_id: str | None) -> bool:
    return model_id is not None and ("claude" in model_id.lower() or model_id.startswith("arn:aws"))


def same_model(one: str, other: str | None) -> bool:
    first, second = parse_model(one), parse_model(other or "")
    return first.key == second.key if first and second else one == other


def effort_keeps_cache(model_id: str | None) -> bool:
    """From these versions on, Claude Code sends effort as a message and leaves the prefix alone."""
    model = parse_model(model_id or "")
    return model is not None and model.version >= ((5, 1) if model.family in ("fable", "mythos") else (5, 5))
