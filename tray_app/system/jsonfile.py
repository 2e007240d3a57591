"""Reads small JSON files, and notices when they change."""

import json
import os
from typing import Any

MAX_FILE_BYTES = 2**20

Stamp = tuple[int, int, int]  # modified (ns), size, inode


class FileProblem(ValueError):
    """A file that the user can put right; the message says how."""


def stamp_of(path: str) -> Stamp | None:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_mtime_ns, info.st_size, info.st_ino


def read_json(path: str) -> Any:
    with open(path, "rb") as file:
        return parse_json(file.read(MAX_FILE_BYTES + 1))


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


def dump_like(value: Any, original: bytes) -> bytes:
    """JSON with the encoding, indentation and line endings of the file that it replaces."""
    encoding = json.detect_encoding(original)
    text = original.decode(encoding)
    lines = text.strip().splitlines()
    indented = next((line for line in lines if line.strip() and line[0] in " \t"), "  x")
    indent = None if len(lines) == 1 and ":" in text else indented[: len(indented) - len(indented.lstrip())]
    ending = "\n" if not lines or text.endswith("\n") else ""
    result = json.dumps(value, indent=indent, ensure_ascii=False) + ending
    return result.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(encoding, "backslashreplace")
