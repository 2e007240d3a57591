"""Changes the members of a user's JSON file, and leaves the rest of its text as they wrote it."""

import json
from typing import Any

from msgspec import Struct

from tray_app.files.jsonfile import is_blank

_DEFAULT_INDENT = "  "


class _Member(Struct, frozen=True):
    """One `"key": value` of the top-level object, as it stands in the file."""

    space_before: str
    text: str
    value: Any


class _Document(Struct, frozen=True):
    """A file's text, cut up so that the members can be exchanged."""

    opening: str  # up to and including the {
    members: dict[str, _Member]
    space_after_members: str
    closing: str  # from the } on


class _Style(Struct, frozen=True):
    """How the file lays out its members, for new ones to follow."""

    newline: str
    space_before: str
    indent: str | None  # None if the object is all on one line


def edited(original: bytes, values: dict[str, Any]) -> bytes:
    """The file with exactly these members. Those that have not changed keep every byte.

    `original` is blank, or a JSON object that `read_object` has accepted.
    """
    encoding = json.detect_encoding(original)
    text = "{}\n" if is_blank(original) else original.decode(encoding)
    document = _cut_up(text)
    style = _style_of(document, newline="\r\n" if "\r\n" in text else "\n")

    inside = ",".join(_member_text(key, value, document.members.get(key), style) for key, value in values.items())
    if values:
        inside += document.space_after_members if document.members else style.newline
    # Half a surrogate pair cannot be encoded, and so goes back to the \uXXXX that it was read from.
    return (document.opening + inside + document.closing).encode(encoding, "backslashreplace")


def _cut_up(text: str) -> _Document:
    decode_at = json.JSONDecoder().raw_decode  # gives a value, and the position after it
    inside_start = text.index("{") + 1
    inside_end = text.rindex("}")
    members = {}
    position = inside_start
    # Only space and a comma lie between members, so the next quote opens a key.
    while (key_start := text.find('"', position, inside_end)) >= 0:
        key, key_end = decode_at(text, key_start)
        after_colon = text.index(":", key_end) + 1
        value, value_end = decode_at(text, _skip_space(text, after_colon))
        _, _, space_before = text[position:key_start].rpartition(",")
        members[key] = _Member(space_before, text[key_start:value_end], value)
        position = value_end
    return _Document(text[:inside_start], members, text[position:inside_end], text[inside_end:])


def _skip_space(text: str, position: int) -> int:
    while text[position].isspace():
        position += 1
    return position


def _style_of(document: _Document, newline: str) -> _Style:
    first = next(iter(document.members.values()), None)
    space_before = first.space_before if first else newline + _DEFAULT_INDENT
    _, line_break, indent = space_before.rpartition("\n")
    return _Style(newline, space_before, indent if line_break else None)


def _member_text(key: str, value: Any, old: _Member | None, style: _Style) -> str:
    # Compared as JSON, because Python takes 1 and true to be equal.
    if old and json.dumps(old.value) == json.dumps(value):
        return old.space_before + old.text
    space_before = old.space_before if old else style.space_before
    key_text = json.dumps(key, ensure_ascii=False)
    value_text = json.dumps(value, indent=style.indent, ensure_ascii=False)
    one_level_in = value_text.replace("\n", style.newline + (style.indent or ""))
    return f"{space_before}{key_text}: {one_level_in}"
