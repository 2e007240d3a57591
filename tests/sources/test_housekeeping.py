"""What becomes of old sessions and their state files."""

import os

import pytest

from tray_app.hook.hook import handle

T = 1_790_000_000
LONG_AGO = T - 90_000
OURS = {"pid_domain": None}


def dated(path, at):
    os.utime(path, (at, at))
    return path


def pruned(claude):
    engine = claude.engine(T)
    engine.prune(T)
    return engine


def state_names(claude):
    return sorted(os.listdir(claude.path / "state"))


def test_our_state_files_are_deleted_after_a_day_of_quiet(claude):
    dated(claude.timer("old", LONG_AGO, **OURS), LONG_AGO)
    for prefix in ("statusline-data", "warmtray-status", "warmtray-mod"):
        dated(claude.write(f"state/{prefix}-old.json", {}), LONG_AGO)
    dated(claude.timer("recent", T - 5000, **OURS), T - 5000)
    dated(claude.write("state/warmtray-mod-unprompted.json", {"loaded_at": T}), T)
    pruned(claude)
    assert state_names(claude) == ["cache-timer-recent.json", "warmtray-mod-unprompted.json"]


def test_with_no_tray_a_sessions_first_turn_deletes_them_but_spares_the_open_ones(claude):
    for name in ("old", "open"):
        dated(claude.timer(name, LONG_AGO, **OURS), LONG_AGO)
    dated(claude.timer("theirs", LONG_AGO), LONG_AGO)
    claude.session("app", "open").registry(os.getpid(), "idle", LONG_AGO)
    handle(claude.session("app", "new").turn(T).payload("Stop"), str(claude.path), T + 1)
    assert state_names(claude) == ["cache-timer-new.json", "cache-timer-open.json", "cache-timer-theirs.json"]


def test_a_state_file_that_is_over_a_week_old_is_not_read(claude):
    for name, days in (("recent", 7), ("old", 9)):
        dated(claude.timer(name, T - days * 86400), T - days * 86400)
    engine = claude.engine(T)
    assert engine.session("recent") and not engine.session("old")


def test_other_tools_state_files_stay_however_old(claude):
    dated(claude.timer("a", LONG_AGO), LONG_AGO)
    dated(claude.write("state/statusline-data-a.json", {"cwd": "/a"}), LONG_AGO)
    dated(claude.write("state/someone-elses.json", {}), LONG_AGO)
    assert not pruned(claude).has_sessions
    assert state_names(claude) == ["cache-timer-a.json", "someone-elses.json", "statusline-data-a.json"]


def test_an_open_sessions_files_stay_however_old(claude):
    dated(claude.timer("a", LONG_AGO, host_pid=os.getpid(), **OURS), LONG_AGO)
    dated(claude.write("state/statusline-data-a.json", {}), LONG_AGO)
    dated(claude.write("state/warmtray-status-a.json", {}), LONG_AGO)
    pruned(claude)
    assert state_names(claude) == ["cache-timer-a.json", "statusline-data-a.json", "warmtray-status-a.json"]


def test_a_cleared_session_is_forgotten_though_its_process_lives_on(claude):
    claude.timer("a", LONG_AGO, host_pid=os.getpid(), ended_at=LONG_AGO, end_reason="clear")
    assert not pruned(claude).has_sessions


def test_a_broken_state_file_is_named_only_for_a_day(claude):
    dated(claude.write("state/cache-timer-old.json", b""), LONG_AGO)
    dated(claude.write("state/cache-timer-recent.json", b""), T)
    assert claude.view(T).problems == ("Cannot read cache-timer-recent.json: it is empty",)


def test_a_quick_poll_passes_over_a_forgotten_sessions_timer_file(claude):
    claude.timer("forgotten", LONG_AGO)
    engine = pruned(claude)
    claude.timer("forgotten", T, project="back again")
    claude.timer("new", T)
    engine.scan(T + 1, every_transcript=False)
    assert [row.session_id for row in engine.view(T + 1).listed] == ["new"]


@pytest.mark.parametrize("noticed_by", ["a file event", "a full scan"])
def test_a_forgotten_sessions_timer_file_counts_again_once_it_changes(claude, noticed_by):
    claude.timer("a", LONG_AGO)
    engine = pruned(claude)
    path = claude.timer("a", T, project="back again")
    if noticed_by == "a file event":
        engine.read_changed([str(path)], T + 1)
    else:
        engine.scan(T + 1)
    assert engine.row("a", T + 1).cache.expires_at == T + 295
