"""Which imports a program of ours puts off."""

import sys

import pytest

from tests.support.tools import run


@pytest.mark.parametrize(
    ("importer", "imported", "waits"),
    [("tray_app.x", "wave", True), ("click.x", "wave", True), ("objc", "wave", False), ("tray_app.x", "winrt", False)],
)
def test_only_imports_that_nothing_relies_on_wait(home, importer, imported, waits):
    (home / "winrt.py").touch()
    code = "import sys; from tray_app.host.lazy_imports import import_lazily; import_lazily()"
    code += f"; exec('import {imported}', {{'__name__': {importer!r}}}); print({imported!r} not in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == f"{waits}\n"
