"""What earlier releases stored opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.tools import posix_only, warmtray

STORED = Path(__file__).with_name("stored")
pytestmark = posix_only  # for TZ


def report(zone, *arguments):
    return json.loads(warmtray("report", "--all", "--json", *arguments, env={"TZ": zone}).stdout)


def state_file(claude, name):
    path = Path(claude.paths.state(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.mark.parametrize("zone", ["IST-5:30", "WEST8"])
@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_an_old_daily_log_stays_and_counts_for_what_is_gone(claude, release, zone):
    log = state_file(claude, "daily.jsonl")
    old = (STORED / f"daily-{release}.jsonl").read_text().replace("CLAUDE_DIR", str(claude.path))
    log.write_text(old)
    first_day, second_day, third_day = map(json.loads, old.splitlines())
    (claude.path / "projects" / "p").mkdir(parents=True)
    shutil.copy(STORED / "transcripts" / "third.jsonl", claude.path / "projects" / "p")
    claude.session().turn(third_day["span"][1] + 60)

    result = report(zone)
    assert result["totals"]["requests"] == 3
    (gone,) = result["logged_days"]
    (partly_gone,) = result["partly_deleted_days"]
    assert gone.items() >= first_day.items() and partly_gone.items() >= second_day.items()
    assert log.read_text().startswith(old)
    assert [json.loads(line)["requests"] for line in log.read_text().splitlines()] == [3, 3, 1, 1]


def test_an_old_daily_log_follows_its_folder_to_a_new_place(claude, home):
    old = (STORED / "daily-0.3.0.jsonl").read_text().replace("CLAUDE_DIR", str(claude.path))
    state_file(claude, "daily.jsonl").write_text(old)
    claude.session().turn(1_790_000_000)
    report("UTC0")
    assert len(report("UTC0", "--claude-dir", claude.path.rename(home / "moved"))["logged_days"]) == 3


def test_an_old_index_is_cleared_away(claude):
    old = Path(claude.paths.cache("index-0123abcd.sqlite"))
    old.parent.mkdir(parents=True)
    old.write_bytes(b"")
    report("UTC0")
    assert not old.exists()


def test_a_record_in_format_1_opens(claude):
    with closing(sqlite3.connect(state_file(claude, "record.sqlite"))) as database:
        database.executescript((STORED / "record-1.sql").read_text())
        for table in ("sessions", "pieces"):
            database.execute(f"UPDATE {table} SET claude_dir = ?", (bytes(claude.path),))
        database.commit()

    def figures():
        result = report("UTC0")
        by_project = {row["project"]: row["requests"] for row in result["by_project"]}
        return by_project, result["expiries"]["tokens"], result["wakes"]["warm"], result["forecast"]["returns"]

    assert figures() == ({"myapp": 5, "other": 2}, 600_000, 1, 4)
    # Its requests are still known when they are read again.
    shutil.copytree(STORED / "transcripts", claude.path / "projects" / "p")
    assert figures() == ({"myapp": 5, "other": 2}, 600_000, 1, 4)


def test_a_record_from_a_newer_release_is_left_alone(claude):
    path = state_file(claude, "record.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version=2")
    before = path.read_bytes()
    assert "newer warmtray" in warmtray("report", code=1).stderr
    assert path.read_bytes() == before
