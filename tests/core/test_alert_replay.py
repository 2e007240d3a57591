"""The default alerts against the ladder, on whole histories."""

import pytest

from tests.benchmarks.alerts import scores

T = 1_790_000_000


def test_the_replay_counts_interruptions_and_the_losses_that_were_warned_of(claude):
    claude.session().turn(T, ttl=300).turn(T + 400, ttl=300, read=0).record("cost-state")
    claude.session().turn(T + 9000, 80_000).turn(T + 13_000, 80_000, read=0).record("cost-state")
    found = scores(str(claude.path))
    assert found["quiet"] == pytest.approx((2, 0, 1.44 + 0.624, 1.44 + 0.624))
    # The turn's end, 60 s, 30 s and the ticks; nothing for the small 1 h session.
    assert found["escalating"] == pytest.approx((4, 0, 1.44, 1.44 + 0.624))


def test_on_the_public_sessions_the_default_interrupts_less_and_warns_of_more(request):
    if not (folder := request.config.getoption("--public-sessions")):
        pytest.skip("needs --public-sessions FOLDER")
    found = scores(str(request.config.invocation_params.dir / folder))
    assert found["quiet"].interruptions <= 0.6 * found["escalating"].interruptions
    assert found["quiet"].warned_usd > found["escalating"].warned_usd
