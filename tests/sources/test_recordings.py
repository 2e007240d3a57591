"""Replays recordings of the real client, and compares the clock with what was true in each."""

import os
from pathlib import Path

import pytest

from tests.support import recordings
from tests.support.replay import SOURCES, Replay

REGISTRY, HOOKS = ("no hooks", "hooks", "everything"), ("hooks", "everything")
END = 1e6


def at(seconds, only=tuple(SOURCES), session=-1, **expected):
    """Times are seconds from the start. Sessions are numbered as their transcripts appeared."""
    return seconds, only, session, expected


TRUTH = {
    "api_error": [at(20, expires=305.5, in_flight=False, activity="idle"), at(END, expires=321.5)],
    "auto_mode": [at(12, expires=308.9), at(END, expires=320.3)],
    "away_recap": [at(190, expires=311), at(335, expires=492, state="warm")],
    "background_requests": [at(340, expires=495, state="warm"), at(372, HOOKS, expires=667.3), at(END, expires=681)],
    "basic": [
        at(25, in_flight=True, look="hot"),
        at(END, expires=321.6, tokens=13591, title="my name", activity="ended"),
    ],
    "clear": [
        at(10, session=0, activity="ended"),
        at(10, HOOKS, 0, state="warm", listed=False),
        at(13, expires=311.5, tokens=13560, state="warm"),
    ],
    "clear_resume": [at(15, session=0, activity="ended"), at(27, REGISTRY, 0, state="warm", attended=True)],
    "compact": [
        at(16, state="cold", reason="compacted", tokens=None),
        at(23, expires=321.7, tokens=13836, state="warm"),
    ],
    "compact_auto": [at(16, state="warm", expires=314.8)],
    "esc_interrupt": [
        at(14, expires=308.5, activity="idle", in_flight=False),
        at(20, in_flight=True),
        at(24, REGISTRY, expires=308.5, in_flight=False),
        at(33, expires=326.7, activity="idle"),
        at(37.5, REGISTRY, activity="waiting", look="green"),
        at(41, expires=335.9, activity="idle"),
    ],
    "fork": [at(24, expires=318.9, state="warm"), at(24, session=1, activity="ended"), at(END, expires=326.8)],
    "gateway_1h": [at(END, expires=3640.8, ttl=3600)],
    "headless": [at(END, session=index, attended=False) for index in range(4)],
    "hook_options": [at(48, REGISTRY, state="warm", in_flight=False)],
    "hook_output": [at(t, state="warm", in_flight=False, expires_before=324) for t in (26, 34, 41)],
    "idle_cold": [at(305, state="warm", expires=311, look="red"), at(320, state="cold", reason="expired")],
    "idle_compact": [at(3300, state="warm", ttl=3600), at(3340, reason="compacted"), at(END, expires=6971.5)],
    "kill_9": [
        at(15, REGISTRY, activity="ended", expires=305.3, in_flight=False, state="warm"),
        at(21, REGISTRY, state="warm", activity="idle"),
        at(25, expires=323.5, state="warm"),
        at(32, REGISTRY, state="warm", attended=True),
        at(END, activity="ended"),
    ],
    "limit_wait": [at(3000, expires=3608.8, in_flight=False), at(9000, reason="expired"), at(END, state="warm")],
    "long_bash": [at(100, look="hot"), at(200, look="amber", activity="working"), at(315, state="cold", expires=308.4)],
    "loop_goal": [at(60, state="warm"), at(END, expires=389)],
    "model_switch": [
        at(10, state="warm"),
        at(13, state="cold", reason="model_changed"),
        at(22, state="warm"),
        at(END, expires=325.1),
    ],
    "permission_wait": [at(100, REGISTRY, activity="waiting", look="green"), at(315, state="cold", expires=308.3)],
    "proxy_down": [at(100, expires=None, state="cold")],
    "question_wait": [at(50, activity="waiting", expires=308.6), at(END, expires=378.6)],
    "resume": [
        at(10, state="warm", activity="ended"),
        at(14, REGISTRY, state="warm", attended=True, expires=305.5),
        at(18, state="warm"),
        at(END, expires=326.6),
    ],
    "resume_cold": [at(321, state="cold", reason="expired", expires=308.4)],
    "resume_edited": [at(20, state="warm", attended=False), at(33, REGISTRY, state="warm", attended=True)],
    "resume_edited_2_1_267": [at(20, reason="exited"), at(33, REGISTRY, reason="resumed", attended=True)],
    "resume_old": [at(24, state="cold"), at(END, expires=3626.9)],
    "rewake": [at(56, expires_before=354), at(END, expires=360.3)],
    "rewake_headless": [at(10, expires=300.3, attended=False)],
    "rewind": [at(END, expires=326.3)],
    "slow_first_byte": [at(15, in_flight=True, expires_before=306), at(END, expires=308.3)],
    "statusline_in_dialog": [at(12, expires=305)],
    "stop_hook_traps": [at(END, expires=317.4)],
    "subagent_background": [at(END, expires=357.9)],
    "subagent_background_long": [at(200, expires=308.6, look="amber"), at(312, state="cold")],
    "subagent_foreground": [at(200, look="amber", activity="working"), at(315, state="cold", expires=308.2)],
    "subagent_nested": [at(80, expires=306), at(END, expires=387.5)],
    "wakes": [at(END, session=0, expires=438)],
}


@pytest.mark.parametrize("sources", SOURCES)
@pytest.mark.parametrize("name", TRUTH)
def test_a_recording_gives_its_true_cache_state(name, sources, claude, sleeper, monkeypatch, request):
    if folder := request.config.getoption("--recordings"):
        recording = request.config.invocation_params.dir / Path(folder) / name
        if not recording.exists():
            pytest.skip("it is not among these recordings")
        entries = recordings.timeline(recording)
    else:
        entries = recordings.lines(recordings.FIXTURES / f"{name}.jsonl")
    if sources != "transcripts" and os.name == "nt":
        pytest.skip("the recorded processes began before their stand-ins, which Windows takes for reused ids")
    replay = Replay(claude, entries, SOURCES[sources], sleeper, monkeypatch)
    for seconds, only, session, expected in TRUTH[name]:
        now = min(replay.start + seconds, replay.last + 1)
        replay.until(now)
        if sources not in only:
            continue
        # A tray that has been running, and a command that starts now, must agree.
        for engine in (replay.engine, claude.engine(now)):
            row = engine.row(replay.sessions[session], now)
            clock, expected = row.cache, dict(expected)
            expires = clock.expires_at and clock.expires_at - replay.start
            found = {"state": clock.state, "reason": clock.reason, "tokens": clock.context_tokens}
            found |= {"ttl": clock.ttl_seconds, "expires": expires and pytest.approx(expires, abs=0.7)}
            for key, value in expected.items():
                if key == "expires_before":
                    assert expires < value, seconds
                else:
                    assert (found[key] if key in found else getattr(row, key)) == value, (seconds, key)


@pytest.mark.skipif(os.name == "nt", reason="the recorded processes began before their stand-ins")
@pytest.mark.parametrize("sources", REGISTRY)
def test_a_backgrounded_session_is_one_live_and_warm_session(sources, claude, sleeper, monkeypatch):
    entries = recordings.lines(recordings.FIXTURES / "background.jsonl")
    replay = Replay(claude, entries, SOURCES[sources], sleeper, monkeypatch)
    for seconds in (10, 22, 28):  # before it, after it, and after its next turn
        now = replay.start + seconds
        replay.until(now)
        assert [(row.attended, row.cache.state) for row in replay.engine.view(now).listed] == [(True, "warm")]
