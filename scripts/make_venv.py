"""Makes this clone's .venv, unless the one that is there will do.

It keeps to syntax that an old Python can read, so that it can tell one that it is too old.
"""

import os
import subprocess
import sys

OLDEST = (3, 15)
CLONE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
VENV = os.path.join(CLONE, ".venv")
PROGRAMS = os.path.join(VENV, "Scripts" if os.name == "nt" else "bin")
PYTHON = os.path.join(PROGRAMS, "python")
WITH_UV = "With uv, which brings its own Python, run: uv run --managed-python warmtray"


def venv_can_import(module: str) -> bool:
    """False too if its Python is too old, or gone."""
    question = f"import sys, {module}; sys.exit(sys.version_info < {OLDEST})"
    try:
        return subprocess.call([PYTHON, "-I", "-c", question], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def make_venv() -> None:
    if venv_can_import("pip"):
        return
    if sys.version_info < OLDEST:
        sys.exit(f"warmtray needs Python 3.15 or later, and this is {sys.version.split()[0]}.\n{WITH_UV}")
    # Without --clear, an environment keeps the Python that made it.
    if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV]):
        sys.exit(f"Could not make an environment. On Debian and Ubuntu, install python3-venv.\n{WITH_UV}")


if __name__ == "__main__":
    make_venv()
