"""Reads and writes the lines of daily.jsonl."""

import json
import os
from collections.abc import Iterable
from datetime import date
from functools import cache

import msgspec

from tray_app.audit.period import BELIEVABLE_YEARS
from tray_app.audit.report import LoggedDay, to_json
from tray_app.files.atomic import write_atomic
from tray_app.files.content import content_of

_real_path = cache(os.path.realpath)


def read_log(path: str) -> list[LoggedDay]:
    """The lines that can be read. The others stay in the file."""
    return parse_lines(content_of(path).splitlines())


def append_to_log(path: str, lines: Iterable[LoggedDay]) -> None:
    """Replaces the whole file, since a full disk would cut an append off in the middle of a line."""
    old_lines = content_of(path).splitlines()
    new_lines = [to_json(line).encode() for line in lines]
    write_atomic(path, b"\n".join(old_lines + new_lines) + b"\n", durable=True)


def parse_lines(texts: Iterable[str | bytes]) -> list[LoggedDay]:
    return [line for line in map(_parse_line, texts) if line]


def _parse_line(text: str | bytes) -> LoggedDay | None:
    try:
        line = msgspec.convert(json.loads(text), LoggedDay)
        # A folder may have moved, and left a link behind.
        line.claude_dirs = [_real_path(folder) for folder in line.claude_dirs]
        return line if is_sound_day(line.day) else None
    except ValueError, msgspec.ValidationError, RecursionError:
        return None


def is_sound_day(day: str) -> bool:
    parsed = date.fromisoformat(day)
    return parsed.year in BELIEVABLE_YEARS and parsed.isoformat() == day
