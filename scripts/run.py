"""Runs warmtray from this clone, with this script's arguments. The first run sets up .venv.

It keeps to syntax that an old Python can read, so that it can tell one that it is too old.
"""

import os
import signal
import subprocess
import sys

from make_venv import CLONE, PROGRAMS, PYTHON, VENV, make_venv, venv_can_import

WARMTRAY = os.path.join(PROGRAMS, "warmtray.exe" if os.name == "nt" else "warmtray")


def is_set_up() -> bool:
    """False again once a pull has changed what warmtray depends on."""
    if not venv_can_import("tray_app"):
        return False
    dependencies_changed_at = os.path.getmtime(os.path.join(CLONE, "pyproject.toml"))
    return os.path.exists(WARMTRAY) and os.path.getmtime(WARMTRAY) >= dependencies_changed_at


def set_up() -> None:
    print("Setting up " + VENV, file=sys.stderr)
    make_venv()
    pip = [PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check"]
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
