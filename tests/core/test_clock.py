"""The expiry rule, told as transcripts."""

import os

import pytest

from tests.support.tools import linux_only
from tray_app.present.cards import Card

T = 1_790_000_000


def test_the_clock_runs_from_the_start_of_the_request_for_the_recorded_ttl(claude):
    row = claude.session().prompt(T).reply(T + 40).row(T + 100)
    assert (row.cache.expires_at, row.cache.ttl_seconds, row.cache.ttl_assumed) == (T + 3600, 3600, False)
    assert row.cost_at_risk_usd == pytest.approx(2.34)


def test_a_result_between_a_replys_lines_is_not_taken_for_its_start(claude):
    session = claude.session().turn(T - 50, ttl=300).prompt(T).reply(T + 90, 310_000, 300, id="msg_a", tool="Write")
    session.record("progress", T + 95, padding="x" * 6000).result(T + 100)
    session.reply(T + 101, 310_000, 300, read=300_000, id="msg_a", tool="Bash")
    assert session.row(T + 340).cache.expires_at == T + 300


def test_a_ttl_that_was_only_asked_for_overrules_no_grant_and_times_no_other_model(claude):
    asked = {"promptCacheRequested": "1h"}
    granted = claude.session().turn(T, ttl=300, **asked).turn(T + 10, **asked)
    other = claude.session().turn(T, **asked).turn(T + 10, model="grok-4", **asked)
    alone = claude.session().turn(T, read=300_000, model="grok-4", **asked)
    assert [one.row(T + 20).cache.ttl_seconds for one in (granted, other, alone)] == [300, None, None]


def test_a_line_dated_just_before_the_result_that_it_follows_ends_the_flight(claude):
    session = claude.session().prompt(T).reply(T + 1, id="msg_a", tool="Read").result(T + 2)
    assert not session.reply(T + 1.98, read=0, id="msg_a", tool="Bash").row(T + 100).in_flight


def test_a_pure_read_keeps_the_ttl_however_far_back_it_was_recorded(claude):
    session = claude.session().turn(T).result(T + 1, "x" * 200_000).turn(T + 10).turn(T + 20)
    assert session.row(T + 30).cache.expires_at == T + 3620


def test_the_ttl_can_drop_in_the_middle_of_a_session(claude):
    row = claude.session().turn(T).turn(T + 10, 310_000, 300).row(T + 20)
    assert (row.cache.expires_at, row.ttl_dropped_at) == (T + 310, T + 10.5)


def test_sub_agents_synthetic_replies_and_failures_do_not_move_it(claude):
    session = claude.session().turn(T).reply(T + 50, isSidechain=True).prompt(T + 60)
    row = session.record("api-request", T + 60, id="a").reply(T + 61, 0, model="<synthetic>").row(T + 70)
    assert (row.cache.expires_at, row.in_flight, row.activity) == (T + 3600, False, "idle")


@pytest.mark.parametrize(("recap_after", "expires_after"), [(200, 500), (301, 300)])
def test_a_recap_refreshes_only_a_warm_cache(claude, recap_after, expires_after):
    session = claude.session().turn(T, ttl=300).command(T + recap_after, "/recap", "So far")
    assert session.row(T + 310).cache.expires_at == T + expires_after


def test_a_request_in_flight_is_hot_for_at_most_one_ttl_and_proves_no_hit(claude):
    session = claude.session().turn(T, ttl=300).prompt(T + 1000)
    assert (session.row(T + 1010).look, session.row(T + 1010).cache.state) == ("hot", "cold")
    assert (session.row(T + 1301).look, session.row(T + 1301).activity) == ("cold", "unknown")


def test_nothing_is_in_flight_until_the_last_parallel_tool_has_finished(claude):
    session = (
        claude.session().prompt(T).reply(T + 1, tool="Read", id="m").reply(T + 2, tool="Bash", id="m").result(T + 3)
    )
    assert not session.row(T + 10).in_flight
    assert session.result(T + 20).row(T + 21).in_flight


