"""The README's one command."""

import ast
import shutil
import sys

import pytest

from tests.support.old_environment import make_old_environment
from tests.support.tools import ROOT, require, run
from tray_app import __version__

WHEELS = ROOT / "build" / "wheels"


def script_in_a_clone(home):
    shutil.copytree(ROOT, home / "my clone", ignore=shutil.ignore_patterns(".*", "build", "tests", "__pycache__"))
    return home / "my clone" / "scripts" / "run.py"


def test_it_replaces_an_old_environment_once_and_passes_on_the_arguments_and_the_exit_code(home):
    require(WHEELS)
    script = script_in_a_clone(home)
    make_old_environment(home / "my clone" / ".venv")
    first = run(sys.executable, script, "--version", env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(WHEELS)})
    assert first.stdout == f"warmtray {__version__}\n" and "Setting up" in first.stderr
    assert "Setting up" not in run(sys.executable, script, "--no-such-flag", code=2).stderr


def test_a_python_that_is_too_old_is_told_so(home):
    script = script_in_a_clone(home)
    pretend = "import runpy, sys; sys.version_info = (3, 14, 8); runpy.run_module('run', run_name='__main__')"
    assert "needs Python 3.15 or later" in run(sys.executable, "-c", pretend, code=1, cwd=script.parent).stderr
    assert not (home / "my clone" / ".venv").exists()


@pytest.mark.parametrize("name", ["run.py", "make_venv.py"])
def test_an_old_python_can_read_the_script(name):
    assert ast.parse((ROOT / "scripts" / name).read_text(), feature_version=(3, 8))
