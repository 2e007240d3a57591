"""Changes values in a user's JSON file, and leaves the rest of its text as they wrote it, at every depth."""

import json
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tray_app.files.jsonfile import is_blank

_DEFAULT_INDENT = "  "
_decode_at = json.JSONDecoder().raw_decode  # gives a value, and the position after it


class _Item(Struct, frozen=True):
    """One member of an object or entry of a list, as it stands in the file."""

    lead: str  # from the end of the item before, or from the bracket: space, and any comma
    key: str | None  # None in a list
    label: str  # the key and its colon
    text: str
    value: Any


class _Style(Struct, frozen=True):
    """How the file is laid out, for new values to follow."""

    newline: str
    indent: str


def edited(original: bytes, values: dict[str, Any]) -> bytes:
    """The file with exactly these values. Those that have not changed keep every byte, and new members go last.

    `original` is blank, or a JSON object that `read_object` has accepted.
    """
    encoding = json.detect_encoding(original)
    text = "{}\n" if is_blank(original) else original.decode(encoding)
    start = text.index("{")
    end = text.rindex("}") + 1
    newline = "\r\n" if "\r\n" in text else "\n"
    members, _ = _cut_up(text[start:end])
    if members:
        style = _Style(newline, indent=_margin(members[0].lead) or "")
        body = _edited_container(text[start:end], values, style)
    else:
        body = _dumped(values, _Style(newline, _DEFAULT_INDENT), margin="")
    # Half a surrogate pair cannot be encoded, and so goes back to the \uXXXX that it was read from.
    return (text[:start] + body + text[end:]).encode(encoding, "backslashreplace")


def _cut_up(container: str) -> tuple[list[_Item], str]:
    """The items of an object or list, and the text after the last one."""
    items: list[_Item] = []
    position = 1
    while (start := _skip(container, position, ",")) < len(container) - 1:
        key = None
        value_start = start
        if container.startswith("{"):
            key, key_end = _decode_at(container, start)
            value_start = _skip(container, key_end, ":")
        value, end = _decode_at(container, value_start)
        label = container[start:value_start]
        items.append(_Item(container[position:start], key, label, text=container[value_start:end], value=value))
        position = end
    return items, container[position:]


def _skip(text: str, position: int, separator: str) -> int:
    while text[position].isspace() or text[position] == separator:
        position += 1
    return position


def _edited_container(text: str, wanted: dict[str, Any] | list[Any], style: _Style) -> str:
    """`text` is an object or list that is not empty."""
    if not wanted:
        return json.dumps(wanted)
    old, closing = _cut_up(text)
    first, *others = _members(old, wanted, style) if isinstance(wanted, dict) else _entries(old, wanted, style)
    parts = [text[0], old[0].lead, first.label, first.text]
    for item in others:
        lead = item.lead if "," in item.lead else _next_lead(old)
        parts += [lead, item.label, item.text]
    return "".join(parts) + closing


def _members(old: list[_Item], wanted: dict[str, Any], style: _Style) -> list[_Item]:
    in_force = {item.key: item for item in old}  # of a key that is there twice, the last counts
    members = []
    for item in old:
        if item.key in wanted:
            is_in_force = item is in_force[item.key]
            members.append(_changed(item, wanted[item.key], style) if is_in_force else item)
    added = [key for key in wanted if key not in in_force]
    return members + [_new_item(key, wanted[key], _next_lead(old), style) for key in added]


def _entries(old: list[_Item], wanted: list[Any], style: _Style) -> list[_Item]:
    unused = list(old)
    entries = []
    for value in wanted:
        if same := next((item for item in unused if _is_same(item.value, value)), None):
            unused.remove(same)
            entries.append(same)
        else:
            entries.append(_new_item(None, value, _next_lead(old), style))
    return entries


def _changed(item: _Item, value: Any, style: _Style) -> _Item:
    if _is_same(item.value, value):
        return item
    if item.value and isinstance(value, dict | list) and type(value) is type(item.value):
        return replace(item, text=_edited_container(item.text, value, style))
    if isinstance(value, str):
        return replace(item, text=json.dumps(value, ensure_ascii="\\u" in item.text))
    return replace(item, text=_dumped(value, style, _margin(item.lead)))


def _new_item(key: str | None, value: Any, lead: str, style: _Style) -> _Item:
    label = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
    return _Item(lead, key, label, text=_dumped(value, style, _margin(lead)), value=value)


def _next_lead(items: list[_Item]) -> str:
    last = items[-1].lead
    return last if "," in last else "," + last


def _margin(lead: str) -> str | None:
    """The space at the start of an item's line. None if it has no line of its own."""
    _, line_break, margin = lead.rpartition("\n")
    return margin.replace(",", " ") if line_break else None


def _dumped(value: Any, style: _Style, margin: str | None) -> str:
    if margin is None:
        return json.dumps(value, ensure_ascii=False)
    return json.dumps(value, indent=style.indent, ensure_ascii=False).replace("\n", style.newline + margin)


def _is_same(one: Any, other: Any) -> bool:
    return json.dumps(one) == json.dumps(other)  # as JSON, because Python takes 1 and true to be equal