@pytest.mark.parametrize(
    ("ttl", "left", "look", "text"),
    [
        *(
            (300, 151, "green", "2:31"),
            (300, 149, "amber", "2:29"),
            (300, 59, "red", "0:59"),
            (300, 0.2, "red", "0:01"),
        ),
        *((3600, 659, "green", "10 min"), (3600, 599, "amber", "9 min"), (3600, 119, "red", "1:59")),
        (3600, 0, "cold", "COLD"),
    ],
)
def test_colours_and_rounding(claude, ttl, left, look, text):
    row = claude.session().turn(T, ttl=ttl).row(now := T + ttl - left)
    assert (row.look, Card(row).time_left(now)) == (look, text)


@pytest.mark.parametrize(
    ("model", "name", "output", "state_and_reason"),
    [
        ("claude-opus-5-6", "/model", "Set model to \x1b[1mSonnet 5.6\x1b[22m", ("cold", "model_changed")),
        ("claude-opus-5-6", "/model", "Set model to Default (Opus 5.6 with 1M context)", ("warm", None)),
        ("claude-opus-5-6", "/model", "Kept model as Opus 5.6", ("warm", None)),
        ("claude-opus-5-6", "/effort", "Set effort level to high", ("warm", None)),
        ("claude-opus-4-6", "/effort", "Set effort level to high", ("doubtful", "settings_changed")),
        ("claude-opus-4-6", "/effort", "Effort level: auto (currently high)", ("warm", None)),
        ("claude-opus-4-6", "/effort", "Unknown option: most. Options: low, high", ("warm", None)),
        ("claude-opus-5-6", "/model", "Set model to `Opus in plan mode, else Sonnet`", ("doubtful", "model_changed")),
        ("claude-opus-5-6", "/model", "Current model: Opus", ("warm", None)),
        ("house-model", "/model", "Set model to `house-model`\nIt is not known, unlike Opus 5.6", ("warm", None)),
        ("claude-opus-5-5", "/fast", "Fast mode ON · $8/$40 per Mtok", ("doubtful", "settings_changed")),
        ("claude-opus-5-5", "/fast", "Fast mode ON (50% off)", ("doubtful", "settings_changed")),
        ("claude-opus-5-6", "/fast", "Fast mode ON · model set to `Opus 5.5`", ("cold", "model_changed")),
        ("claude-opus-5-5", "/fast", "Fast mode OFF", ("warm", None)),
        ("claude-opus-5-5", "/fast", "Fast mode unavailable: try again later", ("warm", None)),
        ("claude-opus-5-6", "/login", "Login successful", ("doubtful", "settings_changed")),
        ("claude-opus-5-6", "/login", "Login interrupted", ("warm", None)),
        ("claude-opus-5-6", "/mcp", 'Turned off MCP server "notes"', ("warm", None)),
        ("claude-opus-5-6", "/exit", "Bye!", ("warm", None)),
    ],
)
def test_commands_count_only_when_they_took_effect(claude, model, name, output, state_and_reason):
    cache = claude.session().turn(T, model=model).command(T + 10, name, output).row(T + 20).cache
    assert (cache.state, cache.reason) == state_and_reason


def test_switching_back_before_a_request_loses_nothing(claude):
    session = claude.session().turn(T).command(T + 5, "/model", "Set model to Sonnet 5.6")
    assert session.command(T + 9, "/model", "Set model to Opus 5.6").row(T + 20).cache.state == "warm"


def test_switching_back_from_a_model_that_was_not_understood_lifts_the_doubt(claude):
    session = claude.session().turn(T).command(T + 5, "/model", "Set model to `house-model`")
    assert session.row(T + 8).cache.state == "doubtful"
    assert session.command(T + 9, "/model", "Set model to Opus 5.6").row(T + 20).cache.state == "warm"


def test_an_earlier_fast_reply_is_found_far_back_in_the_file(claude):
    session = claude.session().turn(T, usage={"speed": "fast"}).result(T + 1, "x" * 100_000).turn(T + 5).turn(T + 9)
    assert session.command(T + 10, "/fast", "Fast mode ON").row(T + 20).cache.state == "warm"


def test_a_lone_timer_file_gives_an_assumed_countdown(claude):
    claude.timer("idle", T)
    claude.timer("busy", T + 1, stopped=False)
    idle, busy = claude.view(T + 200).listed
    assert (idle.cache.expires_at, idle.cache.ttl_assumed, idle.cost_at_risk_usd, idle.look) == (
        T + 295,
        True,
        None,
        "amber",
    )
    assert (busy.look, busy.activity) == ("hot", "working")


