"""Reads small JSON files, and says what is wrong with a bad one in words that a user can act on."""

import json
from codecs import BOM_UTF8
from typing import Any

from msgspec import Struct

from tray_app.files.lenient_json import MAX_FILE_BYTES


class FileProblem(ValueError):
    """A file that the user can put right; the message says how."""


class JsonObject(Struct, frozen=True):
    """A file's members, and the bytes that they were read from."""

    values: dict[str, Any]
    data: bytes


def read_json(path: str) -> Any:
    return parse_json(_read(path))


def parse_json(data: bytes) -> Any:
    if len(data) > MAX_FILE_BYTES:
        raise FileProblem(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise FileProblem(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeDecodeError:
        raise FileProblem("it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise FileProblem("it is nested too deeply") from None


def read_object(path: str) -> JsonObject:
    """Reads a file that users edit. Missing or blank is the same as {}."""
    try:
        data = _read(path)
    except FileNotFoundError:
        data = b""
    values = {} if is_blank(data) else parse_json(data)
    if not isinstance(values, dict):
        raise FileProblem("line 1: it must be one JSON object, in { }")
    return JsonObject(values, data)


def is_blank(data: bytes) -> bool:
    return not data.removeprefix(BOM_UTF8).strip()


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(MAX_FILE_BYTES + 1)  # one more shows that the file is too large
