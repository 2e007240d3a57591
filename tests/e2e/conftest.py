import sys

import pytest

from tests.support.tools import require


@pytest.fixture
def bare_desktop(home, spawn, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    from tests.support.desktop import PROGRAMS, Desktop

    require(*PROGRAMS)
    return Desktop(home, spawn, monkeypatch.setenv)


@pytest.fixture
def desktop(bare_desktop):
    bare_desktop.start_panel()
    return bare_desktop


@pytest.fixture
def screenshots(request, home):
    folder = request.config.invocation_params.dir / (request.config.getoption("--screenshots") or home)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
