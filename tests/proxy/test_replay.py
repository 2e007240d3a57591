"""What is sent as a warm, with which key, and what is never sent again."""

import pytest

from tests.proxy.programs import KEY, summary, warms_beside_the_control, warms_when_stopped
from tests.support.tools import until
from tray_app.core.stops import StopReason


def test_a_warm_is_the_latest_main_request_with_no_output_up_to_the_cap(start, api, claude, home):
    run = start()
    settings = {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
    run.send("@big 200000 PRIVATE", **settings, fallback_credit_token="once")
    run.agent()
    assert warms_when_stopped(api, claude) == 2
    main = api.calls[0]
    warm = api.warms[0]
    repeated = {name: value for name, value in main.body.items() if name not in ("stream", "fallback_credit_token")}
    assert warm.body == repeated | {"max_tokens": 0}
    assert (warm.path, warm.headers["x-api-key"]) == (main.path, KEY)
    until(lambda: len(claude.read_timer("s1")["refreshes"]) == 2)
    run.send("@big 200000 PRIVATE")
    said = run.finish()
    result = summary(claude)
    # The return came before the cache would have expired, so the pings were a loss.
    assert (result["warms_fired"], result["episodes"], round(result["net_savings_usd"], 2)) == (2, 0, -0.08)
    assert result["net_savings"] == -result["warm_cost"] == pytest.approx(-20_000, rel=0.01)
    written = said + "".join(path.read_text() for path in home.rglob("*") if path.is_file())
    assert "warms_fired" in written
    assert KEY not in written and "PRIVATE" not in written


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 31999}}, "thinking budget"),
        ({"thread": {"id": "t"}}, "server holds"),
        ({"compaction": {"type": "summarize"}}, "being compacted"),
        ({"headers": {"x-api-key": None, "authorization": "Bearer sk-ant-oat-made-up"}}, "warmtray hold"),
        ({"headers": {"x-api-key": "sk-ant-oat-made-up"}}, "warmtray hold"),
        ({"headers": {"authorization": "Bearer sk-ant-oat-made-up"}}, "warmtray hold"),
    ],
)
def test_what_must_not_be_replayed_is_relayed_and_skipped_with_a_reason(start, api, claude, options, reason):
    run = start()
    assert b"message_stop" in run.send(**options)
    run.agent()
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 0
    assert reason in run.finish()


def test_the_newest_key_is_used_and_a_refusal_is_not_retried(start, api, claude):
    api.refuse_warms = 401
    run = start()
    run.send(headers={"authorization": f"Bearer {KEY}"})
    run.agent(**{"x-api-key": "rotated"})
    assert warms_when_stopped(api, claude, StopReason.ERROR) == 1
    assert api.warms[0].headers.get_all("x-api-key") == ["rotated"]
    assert "authorization" not in api.warms[0].headers


def test_a_key_is_not_used_again_once_the_session_has_gone_over_to_a_subscription(start, api, claude):
    run = start()
    run.send()
    run.agent(**{"x-api-key": None, "authorization": "Bearer sk-ant-oat-made-up"})
    run.begin_control()
    assert warms_beside_the_control(api, claude) == 0


def test_a_request_too_large_to_keep_is_relayed_whole_and_not_warmed(start, api, claude):
    run = start()
    assert b"message_stop" in run.send(system="x" * 33 * 2**20) and api.requests[0].data == run.sent
    run.agent()
    assert warms_when_stopped(api, claude, "too large") == 0
    assert "too large" in run.finish()
