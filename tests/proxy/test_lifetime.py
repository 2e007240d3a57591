"""How long the proxy stays, and what it keeps."""

import time

import psutil
import pytest

from tests.support.tools import until


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("dependant", ["the background service", "a session that has used it"])
def test_it_serves_what_outlives_the_client_and_then_ends(start, claude, sleeper, dependant):
    run = start()
    unneeded = start()
    survivor = sleeper()
    run.send()
    if dependant == "the background service":
        claude.write("daemon.lock", {"pid": survivor.pid, "startedAt": time.time() * 1000})
        unneeded = start()  # a service that is older than a proxy cannot have its URL
    else:
        claude.session(session_id="s1").registry(survivor.pid, "busy", time.time())
    assert "stays up" in run.finish() and unneeded.finish() == ""
    until(lambda: has_ended(unneeded.proxy))
    assert b"message_stop" in run.send()
    survivor.kill()
    survivor.wait()
    until(lambda: has_ended(run.proxy))


def test_killing_the_command_does_not_cut_off_its_client(start):
    run = start()
    unneeded = start()
    run.process.kill()
    unneeded.finish()
    until(lambda: has_ended(unneeded.proxy))
    assert b"message_stop" in run.send()


def test_conversations_that_were_pushed_out_leave_its_memory(start):
    run = start("-n", "4")
    sizes = []
    for number in range(40):
        run.send("x" * 2_000_000, headers={"x-claude-code-session-id": f"s{number}"})
        run.catch_up()
        sizes.append(run.proxy.memory_info().rss >> 20)
    assert sizes[-1] < sizes[5] + 20
