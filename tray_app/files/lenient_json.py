"""Reads a JSON object where a missing or broken one is no error."""

import json
lazy from typing import Any

MAX_FILE_BYTES = 2**20


def load_object(path: str) -> dict[str, Any]:
    """The file's members. Empty if the file is missing or is anything but a small JSON object."""
    try:
        with open(path, "rb") as file:
            found = json.loads(file.read(MAX_FILE_BYTES))
    except OSError, ValueError, RecursionError:
        return {}
    return found if isinstance(found, dict) else {}
