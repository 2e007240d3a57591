"""Each request that a report has seen counts once, for its own folder and project, whatever happens afterwards."""

import json
import shutil
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.claude import PROJECTS, Claude
from tests.support.tools import posix_only, report, run, warmtray
from tray_app.audit.period import midnight

T = midnight(date.today() - timedelta(5)) + 3600  # early, so that the hours after it are the same day


def requests(*arguments):
    return report(*arguments)["totals"]["requests"]


def by(what, *arguments):
    name = "session_id" if what == "session" else what
    return {row[name]: row["requests"] for row in report(*arguments)[f"by_{what}"]}


def logged_requests(claude):
    lines = Path(claude.paths.state("daily.jsonl")).read_text().splitlines()
    return sum(json.loads(line)["requests"] for line in lines)


def delete_index(claude):
    (index,) = Path(claude.paths.cache()).glob("index-*.sqlite")
    index.unlink()


def delete(session):
    session.path.unlink()


def cut_head(session):
    session.path.write_bytes(b"".join(session.path.read_bytes().splitlines(True)[2:]))


def cut_middle(session):
    lines = session.path.read_bytes().splitlines(True)
    session.path.write_bytes(b"".join(lines[:2] + lines[4:]))


def cut_tail(session):
    session.path.write_bytes(b"".join(session.path.read_bytes().splitlines(True)[:2]))


def move(session):
    session.claude.write(f"projects/elsewhere/{session.path.name}", session.path.read_bytes())
    delete(session)


def fork_and_delete(session):
    session.claude.session("another").raw(session.path.read_bytes())
    delete(session)


@pytest.mark.parametrize("keeps_index", [True, False])
@pytest.mark.parametrize("change", [delete, cut_head, cut_middle, cut_tail, move, fork_and_delete])
def test_nothing_that_happens_to_a_transcript_changes_the_report(claude, change, keeps_index):
    session = claude.session().turn(T).turn(T + 4000, 310_000, read=0).turn(T + 4100, 320_000, read=0)
    before = report()
    assert (before["expiries"]["count"], before["misses_inside_ttl"]["count"]) == (1, 1)
    change(session)
    if not keeps_index:
        delete_index(claude)
    assert report() == before
    assert logged_requests(claude) == 3


def test_todays_requests_outlive_their_transcript_and_are_logged_however_much_later(claude):
    session = claude.session().turn(time.time() - 1)
    report()
    delete(session)
    delete_index(claude)
    later = time.time() + 400 * 86400
    clock = claude.write("../clock/sitecustomize.py", f"import time; time.time = lambda: {later}".encode())
    warmtray("report", env={"PYTHONPATH": str(clock.parent)})
    assert logged_requests(claude) == 1


def test_a_fork_of_a_deleted_session_adds_only_its_own_requests(claude):
    original = claude.session("a").turn(T).turn(T + 10)
    report()
    claude.session("b").raw(original.path.read_bytes().replace(b'/a"', b'/b"')).turn(T + 20)
    delete(original)
    assert sorted(by("session").values()) == [1, 2]
    assert logged_requests(claude) == 3


def test_a_reply_that_was_seen_in_part_gets_its_final_usage(claude):
    session = claude.session().prompt(T).reply(T + 1, read=0, id="msg_" + "a" * 20, output=1, tool="Bash")
    report()
    session.reply(T + 86400, read=0, id="msg_" + "a" * 20, output=50)
    totals = report()["totals"]
    assert (totals["requests"], totals["output_tokens"], logged_requests(claude)) == (1, 50, 1)


def test_a_reply_whose_counts_come_late_is_known_again_when_it_is_read_anew(claude):
    message_id = "msg_" + "a" * 20
    session = claude.session().prompt(T)
    report()
    session.reply(T + 1, 0, id=message_id, output=0)
    session.path.write_bytes(session.path.read_bytes().replace(b'"end_turn"', b"null"))
    report()
    session.reply(T + 2, id=message_id, tool="Bash")
    assert requests() == 1
    delete_index(claude)
    assert requests() == 1


def test_a_long_session_read_bit_by_bit_gives_what_one_reading_gives(claude):
    session = claude.session()
    for number in range(600):
        at = T + number * 200 + number // 50 * 4000
        session.prompt(at, **({"isMeta": True, "turnOrigin": "scheduled"} if number % 7 == 0 else {}))
        session.reply(at + 1, 100_000 + number, read=0 if number % 50 == 0 else None)
        if number % 45 == 0:
            session.mod_call(at + 100)
        if number in (10, 250, 251, 290, 500):
            report()
    bit_by_bit = report()
    assert logged_requests(claude) == bit_by_bit["totals"]["requests"] == 614
    Path(claude.paths.state("record.sqlite")).unlink()
    assert report() == bit_by_bit


def test_a_session_stays_with_its_repository_when_its_worktree_is_removed(claude, home):
    (home / "repo/.git/worktrees/f").mkdir(parents=True)
    (home / "feature").mkdir()
    (home / "feature/.git").write_text(f"gitdir: {home}/repo/.git/worktrees/f")
    session = claude.session(home / "feature").turn(T)
    report()
    session.turn(T + 10)
    claude.session(home / "feature").turn(T + 20)  # no report has seen this one
    claude.session(home / "feature/src").turn(T + 25)
    shutil.rmtree(home / "feature")
    delete_index(claude)
    assert by("project") == {"repo": 4}
    (home / "feature/.git").mkdir(parents=True)
    claude.session(home / "feature").turn(T + 30)
    assert by("project") == {"repo": 4, "feature": 1}


