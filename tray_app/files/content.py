"""Reads a file that may not have been made yet."""


def content_of(path: str) -> bytes:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""
