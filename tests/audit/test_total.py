"""The one total, the period and projects that it covers, and how the terminal tells of them."""

import json
import re
from datetime import date, datetime, timedelta

import pytest

from tests.support.histories import START, mixed_history
from tests.support.tools import report, warmtray
from tray_app.audit.period import Period

DAY = 86400


def expire(claude, at, project="myapp"):
    """A session that loses $2.34."""
    return claude.session(project).turn(at).turn(at + 4000, read=0)


def test_every_list_adds_up_to_the_total_and_lost_usd_is_still_the_main_expiries(claude):
    mixed_history(claude)
    result = report()
    assert result["lost_total_usd"] == 6.66
    for rows in ("by_day", "by_project", "by_session", "by_model"):
        assert sum(row["lost_total_usd"] for row in result[rows]) == pytest.approx(6.66)
    by_kind = {row["kind"]: row["cost_usd"] for row in result["lost_by_cause"]}
    assert by_kind == {"expiry": 1.44, "miss": 2.34, "subagent_expiry": 1.44, "subagent_miss": 1.44}
    assert sum(row["lost_usd"] for row in result["by_session"]) == result["expiries"]["cost_usd"] == 1.44


def test_each_ranking_in_the_terminal_adds_up_and_sessions_are_named(claude):
    mixed_history(claude)
    for number in range(3):
        expire(claude, START - (number + 1) * DAY, f"app{number}")
    _headline, rankings, *_ = warmtray("report").stdout.split("\n\n")
    lists = re.split(r"\n(?=\S)", rankings)
    assert [sum(map(float, re.findall(r"\$([\d.]+)", one))) for one in lists] == pytest.approx([13.68] * 4)
    assert "3 other projects" in rankings
    assert f"shop · fix/cart · {date.today() - timedelta(5)}" in warmtray("report", "--project", "shop").stdout


def test_the_loss_is_compared_with_the_period_before(claude):
    for days_ago in (0, 25, 54, 55):  # the last is a day too early
        expire(claude, START - days_ago * DAY)
    expire(claude, START - 30 * DAY, "other")
    assert report()["period_before"]["lost_total_usd"] == 7.02
    assert "Down $4.68 (67%) on the period before" in warmtray("report").stdout
    assert report("--project", "myapp")["period_before"]["lost_total_usd"] == 4.68
    assert report("--all")["period_before"] is None


def test_an_old_line_of_the_daily_log_gives_a_lower_bound_and_no_change(claude, home):
    expire(claude, START)
    counts = ("input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens", "wakes", "warm", "cold")
    line = dict.fromkeys(counts, 0) | {"unknown_gap": 0, "cold_by_sender": {}, "claude_dirs": [str(claude.path)]}
    line |= {"day": str(date.today() - timedelta(40)), "requests": 9, "cost_usd": 5, "expiries": 1, "lost_usd": 1}
    log = home / claude.paths.state("daily.jsonl")
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps(line) + "\n")
    said = warmtray("report").stdout
    assert "at least $1.00 lost of $5.00" in said and "on the period before" not in said


@pytest.mark.parametrize(
    ("since", "until", "before_since"),
    [
        ("2026-03-08", None, "2026-03-05"),  # today counts as a whole day
        ("2026-03-08", "2026-03-09", "2026-03-07"),
        ("2026-03-08", "2026-04-01", "2026-03-05"),  # days to come do not count
        ("2026-03-10T09:00", None, "2026-03-10T06:00"),
        ("2026-03-11", None, None),
        ("1980-01-01", None, None),
    ],
)
def test_the_period_before_is_as_long(since, until, before_since):
    def instant(text):
        return datetime.fromisoformat(text).timestamp()

    period = Period(instant(since), instant(until)) if until else Period(instant(since))
    expected = Period(instant(before_since), instant(since)) if before_since else None
    assert period.before(now=instant("2026-03-10T12:00")) == expected


def test_project_takes_every_label_that_a_report_shows(claude, home):
    for folder in ("workspace/cli", "a/tools/cli", "b/tools/cli", "odd\u202ename"):
        expire(claude, START, home / folder)
    expire(claude, START - 90 * DAY, home / "old/cli")
    rows = report()["by_project"]
    assert "cli (workspace)" in [row["project"] for row in rows]
    for row in rows:
        label = row["project"].replace("\u202e", " ")
        assert [one["root"] for one in report("--project", label)["by_project"]] == [row["root"]]
    assert ", only cli (workspace): 1 session" in warmtray("report", "--project", "cli (workspace)").stdout
    assert len(report("--project", "cli")["by_project"]) == 3


def test_a_name_that_fits_nothing_is_an_error_and_writes_no_page(claude, home):
    expire(claude, START)
    done = warmtray("report", "--project", "nope", "--html", "page.html", code=2)
    assert "no project is called nope. There are: myapp" in done.stderr and not (home / "page.html").exists()


def test_an_empty_report_says_what_was_searched_and_what_to_do(claude):
    projects = claude.path / "projects"
    said = warmtray("report").stdout
    assert f"{projects} does not exist" in said and "--claude-dir" in said
    projects.mkdir(parents=True)
    said = warmtray("report").stdout
    assert f"{projects} was searched" in said and "No transcript has a request yet" in said
    expire(claude, START - 60 * DAY)
    assert f"The last request was on {date.today() - timedelta(65)}. --all" in warmtray("report").stdout


def test_a_worktree_with_a_number_for_a_name_is_reported_as_its_repository(claude, home):
    (home / "shop/.git/worktrees/3").mkdir(parents=True)
    (home / "3").mkdir()
    (home / "3/.git").write_text(f"gitdir: {home / 'shop/.git/worktrees/3'}")
    claude.session(home / "3").turn(START).turn(START + 9, read=0).turn(START + 19, read=0)
    assert "Start with shop · " in warmtray("report").stdout
