"""The hold's mod inside the real Claude Code. The slow tests wait through real expiries."""

import json
import os
import signal
import sys
import time
from datetime import datetime

import pytest

from tests.support.client import PROGRAM, install
from tests.support.tools import report, run, script, status, until, warmtray
from tray_app.files.atomic import write_atomic
from tray_app.files.timestamps import timestamp
from tray_app.hold.answers import PING_TEXT
from tray_app.storage.user_state import UserState

# Stands in for tray_app.hold.answers: logs each question, and orders the ping that order.json describes, once.
STAND_IN = """
import json, os, pathlib, sys, time
home, question = pathlib.Path(os.environ["HOME"]), json.load(sys.stdin)
with open(home / "questions", "a") as log:
    print(json.dumps(question), file=log)
answer = {"ask_at": time.time(), "veto": False}
if (home / "order.json").exists() and "report" not in question:
    order = json.loads((home / "order.json").read_text())
    (home / "order.json").unlink()
    exec(order.get("meanwhile", ""))
    times = {name: time.time() + order.get(name, 30) for name in ("send_by", "abort_at")}
    answer["ping"] = {"id": "p1", "prompt": order["prompt"], **times}
print(json.dumps(answer))
"""


def pings(api):
    return [call for call in api.calls if call.prompt == PING_TEXT]


def main_calls(api, client):
    session_id = client.entry["sessionId"]
    calls = [call for call in api.calls if call.headers["x-claude-code-session-id"] == session_id]
    calls = [call for call in calls if call.body.get("tools") and "x-claude-code-agent-id" not in call.headers]
    return [call for call in calls if call.prompt != PING_TEXT]


def mod_status(client):
    path = client.claude.path / "state" / f"warmtray-mod-{client.entry['sessionId']}.json"
    return json.loads(path.read_text()) if path.exists() else None


def transcript(client):
    return next(client.claude.path.glob(f"projects/*/{client.entry['sessionId']}.jsonl"))


def make_older(client, seconds):
    """As if the open session had been idle for that long. The mock's cache does not age."""
    records = [json.loads(line) for line in transcript(client).read_text().splitlines()]
    for record in (record for record in records if "timestamp" in record):
        record["timestamp"] = timestamp(datetime.fromisoformat(record["timestamp"]).timestamp() - seconds)
    transcript(client).write_text("".join(json.dumps(record) + "\n" for record in records))
    client.registry.write_text(json.dumps(client.entry | {"startedAt": client.entry["startedAt"] - seconds * 1000}))
    for name in ("cache-timer", "statusline-data"):
        (client.claude.path / "state" / f"{name}-{client.entry['sessionId']}.json").unlink(missing_ok=True)


