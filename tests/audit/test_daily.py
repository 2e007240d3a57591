"""The daily log."""

import json
import shutil
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.claude import MODEL, Claude
from tests.support.tools import posix_only, report, warmtray
from tray_app.audit.period import midnight

T = midnight(date.today() - timedelta(5)) + 3600  # early, so that the hours after it are the same day


def daily_log(claude, *keys):
    lines = Path(claude.paths.state("daily.jsonl")).read_text().splitlines()
    return [tuple(json.loads(line)[key] for key in keys) for line in lines]


def lose_record(claude):
    Path(claude.paths.state("record.sqlite")).unlink()


def test_the_daily_log_gets_each_finished_day_once_and_outlives_the_transcripts(claude):
    session = claude.session().turn(T).prompt(T + 1, isMeta=True, origin={"kind": "peer", "name": "beta"})
    session.reply(T + 2, read=0).turn(time.time() - 1)
    warmtray("report", "--project", "other", code=2)
    report()
    session.path.unlink()
    report()
    (line,) = map(json.loads, Path(claude.paths.state("daily.jsonl")).read_text().splitlines())
    assert (line["wakes"], line["warm"], line["cold_by_sender"], line["cache_write_tokens"]) == (
        1,
        0,
        {"beta": 1},
        600_000,
    )


def test_the_daily_log_gives_a_folder_that_is_added_later_lines_of_its_own(claude, home):
    other = Claude(home / "work")
    claude.config(claude_dirs=[str(other.path)])
    claude.session().turn(T, 1000)
    costly = other.session().turn(T).turn(T + 4000, read=0)
    report("--claude-dir", claude.path)
    report()
    lines = Path(claude.paths.state("daily.jsonl")).read_text().splitlines()
    assert sum(json.loads(line)["requests"] for line in lines) == 3
    costly.path.unlink()
    lose_record(claude)
    result = report()
    assert [(day["requests"], day["lost_usd"]) for day in result["logged_days"]] == [(2, 2.34)]
    assert report("--claude-dir", claude.path)["logged_days"] == []


@posix_only
def test_the_daily_log_follows_a_folder_that_has_moved_behind_a_link(claude, home):
    gone = claude.session().turn(T - 86400)
    claude.session().turn(T)
    report()
    gone.path.unlink()
    claude.path.symlink_to(claude.path.rename(home / "dotfiles"))
    assert report()["totals"]["requests"] == len(daily_log(claude, "day")) == 2
    lose_record(claude)
    assert len(report()["logged_days"]) == 1 and len(daily_log(claude, "day")) == 2


@pytest.mark.parametrize("change", [{"day": "0001-01-01"}, {"span": 1}, {"cost_usd": "x"}, {"claude_dirs": ["\0"]}])
def test_a_damaged_line_of_the_daily_log_stays_and_harms_nothing(claude, change):
    claude.session().turn(T)
    report()
    path = Path(claude.paths.state("daily.jsonl"))
    line = path.read_text()
    path.write_text(damaged := json.dumps(json.loads(line) | change) + "\n")
    assert report()["totals"]["requests"] == 1
    assert json.loads(path.read_text().removeprefix(damaged)) == json.loads(line)


def test_a_line_is_never_changed_and_a_request_that_comes_late_gets_another(claude):
    claude.session().turn(T).turn(T + 4000, read=0)
    report()
    claude.config(prices={MODEL: {"write_1h": 80}})
    claude.session().turn(T + 9).turn(T + 86400)
    report()
    assert daily_log(claude, "requests", "lost_usd") == [(2, 2.34), (1, 0), (1, 0)]
    shutil.rmtree(claude.path / "projects")
    lose_record(claude)
    said = warmtray("report").stdout
    assert "deleted transcripts of 2 days" in said and "$2.34 lost" in said


def test_a_deleted_log_is_written_again(claude):
    session = claude.session().turn(T).turn(T + 86400)
    report()
    session.path.unlink()
    Path(claude.paths.state("daily.jsonl")).unlink()
    report()
    assert daily_log(claude, "requests") == [(1,), (1,)]


def test_a_day_waits_for_a_broken_config_to_be_mended(claude):
    claude.session().turn(T, model="claude-new").turn(T + 4000, read=0, model="claude-new")
    claude.write("cache-countdown.json", b"{oops")
    report()
    claude.config(prices={"claude-new": {"input": 4, "write_5m": 5, "write_1h": 8, "read": 0.2, "output": 0}})
    report()
    assert daily_log(claude, "requests", "lost_usd") == [(2, 2.34)]


def test_the_report_gives_a_logged_day_with_every_field_of_its_line(claude):
    session = claude.session().turn(T)
    report()
    session.path.unlink()
    lose_record(claude)
    line = json.loads(Path(claude.paths.state("daily.jsonl")).read_text())
    assert report()["logged_days"] == [line]
    assert line["span"] == [T - 3600, midnight(date.fromtimestamp(T) + timedelta(1))]


@posix_only
@pytest.mark.parametrize("zone", ["WEST8", "EAST-9", "NPT-5:45"])
def test_after_a_change_of_time_zone_each_line_counts_its_span_and_no_request_is_in_two(claude, zone):
    start = T // 86400 * 86400 - 9 * 86400
    # In one zone or the other, each of the first two moves to a day that has no line.
    instants = [start + hours * 3600 for hours in (1, 20, -12, 36)]
    for at in instants[:2]:
        claude.session().turn(at)
    warmtray("report", env={"TZ": "UTC0"})
    for at in instants[2:]:
        claude.session().turn(at)
    warmtray("report", env={"TZ": zone})
    lines = daily_log(claude, "requests", "span")
    assert sum(requests for requests, _ in lines) == 4
    for requests, (since, until) in lines:
        assert requests == len([at for at in instants if since <= at < until])


@posix_only
def test_the_hours_between_two_time_zones_midnights_are_logged(claude):
    start = T // 86400 * 86400 - 9 * 86400
    claude.session().turn(start + 3 * 3600)
    warmtray("report", env={"TZ": "EAST-9"})  # where the day ends at 15:00 UTC
    claude.session().turn(start + 16 * 3600)
    warmtray("report", env={"TZ": "WEST8"})
    spans = [(since - start, until - start) for ((since, until),) in daily_log(claude, "span")]
    assert spans == [(-9 * 3600, 15 * 3600), (15 * 3600, 32 * 3600)]
