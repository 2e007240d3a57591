from contextlib import suppress

import psutil
import pytest

from tests.proxy.programs import QUICK, Run
from tests.support.servers import Api


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def start(spawn, api):
    runs = []
    yield lambda *flags, **env: runs.append(Run(spawn, api, flags or QUICK, env)) or runs[-1]
    for run in (run for run in runs if run.proxy):
        with suppress(psutil.NoSuchProcess):
            run.proxy.kill()
