import json
import os
import time

from tests.support.claude import MODEL, Claude
from tests.support.tools import posix_only, run, warmtray
from tray_app.hook.statusline import status_text


def line(session, *arguments, **fields):
    return run("warmtray-statusline", *arguments, stdin=session.payload(None, **fields)).stdout


def test_it_shows_time_and_cost_and_saves_the_payload(claude):
    session = claude.expiring(2850)
    assert line(session, fast_mode=False) == "🟢 47 min $2.34\n"
    assert json.loads((claude.path / "state" / f"statusline-data-{session.id}.json").read_text())["fast_mode"] is False


def test_a_cold_session_shows_what_a_send_would_cost_whatever_the_client_says(claude):
    session = claude.expiring(2850).command(time.time(), "/model", "Set model to Sonnet 5.6")
    cache = {"warm": True, "ttl": "1h", "expires_at": time.time() + 2850}
    assert line(session, prompt_cache=cache) == "❄️ COLD: the next prompt sends 300k tokens ($1.17) again\n"


def test_kept_texts_tick_and_follow_the_transcript(claude):
    now = 1_790_000_000
    session = claude.session().turn(now, ttl=300)

    def text(after):
        return status_text(json.dumps(session.payload(None)).encode(), str(claude.path), now + after)

    assert [text(after) for after in (1, 28.5, 200)] == ["🟢 4:59 $1.44", "🟢 4:32 $1.44", "🟡 1:40 $1.44"]
    session.turn(now + 201, ttl=300)
    assert text(202) == "🟢 4:59 $1.44"


def test_a_second_installed_folder_follows_the_first_ones_prices(claude, home):
    first = Claude(home / "first")
    warmtray("install", "--yes", "--no-autostart", "--claude-dir", first.path, "--claude-dir", claude.path)
    session = claude.expiring(2850)
    assert "$2.34" in line(session)
    first.config(prices={MODEL: {"write_1h": 100}})
    assert "$29.94" in line(session)
    warmtray("uninstall", "--yes")
    assert not list(claude.path.rglob("warmtray*"))


@posix_only
def test_the_users_own_line_comes_first_and_survives_our_errors(claude):
    assert line(claude.expiring(2850), "--wrap", "grep -c session_id") == "1 · 🟢 47 min $2.34\n"
    assert run("warmtray-statusline", "--wrap", "echo mine", stdin="junk").stdout == "mine\n"
    assert run("warmtray-statusline", "--wrap", "echo mine; sleep 12 2>&- &", stdin="junk").stdout == "mine\n"


def test_a_usage_reading_keeps_its_age_until_the_next_reply(claude):
    now = int(time.time()) - 100
    session = claude.session().turn(now)
    limits = {"five_hour": {"used_percentage": 40, "resets_at": now + 3600}}

    def read_at(after, **fields):
        payload = session.payload(None, rate_limits=limits, **fields)
        status_text(json.dumps(payload).encode(), str(claude.path), now + after)
        (reading,) = claude.view(now + after).limits
        return reading.read_at - now

    assert read_at(1) == 1
    assert read_at(30, vim={"mode": "INSERT"}) == 1
    assert read_at(60, context_window={"total_output_tokens": 9}) == 60


@posix_only
def test_a_wrapped_line_runs_in_the_shell_that_claude_code_uses():
    assert run("warmtray-statusline", "--wrap", 'echo "$0"').stdout == "/bin/sh\n"


def test_in_mid_turn_the_amount_may_be_ten_seconds_old_but_the_end_of_the_turn_shows_at_once(claude, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    now = int(time.time()) - 100
    session = claude.session().turn(now, 50_000, tool="Bash")
    session.registry(os.getpid(), "busy", now)

    def text(after):
        return status_text(json.dumps(session.payload(None)).encode(), str(claude.path), now + after)

    assert text(1) == "🔥 HOT $0.39"
    session.result(now + 2).reply(now + 3, 100_000, tool="Bash")
    assert (text(4), text(11)) == ("🔥 HOT $0.39", "🔥 HOT $0.78")
    session.result(now + 12).reply(now + 13, 150_000)
    session.registry(os.getpid(), "idle", now + 13)
    assert text(14) == "🟢 59 min $1.17"


def test_texts_that_an_earlier_release_left_are_worked_out_again(claude):
    session = claude.expiring(2850)
    now = time.time()
    from_0_3 = {"basis": str([None] * 5), "more_sources": [], "from": now - 1, "until": [[now + 600, "old"]]}
    claude.write(f"state/warmtray-status-{session.id}.json", from_0_3)
    assert line(session) == "🟢 47 min $2.34\n"
