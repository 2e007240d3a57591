"""Runs warmtray from this clone, with this script's arguments. The first run sets up .venv.

It keeps to syntax that an old Python can read, so that it can tell one that it is too old.
"""

import os
import signal
import subprocess
import sys

CLONE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
VENV = os.path.join(CLONE, ".venv")
PROGRAMS = os.path.join(VENV, "Scripts" if os.name == "nt" else "bin")
WARMTRAY = os.path.join(PROGRAMS, "warmtray.exe" if os.name == "nt" else "warmtray")
WITH_UV = "With uv, which brings its own Python, run: uv run --managed-python warmtray"


def is_set_up() -> bool:
    """False again once a pull has changed what warmtray depends on."""
    dependencies_changed_at = os.path.getmtime(os.path.join(CLONE, "pyproject.toml"))
    return os.path.exists(WARMTRAY) and os.path.getmtime(WARMTRAY) >= dependencies_changed_at


def set_up() -> None:
    if sys.version_info < (3, 15):
        sys.exit("warmtray needs Python 3.15 or later, and this is " + sys.version.split()[0] + ".\n" + WITH_UV)
    print("Setting up " + VENV, file=sys.stderr)
    if subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Could not make an environment. On Debian and Ubuntu, install python3-venv.\n" + WITH_UV)
    pip = [os.path.join(PROGRAMS, "python"), "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--editable", CLONE]):
        sys.exit("Could not install what warmtray depends on.")


def run() -> int:
    """As a child and not by exec, which Windows lacks and after which macOS may hide the icon."""
    warmtray = subprocess.Popen([WARMTRAY, *sys.argv[1:]])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the child too
    signal.signal(signal.SIGTERM, lambda number, frame: warmtray.terminate())
    return warmtray.wait()


if __name__ == "__main__":
    if not is_set_up():
        set_up()
    sys.exit(run())
