import pytest

from tests.support.servers import Api
from tests.warming.programs import QUICK, Run


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def start(spawn, api):
    return lambda *flags, **env: Run(spawn, api, flags or QUICK, env)
