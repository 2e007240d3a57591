"""Says which Python and which system warmtray runs on, since icons and notifications depend on both."""

import enum
import os
import platform
import sys

from tray_app import __version__
from tray_app.present.findings import Finding

USE_UV = "Install uv, then run the installer again: it takes uv's own Python."


class PythonKind(enum.Enum):
    """Where an interpreter came from. The value is its name in `doctor`."""

    STORE = "from the Microsoft Store"
    UV = "uv's own"
    CONDA = "conda's"
    HOMEBREW = "Homebrew's"
    FRAMEWORK = "a framework build"
    PYENV = "pyenv's"
    OTHER = "a plain build"


# By a part of the folder that the interpreter is in. The first that fits counts.
_MARKS = {
    "/windowsapps/": PythonKind.STORE,
    "/cpython-": PythonKind.UV,
    "/homebrew/": PythonKind.HOMEBREW,
    "/cellar/": PythonKind.HOMEBREW,
    "/opt/python@": PythonKind.HOMEBREW,
    ".framework/": PythonKind.FRAMEWORK,
    "/.pyenv/": PythonKind.PYENV,
}


def python_kind(base_prefix: str = sys.base_prefix) -> PythonKind:
    if os.path.isdir(os.path.join(base_prefix, "conda-meta")):
        return PythonKind.CONDA
    folder = base_prefix.replace("\\", "/").lower()
    for mark, kind in _MARKS.items():
        if mark in folder:
            return kind
    return PythonKind.OTHER


def diagnose_system() -> Finding:
    return Finding("warmtray", f"{__version__} on {platform.platform()}")


def diagnose_python() -> Finding:
    kind = python_kind()
    text = f"{platform.python_version()}, {kind.value}"
    if kind is PythonKind.STORE:
        return Finding("Python", f"{text}; Windows never sees its login entry or its settings", USE_UV)
    return Finding("Python", text)
