import ast
import os
import subprocess
import sys

import pytest

from tests.support.tools import ROOT, run
from tray_app.host import children


@pytest.mark.skipif(os.name != "nt", reason="needs Windows")
def test_a_child_of_a_tray_with_no_console_gets_no_window(home):
    probe = "import ctypes; print(ctypes.windll.kernel32.GetConsoleWindow())"
    code = "import sys; from tray_app.host import children"
    code += f"; open('window', 'wb').write(children.run([sys.executable, '-c', {probe!r}], 60).stdout)"
    run(sys.executable, "-c", code, creationflags=subprocess.DETACHED_PROCESS)
    assert int((home / "window").read_bytes()) == 0


def test_only_children_that_share_their_parents_console_start_without_flags():
    starters = {f"subprocess.{name}" for name in ("Popen", "run", "call", "check_call", "check_output")}
    unflagged = {
        path.name
        for path in (ROOT / "tray_app").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in starters
        if "creationflags" not in (keyword.arg for keyword in node.keywords)
    }
    assert unflagged <= {"app_bundle.py", "launch.py", "wrapped_line.py"}


def test_the_login_trays_children_run_the_python_that_shows_no_busy_cursor(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(home / "pythonw.exe"))
    assert children.own_command()[0] == str(home / "python.exe")