def test_a_hold_from_a_live_install_to_an_uninstall(claude, api, start, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_PROMPT_CACHE_TTL", "1h")
    original = (claude.path / "settings.json").read_bytes()
    client = start()
    client.turn("@big 150000")
    assert "install --hold" in warmtray("hold", "--for", "1h", code=1).stderr
    install("--hold", "--statusline")
    assert until(lambda: mod_status(client)).items() >= {"can_veto": True, "settings": {}}.items()

    make_older(client, 3000)
    ends = warmtray("hold", "--for", "2h").stdout.partition("until ")[2][:5]
    (ping,) = until(lambda: pings(api))
    assert ping.usage["cache_read_input_tokens"] > 150_000
    until(lambda: client.row()["seconds_left"] > 3000)
    client.says(f"kept warm until {ends}")
    assert until(lambda: report()["mod_calls"])[0]["cost_usd"] == pytest.approx(0.03, abs=0.01)
    assert report()["warming"]["spent_usd"] == pytest.approx(report()["mod_calls"][0]["cost_usd"], abs=1e-6)

    assert not client.turn("back again")["held"]
    assert PING_TEXT.encode() not in main_calls(api, client)[-1].data + transcript(client).read_bytes()
    until(lambda: not UserState(claude.paths).ledger.value.episodes)

    warmtray("uninstall", "--yes")
    assert (claude.path / "settings.json").read_bytes() == original
    assert not list(claude.path.rglob("*warmtray*")) and "warmtray" not in run("claude", "plugin", "list").stdout


def test_the_mod_obeys_and_checks_again_before_it_sends(claude, home, api, start):
    install("--hold")
    setup = claude.path / "warmtray-mod" / "setup.json"
    command = [sys.executable, str(script(home / "stand-in", STAND_IN))]
    setup.write_text(json.dumps(json.loads(setup.read_text()) | {"command": command}))
    client = start()
    client.turn("@big 150000")
    until(lambda: mod_status(client))
    assert not (home / "questions").exists()  # it has ticked, and started no process

    def outcome(**order):
        (home / "questions").write_text("")
        warmtray("hold", "--for", "1h")
        write_atomic(str(home / "order.json"), json.dumps(order).encode())

        def reports():
            questions = map(json.loads, (home / "questions").read_text().splitlines())
            return [question["report"] for question in questions if "report" in question]

        return until(reports)[0]

    assert outcome(prompt="in time")["usage"]["cache_read_input_tokens"] > 150_000
    assert outcome(prompt="@slow 20", abort_at=2)["reason"] == "aborted"
    assert outcome(prompt="too late", send_by=-1)["reason"] == "unsent"
    assert outcome(prompt="called off", meanwhile="os.system('warmtray hold --off >&2')")["reason"] == "unsent"
    assert [call.prompt for call in api.calls if call.body.get("tools")][1:] == ["in time", "@slow 20"]

    warmtray("hold", "--for", "1h")
    script(home / "stand-in", "raise SystemExit(3)")
    assert until(lambda: mod_status(client)["failure"]) and not client.row()["held"]
    assert "exit code 3" in warmtray("doctor", code=1).stdout
    client.turn("the session goes on")
    client.type("/exit")
    until(lambda: not list(claude.path.glob("state/warmtray-mod-*")))


def test_the_mod_uses_only_what_the_manual_lists(claude, api):
    install("--hold")
    listed = run(PROGRAM, "plugin", "validate", claude.path / "warmtray-mod" / ".claude-plugin" / "plugin.json").stdout
    assert "model.fork" in listed
    assert not any(call in listed for call in ("$.http", "session.messages", "session.authorize", "prompt.submit"))


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_through_a_real_expiry_in_each_state(claude, api, start, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
    install("--hold")
    prompts = {
        "idle": None,
        "permission": "@bash touch made.txt",
        "tool": "@bash sleep 330",
        "agent": "@agent @bash sleep 330",
        "stopped": None,
        "not held": None,
    }
    clients = {state: start() for state in prompts}
    for number, (state, client) in enumerate(clients.items()):
        client.turn(f"@big {150_000 + number}")
        if prompts[state]:
            client.type(prompts[state])
            until(lambda client=client: len(main_calls(api, client)) == 2)
    warmtray("hold", "--all", "--for", "8m")
    warmtray("hold", clients["not held"].entry["sessionId"], "--off")
    sent = {state: len(main_calls(api, client)) for state, client in clients.items()}

    time.sleep(200)
    # tmux would continue a child of its own that stops, so it is stopped too.
    stopped = [int(clients["stopped"].tmux("display", "-p", "#{pid}")), clients["stopped"].entry["pid"]]
    for pid in stopped:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(105)
    for pid in stopped:
        os.kill(pid, signal.SIGCONT)
    time.sleep(8)

    clients["permission"].key("Enter")
    for state in ("idle", "stopped", "not held"):
        clients[state].type("back again")
    for state, client in clients.items():
        back = until(lambda client=client, state=state: main_calls(api, client)[sent[state] :], 60)[0]
        is_held = state not in ("stopped", "not held")
        own_pings = [ping for ping in pings(api) if client.entry["sessionId"] in ping.headers.values()]
        assert back.at - main_calls(api, client)[sent[state] - 1].at > 300, state
        assert (len(own_pings), back.usage["cache_read_input_tokens"] > 150_000) == (is_held, is_held), state
        assert PING_TEXT.encode() not in back.data + transcript(client).read_bytes()
    until(lambda: report()["warming"]["saved_usd"] > 4 * 0.7, 90)
    assert (report()["warming"]["warms"], report()["expiries"]["count"]) == (4, 2)


@pytest.mark.slow
@pytest.mark.timeout(700)
def test_ten_sessions_that_all_miss_stay_within_the_cap(claude, api, start):
    install("--hold")
    clients = [start() for _ in range(10)]
    for number, client in enumerate(clients):
        client.turn(f"@big {300_000 + number}")
    assert "Keeping 10 sessions warm" in warmtray("hold", "--all", "--for", "20m").stdout
    api.cache.clear()
    api.answer = lambda *call: time.sleep(4) or type(api).answer(api, *call)
    time.sleep(310)

    usages = [ping.usage for ping in pings(api)]
    rates = {"input_tokens": 4, "cache_creation_input_tokens": 5, "cache_read_input_tokens": 0.2, "output_tokens": 20}
    billed_usd = sum(usage[name] * rate / 1e6 for usage in usages for name, rate in rates.items())
    assert all(usage["cache_creation_input_tokens"] > 300_000 for usage in usages)
    assert 7 < billed_usd <= 10 and not any(row["held"] for row in status())
    assert report()["warming"]["spent_usd"] == pytest.approx(billed_usd, abs=0.01)
