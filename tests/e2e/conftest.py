import sys
import time

import pytest

from tests.support.client import PROGRAM, Client, prepare
from tests.support.servers import Api
from tests.support.tools import require


@pytest.fixture
def api(claude, home, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    require(PROGRAM, "tmux")
    with Api() as server:
        # An instant reply can reach the transcript before the record of its request.
        server.answer = lambda *call: time.sleep(0.4) or Api.answer(server, *call)
        prepare(claude, home, server, monkeypatch.setenv)
        yield server


@pytest.fixture
def start(claude, home, api):
    clients = []
    yield lambda *command: clients.append(Client(claude, home, len(clients), *command)) or clients[-1]
    for client in clients:
        client.close()
    time.sleep(1)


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
