"""When the proxy starts, how long it stays, and what it keeps."""

import json
import os
import sys
import time

import psutil
import pytest

from tests.support.tools import until, warmtray
from tray_app.claude.settings import managed_settings, merged
from tray_app.proxy.route import why_no_proxy


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("dependant", ["the background service", "a session that has used it"])
def test_it_serves_what_outlives_the_client_and_then_ends(start, claude, sleeper, dependant):
    run, unneeded, survivor = start(), start(), sleeper()
    run.send()
    if dependant == "the background service":
        claude.write("daemon.lock", {"pid": survivor.pid, "startedAt": time.time() * 1000})
        unneeded = start()  # a service that is older than a proxy cannot have its URL
    else:
        claude.session(session_id="s1").registry(survivor.pid, "busy", time.time())
    assert "stays up" in run.finish() and unneeded.finish() == ""
    until(lambda: has_ended(unneeded.proxy))
    assert b"message_stop" in run.send()
    survivor.kill(), survivor.wait()
    until(lambda: has_ended(run.proxy))


def test_killing_the_command_does_not_cut_off_its_client(start):
    run, unneeded = start(), start()
    run.process.kill(), unneeded.finish()
    until(lambda: has_ended(unneeded.proxy))
    assert b"message_stop" in run.send()


def test_conversations_that_were_pushed_out_leave_its_memory(start):
    run, sizes = start("-n", "4"), []
    for number in range(40):
        run.send("x" * 2_000_000, headers={"x-claude-code-session-id": f"s{number}"})
        run.catch_up()
        sizes.append(run.proxy.memory_info().rss >> 20)
    assert sizes[-1] < sizes[5] + 20


@pytest.mark.parametrize(
    "name", ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"]
)
def test_it_steps_aside_for_another_provider(name):
    variable = f"CLAUDE_CODE_USE_{name}"
    assert variable in why_no_proxy(merged([]), {variable: "true"})
    assert variable in why_no_proxy(merged([{"env": {variable: 1}}]), {})
    assert why_no_proxy(merged([{"env": {variable: "0"}}]), {variable: "1"}) is None


@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/10-net.json", "remote-settings.json"])
@pytest.mark.parametrize("policy", [{"env": {"ANTHROPIC_BASE_URL": "x"}}, {"forceLoginGatewayUrl": "x"}])
def test_it_steps_aside_for_a_managed_base_url(claude, name, policy):
    assert why_no_proxy(merged(managed_settings(str(claude.path), str(claude.path))), {}) is None
    claude.write(name, policy)
    assert why_no_proxy(merged(managed_settings(str(claude.path), str(claude.path))), {})


def test_stepping_aside_is_said_and_leaves_the_environment_alone():
    code = "import json, os; print(json.dumps(dict(os.environ)))"
    done = warmtray("run", "--bin", sys.executable, "-c", code, env={"CLAUDE_CODE_USE_MANTLE": "1"})
    assert "without the proxy" in done.stderr and json.loads(done.stdout).keys() - os.environ.keys() <= {
        "CLAUDE_CODE_USE_MANTLE",
        "__CF_USER_TEXT_ENCODING",  # macOS adds it
    }
