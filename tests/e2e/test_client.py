"""The real Claude Code from npm. scripts/test.sh installs it in build/client."""

import json
import os
import signal
import time
from datetime import datetime

import pytest

from tests.support.client import install
from tests.support.tools import report, run, until, warmtray
from tray_app.files.timestamps import timestamp


def backdate(claude, session_id, seconds):
    """Makes a session that has exited look older."""
    path = next(claude.path.glob(f"projects/*/{session_id}.jsonl"))
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in (record for record in records if "timestamp" in record):
        record["timestamp"] = timestamp(datetime.fromisoformat(record["timestamp"]).timestamp() - seconds)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    for stale in claude.path.glob(f"state/*{session_id}.json"):
        stale.unlink()


def test_a_session_from_install_to_uninstall(claude, api, start):
    original = (claude.path / "settings.json").read_bytes()
    install("--statusline")
    client = start()

    def agrees_with_the_client():
        payload = json.loads((claude.path / "state" / f"statusline-data-{client.entry['sessionId']}.json").read_text())
        # A copy with the transcripts alone, so that the client's figure cannot be our source.
        (alone := claude.path.parent / "alone").mkdir(exist_ok=True)
        (alone / "projects").exists() or (alone / "projects").symlink_to(claude.path / "projects")
        rows = json.loads(warmtray("status", "--json", "--claude-dir", alone).stdout)["sessions"]
        ours = [client.row(), next(row for row in rows if row["session_id"] == payload["session_id"])]
        theirs = payload.get("prompt_cache", {}).get("expires_at") or 0
        return all(abs(datetime.fromisoformat(row["expires_at"]).timestamp() - theirs) <= 1.5 for row in ours)

    first = client.turn("@big 150000")
    until(agrees_with_the_client)
    client.says(f"${first['cost_at_risk_usd']:.2f}")

    client.type("@slow 30")
    client.shows(in_flight=True, expires_at=first["expires_at"])
    client.key("Escape")
    assert client.shows(in_flight=False, activity="idle")["expires_at"] > first["expires_at"]
    client.key("C-u")

    client.type("@bash touch made.txt")
    client.shows(activity="waiting", look="green")
    # A dialog ignores keys for its first moments.
    until(lambda: client.key("Enter") or client.entry["status"] != "waiting")
    client.shows(activity="idle")
    until(agrees_with_the_client)

    client.type("/model sonnet")
    until(lambda: client.key("Enter") or client.row()["state"] == "cold")
    client.shows(state="cold", reason="model_changed")
    client.says("COLD: the next prompt sends")

    client.type("/clear")
    client.shows(first["session_id"], activity="ended")
    second = client.turn("a fresh start")
    assert second["session_id"] != first["session_id"]
    until(agrees_with_the_client)

    os.kill(client.entry["pid"], signal.SIGKILL)
    client.shows(second["session_id"], activity="ended", state="warm")
    settings = json.loads((claude.path / "settings.json").read_text())
    warmtray("uninstall", "--yes")
    kept = {key: value for key, value in settings.items() if key not in ("hooks", "statusLine")}
    assert json.loads((claude.path / "settings.json").read_text()) == json.loads(original) | kept
    assert not any(b"warmtray" in request.data for request in api.requests)


@pytest.mark.parametrize("mode", ["off", "note", "confirm"])
def test_a_cold_send(claude, api, start, home, mode):
    install()
    claude.config(cold_send=mode)
    answer = run("claude", "-p", "--output-format", "json", "@big 150000", cwd=home / "myapp").stdout
    backdate(claude, session_id := json.loads(answer)["session_id"], 1800)
    client = start("claude", "--resume", session_id)
    client.type("back again")
    if mode == "confirm":
        client.says("Press Enter to send it anyway")
        assert not any(b"back again" in request.data for request in api.requests)
        client.key("Enter")
    client.shows(state="warm", activity="idle")
    assert ("cache has probably expired" in " ".join(client.screen().split())) == (mode != "off")
    client.turn("and once more")
    assert any(b"back again" in request.data for request in api.requests)
    assert not any(b"warmtray" in request.data or b"probably expired" in request.data for request in api.requests)


def test_the_mod_does_not_hold_up_a_scripted_run_and_the_proxy_relays_one(api, home):
    install("--hold")
    assert warmtray("run", "-p", "hello", cwd=home / "myapp").stdout.strip() == "ok"
    assert api.calls[-1].headers["x-claude-code-request-class"] == "main"


def main_calls(api):
    calls = [call for call in api.calls if call.body.get("tools") and call.body["max_tokens"]]
    return [call for call in calls if "x-claude-code-agent-id" not in call.headers]


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("mechanism", ["proxy for an agent", "proxy for a permission"])
def test_the_proxy_through_a_real_five_minute_expiry(api, start, mechanism, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
    install("--hold")
    client = start("warmtray", "run")
    client.turn("@big 150000")
    if "permission" in mechanism:
        client.type("@bash touch made.txt")
        client.shows(activity="waiting")
        warmtray("hold", "--for", "8m")
    if "agent" in mechanism:
        client.type("@agent @bash sleep 320")
    time.sleep(312)
    assert client.row()["state"] == "warm"
    sent = len(main_calls(api))
    if "permission" in mechanism:
        client.key("Enter")
    usage = until(lambda: main_calls(api)[sent:], 60)[0].usage
    assert usage["cache_read_input_tokens"] > 150_000 and len(api.warms) == 1
    until(lambda: report()["warming"]["net_usd"] > 0.6)
    assert (report()["warming"]["warms"], report()["mod_calls"]) == (1, [])
