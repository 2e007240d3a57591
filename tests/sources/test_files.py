"""Files as they really come: torn, huge, odd and late."""

import json
import os
import shutil
import time
from codecs import BOM_UTF8

import psutil
import pytest

from tests.support.tools import linux_only, posix_only, status, warmtray
from tray_app.claude.records import MAX_LINE_BYTES
from tray_app.hook.hook import handle

T = 1_790_000_000
BAD = [b"", b'{"timestamp": "2026-', b"[]", b"null", b"\xff\xfe\x00", b'{"timestamp": {}}', b"[" * 100_000]
BAD += [b'{"timestamp": "soon"}', b'{"timestamp": NaN, "pid": []}', b" " * 2**21, b'{"timestamp": -1e300, "pid": "x"}']


@pytest.mark.parametrize("content", BAD, ids=range(len(BAD)))
def test_bad_files_leave_the_other_sessions_counting(claude, content):
    good = claude.session().turn(T)
    for name in ("state/cache-timer-a.json", "sessions/1.json", "state/statusline-data-a.json", "projects/p/b.jsonl"):
        claude.write(name, content)
    view = claude.view(T + 5)
    assert [row.session_id for row in view.listed] == [good.id]
    assert view.problems


@pytest.mark.parametrize(
    "change",
    [
        {"timestamp": "2026-09-21T16:13:20+02:00"},
        {"timestamp": "2026-09-21 14:13:20"},
        {"timestamp": "2026-09-21T14:13:20.0000000Z"},
        {"timestamp": T},
        {"timestamp": T * 1000},
        {"host_pid": None, "cwd": None, "session_id": None},
        {"host_pid": "0", "stopped": 1},
        {"cwd": "C:\\Users\\dev\\myapp", "project": None},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_timer_file_reads_the_same_however_it_was_written(claude, change, encoding):
    timer = {"timestamp": "2026-09-21T14:13:20Z", "project": "myapp", "stopped": True} | change
    claude.write("state/cache-timer-a.json", json.dumps(timer).encode(encoding))
    (row,) = claude.view(T + 5).listed
    assert (row.session_id, row.project.name, row.cache.expires_at, row.activity) == ("a", "myapp", T + 295, "idle")


def test_a_future_timestamp_never_shows_more_than_the_ttl(claude):
    now = time.time()
    claude.timer("a", now + 86400)
    claude.session().turn(now + 86400, ttl=300)
    assert [290 < row.seconds_left(now + 1) <= 300 for row in claude.view(now + 1).listed] == [True, True]


def test_a_transcript_survives_a_bom_crlf_nulls_comments_and_no_final_newline(claude):
    session = claude.session().prompt(T, "a\u2028b", origin=None).raw(b"// note\n\n")
    session.reply(T + 9, usage={"input_tokens": None, "speed": None}, requestId=None)
    session.path.write_bytes(
        BOM_UTF8 + session.path.read_bytes().replace(b"\\u2028", "\u2028".encode()).replace(b"\n", b"\r\n").rstrip()
    )
    assert session.row(T + 10).cache.expires_at == T + 3600


@pytest.mark.parametrize("line_end", [b"\r", b""])
def test_records_with_no_newline_between_them_are_read(claude, line_end):
    session = claude.session().turn(T).turn(T + 10)
    session.path.write_bytes(session.path.read_bytes().replace(b"\n", line_end))
    assert session.row(T + 20).cache.expires_at == T + 3610


def test_a_transcript_in_utf_16_is_named(claude):
    session = claude.session().turn(T)
    session.path.write_bytes(session.path.read_text().encode("utf-16"))
    assert "UTF-8" in claude.view(T + 1).problems[0]


def test_half_an_emoji_in_a_prompt_or_a_title_loses_nothing(claude):
    session = claude.session().prompt(T, "cut \ud83d").reply(T + 9).record("ai-title", aiTitle="cut \ud83d")
    row = session.row(T + 10)
    assert (row.cache.expires_at, row.title) == (T + 3600, "cut \ufffd")


@pytest.mark.parametrize("odd", [{"origin": "x"}, {"version": 2, "data": []}, {"usage": {"input_tokens": 0.0}}])
def test_a_side_field_of_another_type_does_not_lose_the_reply(claude, odd):
    assert claude.session().turn(T, **odd).row(T + 1).cache.context_tokens == 300_000


@pytest.mark.parametrize("count", [-1, 10**30, "many"])
def test_an_absurd_count_is_named_and_never_shown(claude, count):
    claude.session().turn(T).turn(T + 9, usage={"input_tokens": count})
    view = claude.view(T + 10)
    assert view.listed[0].cache.context_tokens == 300_000 and "a reply" in view.problems[0]


def test_a_transcript_from_a_clock_that_is_ahead_is_doubtful(claude):
    session = claude.session().turn(ahead := time.time() + 7200)
    os.utime(session.path, (ahead, ahead))
    assert session.row(time.time()).cache.reason == "clock_skew"


@linux_only
def test_names_that_are_not_unicode_break_no_command(claude):
    claude.timer("a", time.time(), cwd="/x/\ud83d", project=None)
    claude.session(session_id="temporary").turn(time.time() - 5).path.rename(
        claude.path / "projects/-some-project/\udce9.jsonl"
    )
    claude.session().turn(time.time() - 5, timestamp="9999-12-31T23:59:59Z")
    (folder := claude.path / "caf\udce9").mkdir()
    for command in (["status"], ["report", "--json"], ["mute", folder], ["watch", "--once"]):
        assert warmtray(*command).stdout
    assert len(status()) == 3


def test_a_ten_megabyte_line_hides_nothing(claude):
    session = claude.session().turn(T, tool="Read").result(T + 5, "x" * 10**7).reply(T + 50)
    assert session.record("attachment", T + 51, text="x" * 10**7).row(T + 60).cache.expires_at == T + 3605


def test_a_line_past_the_limit_is_skipped_and_named(claude):
    session = claude.session().turn(T).raw(b'{"a":"' + b"x" * MAX_LINE_BYTES + b'"}\n')
    view = claude.view(T + 5)
    assert view.listed[0].session_id == session.id
    assert "32 MiB" in view.problems[0]


@linux_only
def test_only_the_ends_of_a_huge_transcript_are_read(claude):
    session = claude.session().turn(T - 500)
    with session.path.open("ab") as file:
        file.truncate(800 * 10**6)
    session.raw(b"\n").turn(T, 310_000)

    def bytes_read():
        with open("/proc/self/io") as file:
            return int(file.readline().split()[1])

    before = bytes_read()
    assert session.row(T + 5).cache.expires_at == T + 3600
    assert bytes_read() - before < 2**20


def test_a_file_that_shrank_was_replaced_or_went_is_read_afresh(claude):
    session = claude.session().turn(T)
    first_turn, engine = session.path.read_bytes(), claude.engine(T + 1)
    session.turn(T + 100)
    engine.scan(T + 101)
    session.path.write_bytes(first_turn)
    engine.scan(T + 102)
    assert engine.row(session.id, T + 102).cache.expires_at == T + 3600
    shutil.rmtree(claude.path)
    engine.scan(T + 103)
    assert not engine.view(T + 103).rows


def test_a_torn_timer_keeps_its_last_good_content(claude):
    path, engine = claude.timer("a", T), claude.engine(T + 1)
    path.write_bytes(b"{")
    engine.scan(T + 2)
    assert engine.row("a", T + 2).cache.expires_at == T + 295


def test_the_prompt_history_is_not_taken_for_a_transcript(claude):
    engine = claude.engine(T)
    engine.read_changed([str(claude.write("history.jsonl", claude.session().turn(T).path.read_bytes()))], T + 1)
    assert not engine.has_sessions


def test_several_claude_folders_are_read_together(claude, home):
    other = type(claude)(home / "work")
    claude.config(claude_dirs=["~/work", str(claude.path)])
    claude.session().turn(T)
    other.session().turn(T)
    assert len(claude.view(T + 1).listed) == 2


def test_a_forgotten_session_takes_its_warning_and_a_containers_registry_entry_with_it(claude):
    session = claude.session().turn(T).turn(T + 9, usage={"input_tokens": "many"})
    session.registry(7, "idle", T + 10, pidDomain="linux:other:pid:[4026539999]")
    engine, later = claude.engine(T + 11), T + 20 * 86400
    assert engine.view(T + 11).problems
    engine.prune(later)
    assert (engine.view(later).rows, engine.view(later).problems) == ((), ())


@linux_only
def test_a_timer_does_not_take_a_later_process_for_its_own(claude, sleeper, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(sleeper().pid))
    session = claude.session().turn(T)
    handle(session.payload("Stop"), str(claude.path), T + 1)
    assert session.row(T + 2).activity == "idle"
    timer = claude.read_timer(session.id)
    claude.write(f"state/cache-timer-{session.id}.json", timer | {"host_start": str(int(timer["host_start"]) - 1)})
    assert session.row(T + 2).activity == "ended"


@linux_only
def test_only_what_was_appended_is_read(claude):
    session = claude.session().turn(T).result(T + 1, "x" * 5_000_000).turn(T + 2, 301_000)
    engine = claude.engine(T + 3)
    session.turn(T + 10)
    before = psutil.Process().io_counters().read_chars
    engine.read_changed([str(session.path)], T + 11)
    assert psutil.Process().io_counters().read_chars - before < 50_000
    assert engine.row(session.id, T + 11).cache.expires_at == T + 3610


def test_the_ttl_that_was_granted_beats_the_one_that_was_asked_for(claude):
    assert claude.session().turn(T, ttl=300, promptCacheRequested="1h").row(T + 5).cache.ttl_seconds == 300


def test_an_open_session_is_followed_however_long_it_has_been_cold(claude):
    session = claude.session().turn(T - 3 * 86400)
    assert session.row(T) is None
    session.registry(os.getpid(), "idle", T - 3 * 86400 + 1)
    assert session.row(T).cost_at_risk_usd == pytest.approx(2.34)


@posix_only
def test_a_pipe_or_a_folder_with_a_files_name_blocks_nothing(claude):
    session = claude.session().turn(T)
    os.mkfifo(session.path.with_name("pipe.jsonl"))
    session.path.with_name("folder.jsonl").mkdir()
    assert len(claude.view(T + 1).listed) == 1
