"""Reads small JSON files, and edits those that belong to users."""

import json
from codecs import BOM_UTF8
from typing import Any

MAX_FILE_BYTES = 2**20
_USUAL_BYTES = 2**14


class FileProblem(ValueError):
    """A file that the user can put right; the message says how."""


def read_json(path: str) -> Any:
    return parse_json(_read(path))


def parse_json(data: bytes) -> Any:
    if len(data) > MAX_FILE_BYTES:
        raise FileProblem(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise FileProblem(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeDecodeError:
        raise FileProblem("it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise FileProblem("it is nested too deeply") from None


def read_object(path: str) -> tuple[dict[str, Any], bytes]:
    """A file that users edit, and its bytes. Missing or blank is the same as {}."""
    try:
        data = _read(path)
    except FileNotFoundError:
        data = b""
    values = {} if _is_blank(data) else parse_json(data)
    if not isinstance(values, dict):
        raise FileProblem("line 1: it must be one JSON object, in { }")
    return values, data


def repeated_keys(data: bytes) -> list[str]:
    """Of any object in text that `read_object` has taken."""
    repeated: list[str] = []

    def note(members: list[tuple[str, Any]]) -> None:
        last = {key: index for index, (key, _) in enumerate(members)}
        repeated.extend(key for index, (key, _) in enumerate(members) if index < last[key])

    if not _is_blank(data):
        json.loads(data, object_pairs_hook=note)
    return repeated


def edited(original: bytes, values: dict[str, Any]) -> bytes:
    """The object's text with these values. Unchanged members keep every byte, and the rest follow their style."""
    encoding = json.detect_encoding(original)
    text = "{}\n" if _is_blank(original) else original.decode(encoding)
    start, end = text.index("{") + 1, text.rindex("}")
    members, position, decode = {}, start, json.JSONDecoder().raw_decode
    while (quote := text.find('"', position, end)) >= 0:
        key, after_key = decode(text, quote)
        value, after = decode(text, len(text) - len(text[text.index(":", after_key) + 1 :].lstrip()))
        members[key] = (text[position:quote].rpartition(",")[2], text[quote:after], value)
        position = after
    newline = "\r\n" if "\r\n" in text else "\n"
    lead = next(iter(members.values()))[0] if members else newline + "  "
    indent = lead.rpartition("\n")[2] if "\n" in lead else None
    parts = []
    for key, value in values.items():
        before, member, old = members.get(key, (lead, "", None))
        if not member or json.dumps(old) != json.dumps(value):
            body = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline + (indent or ""))
            member = f"{json.dumps(key, ensure_ascii=False)}: {body}"
        parts.append(before + member)
    closing = "" if not parts else text[position:end] if members else newline
    return (text[:start] + ",".join(parts) + closing + text[end:]).encode(encoding, "backslashreplace")


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read(_USUAL_BYTES)  # making room for the limit would take longer than the reading
        return data + file.read(MAX_FILE_BYTES) if len(data) == _USUAL_BYTES else data


def _is_blank(data: bytes) -> bool:
    return not data.removeprefix(BOM_UTF8).strip()
