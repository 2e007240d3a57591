"""The README's one command."""

import shutil
import sys

from tests.support.tools import ROOT, require, run
from tray_app import __version__

WHEELS = ROOT / "build" / "wheels"


def script_in_a_clone(home):
    shutil.copytree(ROOT, home / "my clone", ignore=shutil.ignore_patterns(".*", "build", "tests", "__pycache__"))
    return home / "my clone" / "scripts" / "run.py"


def test_it_sets_up_once_and_passes_on_the_arguments_and_the_exit_code(home):
    require(WHEELS)
    script = script_in_a_clone(home)
    first = run(sys.executable, script, "--version", env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELS)})
    assert first.stdout == f"warmtray {__version__}\n" and "Setting up" in first.stderr
    assert "Setting up" not in run(sys.executable, script, "--no-such-flag", code=2).stderr


def test_a_python_that_is_too_old_is_told_so(home):
    script = script_in_a_clone(home)
    pretend = f"import runpy, sys; sys.version_info = (3, 9, 6); runpy.run_path({str(script)!r}, run_name='__main__')"
    assert "needs Python 3.15 or later" in run(sys.executable, "-c", pretend, code=1).stderr
    assert not (home / "my clone" / ".venv").exists()
