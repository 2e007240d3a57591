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
    """Starts `warmtray run` with these flags and variables, and ends its proxy with the test."""
    runs = []

    def start_run(*flags, **env):
        runs.append(Run(spawn, api, flags or QUICK, env))
        return runs[-1]

    yield start_run
    for run in runs:
        if run.proxy:
            with suppress(psutil.NoSuchProcess):
                run.proxy.kill()
