"""Finds the files that are shipped with the program."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def bundled(*names: str) -> str:
    """A file from assets/, hooks/ or installers/, which a wheel carries inside the package."""
    in_wheel = os.path.join(_PACKAGE, "_bundled")
    in_checkout = os.path.dirname(_PACKAGE)
    folder = in_wheel if os.path.isdir(in_wheel) else in_checkout
    return os.path.join(folder, *names)
