"""Fits text to a terminal's columns, or to one of Windows' limits."""

import unicodedata


def cell_width(text: str) -> int:
    """The columns that it takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def cut_to_width(text: str, width: int) -> str:
    text = text[: max(width, 0)]
    while text and cell_width(text) > width:
        text = text[:-1]
    return text


def pad_right(text: str, width: int) -> str:
    return text + " " * (width - cell_width(text))


def pad_left(text: str, width: int) -> str:
    return " " * (width - cell_width(text)) + text


def cut_utf16(text: str, most_units: int) -> str:
    """Windows counts its limits in UTF-16 units, of two bytes each."""
    data = text.encode("utf-16-le")
    if len(data) <= 2 * most_units:
        return text
    return data[: 2 * (most_units - 1)].decode("utf-16-le", "ignore") + "…"


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):  # accents, joiners and the like
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
