"""Finds the files that are shipped with the program."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def bundled(*names: str) -> str:
    """A file from assets/, hooks/ or installers/, which a wheel carries inside the package."""
    inside = os.path.join(_PACKAGE, "_bundled")
    return os.path.join(inside if os.path.isdir(inside) else os.path.dirname(_PACKAGE), *names)