def test_a_status_line_file_alone_is_enough(claude):
    usage = {"current_usage": {"cache_read_input_tokens": 300_000}}
    payload = {"model": {"id": "claude-opus-5-6[1m]"}, "prompt_cache": {"ttl": "1h", "expires_at": T + 3600}}
    claude.write("state/statusline-data-a.json", payload | {"context_window": usage})
    (row,) = claude.view(T + 5).listed
    assert (row.cache.expires_at, row.cost_at_risk_usd) == (T + 3600, pytest.approx(2.34))


def test_the_status_line_moves_an_expiry_later_but_never_clears_a_cold_state(claude):
    session = claude.session().turn(T, ttl=300)
    claude.write(f"state/statusline-data-{session.id}.json", {"prompt_cache": {"ttl": "5m", "expires_at": T + 500}})
    assert session.row(T + 400).cache.expires_at == T + 500
    assert session.command(T + 100, "/model", "Set model to Sonnet 5.6").row(T + 400).cache.state == "cold"


def test_a_model_that_records_no_ttl_gets_no_countdown(claude):
    session = claude.session().turn(T, ttl=None, model="gpt-5-codex", read=200_000)
    claude.timer(session.id, T + 1)
    row = session.row(T + 5)
    assert (row.cache.expires_at, row.cache.reason, row.cost_at_risk_usd) == (None, "no_ttl", None)


def test_a_session_ends_only_on_evidence(claude, sleeper):
    client, session = sleeper(), claude.session().turn(T)
    assert session.row(T + 3000).activity == "idle"
    session.registry(client.pid, "waiting", T + 1)
    assert session.row(T + 5).activity == "waiting"
    client.kill()
    client.wait()
    assert (session.row(T + 5).activity, claude.view(T + 5).lead) == ("ended", None)


@linux_only
def test_a_reused_pid_is_dead_and_a_pid_in_a_container_is_not_judged(claude):
    session = claude.session().turn(T)
    session.registry(os.getpid(), "idle", T + 1, procStart="1")
    assert session.row(T + 5).activity == "ended"
    session.registry(os.getpid(), "idle", T + 1, procStart="1", pidDomain="linux:abc:pid:[4026539999]")
    assert session.row(T + 5).activity == "idle"


@pytest.mark.parametrize(
    ("entrypoint", "attended"), [("sdk-cli", False), ("claude-desktop", True), ("claude-vscode", True)]
)
def test_scripted_runs_stay_out_of_the_icon(claude, entrypoint, attended):
    claude.session(entrypoint=entrypoint).turn(T)
    assert (claude.view(T + 5).lead is not None) == attended


def test_cold_sessions_come_last_and_then_leave_the_list(claude):
    cold, late, soon = (claude.session().turn(T + offset, ttl=300) for offset in (0, 390, 380))
    assert [row.session_id for row in claude.view(T + 400).listed] == [soon.id, late.id, cold.id]
    assert [row.session_id for row in claude.view(T + 901).listed] == [late.id, soon.id]


@pytest.mark.parametrize(
    ("version", "first_read", "at_risk"),
    [("2.1.358", 20_000, 280_000), ("2.1.50", 20_000, 300_000), ("2.1.358", 90_000, 300_000)],
)
def test_a_shared_prefix_is_not_at_risk(claude, version, first_read, at_risk):
    session = claude.session(version=version).turn(T, 100_000, read=first_read).result(T + 1, "x" * 100_000).turn(T + 9)
    assert session.row(T + 20).tokens_at_risk == at_risk


def test_the_size_comes_from_the_last_iteration(claude):
    steps = [{"type": "message", "cache_read_input_tokens": n} for n in (140_000, 160_000)]
    assert claude.session().turn(T, usage={"iterations": steps}).row(T + 5).cache.context_tokens == 160_000


def test_a_closed_session_is_warm_but_stays_out_of_the_icon_until_it_is_resumed(claude, sleeper):
    session = claude.session().turn(T).command(T + 10, "/exit", "Bye!")
    assert (session.row(T + 20).cache.state, claude.view(T + 20).lead) == ("warm", None)
    session.registry(sleeper().pid, "idle", T + 30, version="2.1.358")
    lead = claude.view(T + 40).lead
    assert (lead.session_id, lead.cache.state) == (session.id, "warm")
