import os
import sys

import pytest

from tests.support.tools import require


@pytest.fixture
def screens():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    from tests.support import screens

    return screens


@pytest.fixture
def x11(screens, home, spawn):
    return screens.X11Screen(home, spawn)


@pytest.fixture
def tmux(x11, home):
    """Runs a command on a private tmux server. `tmux.command` starts a client of it."""

    def tmux(*arguments, **options):
        return x11.run(*tmux.command, *arguments, **options)

    require("tmux")
    tmux.command = ("tmux", "-u", "-S", home / "tmux", "-f", os.devnull)
    yield tmux
    tmux("kill-server", code=None)


@pytest.fixture
def sway(screens, home, spawn):
    return screens.SwayScreen(home, spawn)
