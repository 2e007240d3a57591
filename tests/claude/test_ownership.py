"""Which state files are ours."""

import os

from tray_app.claude.ownership import our_state_files
from tray_app.claude.timer_file import announce_proxy, record_refresh
from tray_app.hook.hook import handle

T = 1_790_000_000


def our_names(claude):
    return [os.path.basename(path) for path in our_state_files(str(claude.path))]


def test_a_timer_file_is_ours_whichever_of_our_writers_made_it(claude):
    handle(claude.session(session_id="hook").payload("Stop"), str(claude.path), T)
    record_refresh(str(claude.path), "hold", T)
    announce_proxy(str(claude.path), "proxy", None, {})
    assert sorted(our_names(claude)) == ["cache-timer-hold.json", "cache-timer-hook.json", "cache-timer-proxy.json"]


def test_other_tools_files_are_not_ours(claude):
    claude.timer("a", T)
    record_refresh(str(claude.path), "a", T)
    claude.write("state/cache-timer-broken.json", b"{")
    claude.write("state/statusline-data-a.json", {})
    claude.write("state/someone-elses.json", {"pid_domain": "linux:"})
    assert our_names(claude) == []


def test_a_status_lines_payload_goes_before_the_texts_that_show_it_to_be_ours(claude):
    ids = "abcdefgh"
    for session_id in ids:
        claude.write(f"state/warmtray-status-{session_id}.json", {})
        claude.write(f"state/statusline-data-{session_id}.json", {})
    kinds = [name.rpartition("-")[0] for name in our_names(claude)]
    assert kinds == ["statusline-data"] * len(ids) + ["warmtray-status"] * len(ids)