@pytest.mark.parametrize("is_seen_before_the_move", [True, False])
def test_a_request_stays_with_the_project_that_its_session_was_in(claude, is_seen_before_the_move):
    session = claude.session("shop").turn(T).turn(T + 4000, read=0)
    if is_seen_before_the_move:
        report()
    session.record("relocated", relocatedCwd=PROJECTS + "billing").turn(T + 4010)
    assert by("project") == {"shop": 2, "billing": 1}
    session.record("relocated", relocatedCwd=PROJECTS + "shop").turn(T + 4020)
    assert by("project") == {"shop": 3, "billing": 1}
    delete_index(claude)
    assert by("project") == {"shop": 3, "billing": 1}
    delete(session)
    assert (report("--project", "shop")["lost_total_usd"], requests("--project", "billing")) == (2.34, 1)
    assert logged_requests(claude) == 4


def test_each_claude_folder_keeps_its_own_requests(claude, home):
    work = Claude(home / "work")
    claude.config(claude_dirs=[str(work.path)])
    claude.session().turn(T)
    work.session().turn(T).turn(T + 10)
    report()
    shutil.rmtree(claude.path / "projects")
    shutil.rmtree(work.path / "projects")
    assert (requests(), requests("--claude-dir", claude.path), requests("--claude-dir", work.path)) == (3, 1, 2)


def test_a_claude_folder_that_is_moved_takes_its_history_along(claude, home):
    gone = claude.session().turn(T)
    claude.session().turn(T + 10)
    report()
    delete(gone)
    Claude(claude.path.rename(home / "moved")).session().turn(T + 20)
    claude.path.mkdir()  # as any program does that still looks there
    assert requests("--claude-dir", home / "moved") == logged_requests(claude) == 3


def test_a_claude_folder_that_is_moved_again_still_has_the_history_of_its_first_place(claude, home):
    first = claude.session().turn(T)
    report()
    second_place = claude.path.rename(home / "second")
    Claude(second_place).session().turn(T + 10)
    assert requests("--claude-dir", second_place) == 2
    (second_place / first.path.relative_to(claude.path)).unlink()
    assert requests("--claude-dir", second_place.rename(home / "third")) == 2


def test_a_folder_that_is_moved_again_keeps_the_deleted_sessions_of_the_place_in_between(claude, home):
    claude.session().turn(T)
    report()
    second = Claude(claude.path.rename(home / "second"))
    gone = second.session().turn(T + 10)
    report("--claude-dir", second.path)
    delete(gone)
    third = second.path.rename(home / "third")
    assert requests("--claude-dir", third) == 2


def test_a_moved_folder_is_known_by_a_fork_if_nothing_else_is_left(claude, home):
    original = claude.session().turn(T)
    report()
    claude.session().raw(original.path.read_bytes())
    original.turn(T + 10)
    report()
    delete(original)
    assert requests("--claude-dir", claude.path.rename(home / "moved")) == 2


def test_a_copy_of_a_claude_folder_shows_what_it_holds_and_adds_nothing(claude, home):
    session = claude.session().turn(T)
    copy = shutil.copytree(claude.path, home / "copy")
    session.turn(T + 10)
    assert requests("--claude-dir", claude.path) == 2
    assert requests("--claude-dir", copy) == 1
    assert requests("--claude-dir", claude.path, "--claude-dir", copy) == logged_requests(claude) == 2


@posix_only
def test_days_follow_the_time_zone_even_once_the_transcripts_are_gone(claude):
    day = T // 86400 * 86400
    session = claude.session().turn(day + 18 * 3600 + 600).turn(day + 18 * 3600 + 1200).turn(day + 18 * 3600 + 2400)
    report()
    delete(session)

    def by_day(zone):
        result = json.loads(warmtray("report", "--json", env={"TZ": zone}).stdout)
        return [row["requests"] for row in result["by_day"]]

    assert (by_day("UTC0"), by_day("IST-5:30"), by_day("NPT-5:45")) == ([3], [2, 1], [1, 2])
    assert logged_requests(claude) == 3


def test_a_record_that_is_put_back_from_a_copy_catches_up(claude):
    session = claude.session().turn(T)
    report()
    record = Path(claude.paths.state("record.sqlite"))
    copy = record.read_bytes()
    session.turn(T + 86400)
    report()
    record.write_bytes(copy)
    assert requests() == logged_requests(claude) == 2


def test_a_damaged_record_is_set_aside_and_the_daily_log_stands_in(claude):
    gone = claude.session().turn(T - 86400)
    claude.session().turn(T)
    report()
    delete(gone)
    record = Path(claude.paths.state("record.sqlite"))
    record.write_bytes(b"junk" * 100)
    done = warmtray("report", "--json")
    result = json.loads(done.stdout)
    assert (result["totals"]["requests"], len(result["logged_days"]), logged_requests(claude)) == (1, 1, 2)
    assert "is damaged" in done.stderr and record.with_suffix(".sqlite.unreadable").read_bytes() == b"junk" * 100


@posix_only
def test_a_full_disk_hides_nothing_that_is_on_record(claude):
    gone = claude.session().turn(T)
    report()
    delete(gone)
    claude.session().turn(T + 10)
    done = run("sh", "-c", "ulimit -f 1; warmtray report --json")
    assert json.loads(done.stdout)["totals"]["requests"] == 2
    assert requests() == logged_requests(claude) == 2


def test_only_a_purge_deletes_the_record(claude):
    session = claude.session().turn(T)
    report()
    delete(session)
    warmtray("uninstall", "--yes")
    assert requests() == 1
    warmtray("uninstall", "--yes", "--purge")
    assert not Path(claude.paths.state()).exists()
