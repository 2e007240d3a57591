"""`warmtray run` as a command: what passes through to the client, and when the proxy steps aside."""

import json
import signal
import sys

import pytest

from tests.proxy.programs import warms_when_stopped
from tests.support.tools import posix_only, run, script, warmtray
from tray_app.claude.settings import managed_settings, merged
from tray_app.proxy.route import why_no_proxy


def test_the_environment_sets_the_flags_or_turns_it_off(start, api, claude):
    run = start("--idle=0.2", CLAUDE_THERMOS_WARM_INTERVAL_SEC="0.2", CLAUDE_WARMER_WARM_MAX_CYCLES="3")
    run.send()
    run.agent()
    assert warms_when_stopped(api, claude) == 3
    assert start(CLAUDE_WARMER_DISABLE="1").url.geturl() == api.url


def test_arguments_and_the_exit_code_pass_through():
    code = "import sys; print(*sys.argv[1:]); sys.exit(7)"
    done = warmtray("run", "--bin", sys.executable, "-c", code, "-p", "a b", "--model=x", "--", "-n", "name", code=7)
    assert (done.stdout, done.stderr) == ("-p a b --model=x -n name\n", "")
    warmtray("run", code=127)


@pytest.mark.parametrize("arguments", [["mcp", "add", "x", "--", "npx", "-y", "y"], ["--system-prompt", "- no push"]])
def test_the_clients_own_dashes_pass_through(arguments):
    code = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(warmtray("run", "-n2", "--bin", sys.executable, "-c", code, *arguments).stdout) == arguments


def test_the_child_uses_the_claude_folder_that_the_proxy_reads(home):
    code = "import os; print(os.environ['CLAUDE_CONFIG_DIR'])"
    assert warmtray("run", "--claude-dir", "work", "--bin", sys.executable, "-c", code).stdout == f"{home / 'work'}\n"


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGHUP", 1)])
def test_signals_pass_through(start, number):
    run = start()
    run.catch_up()
    run.process.send_signal(number)
    assert run.process.wait(10) == 128 + number


def test_the_launcher_loads_no_http_library():
    code = "import sys, tray_app.cli.run; print('aiohttp' in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == "False\n"


def test_it_says_so_and_steps_aside_when_it_cannot_work(start, api, claude):
    assert "cannot start" in start(ANTHROPIC_BASE_URL="nonsense").finish()
    claude.write("settings.json", {"env": {"ANTHROPIC_BASE_URL": api.url}})
    assert "would override" in start().finish()


def test_it_steps_aside_when_certificates_are_not_to_be_checked():
    done = warmtray(
        "run",
        "--bin",
        sys.executable,
        "-c",
        "",
        env={"NODE_TLS_REJECT_UNAUTHORIZED": "0", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"},
    )
    assert "without the proxy" in done.stderr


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
    env = {"CLAUDE_CODE_USE_MANTLE": "1"}
    direct = run(sys.executable, "-c", code, env=env)  # macOS and Wine add variables of their own
    done = warmtray("run", "--bin", sys.executable, "-c", code, env=env)
    assert "without the proxy" in done.stderr
    assert json.loads(done.stdout).keys() <= json.loads(direct.stdout).keys()


@posix_only
def test_npms_batch_file_is_passed_over_for_the_program_behind_it(home):
    shim = script(home / "npm/claude.cmd", "print('the shim')")
    script(home / "npm/node_modules/@anthropic-ai/claude-code/bin/claude.exe", "import sys; print(sys.argv[1])")
    assert warmtray("run", "--bin", shim, "a & b", env={"CLAUDE_WARMER_DISABLE": "1"}).stdout == "a & b\n"
