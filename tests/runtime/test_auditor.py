"""When the tray has the audit run, and the program that it starts for that."""

import math
import os
import shutil
import time
from datetime import date

import pytest

from tests.support.tools import report
from tray_app.audit.period import midnight
from tray_app.notify.notifier import ChannelError
from tray_app.runtime.auditor import Auditor, run_in_child
from tray_app.storage.user_state import UserState

T = 1_790_000_000
DAY = 86400


class Rig:
    def __init__(self, claude):
        self.engine = claude.engine(T)
        self.runs = []
        self.failure = None
        self.auditor = Auditor(self.engine, lambda: None, self.run_audit)

    def run_audit(self, *arguments):
        failure = self.failure
        self.runs.append(arguments)
        if failure:
            raise failure

    def ask(self, now):
        self.engine.scan(now)
        return self.auditor.keep_current(self.engine.view(now), now)

    def runs_at(self, now):
        before = len(self.runs)
        self.ask(now)
        self.auditor._worker.drain(10)
        return len(self.runs) > before


@pytest.fixture
def rig(claude):
    """Its first run is over."""
    rig = Rig(claude)
    assert rig.ask(T) == T + 2
    assert rig.runs_at(T + 2)
    return rig


def test_it_audits_the_engines_folders_once_the_icon_is_up_even_with_no_recent_session(rig):
    assert rig.runs == [(rig.engine.claude_dirs, None, {})]
    assert rig.ask(T + 100) == math.inf and len(rig.runs) == 1


def test_it_runs_in_the_lull_after_any_request(claude, rig):
    session = claude.session().turn(T + 9)
    assert rig.ask(T + 10) == T + 15
    session.turn(T + 12)
    assert rig.ask(T + 13) == T + 18
    assert rig.runs_at(T + 18)


@pytest.mark.parametrize(("gap", "runs"), [(4, 3), (12, 7)], ids=["with no lull", "with many"])
def test_ten_busy_minutes_take_few_runs(claude, rig, gap, runs):
    session = claude.session()
    for now in range(T + 1000, T + 1600, 2):
        if now % gap == 0:
            session.turn(now - 1)
        rig.runs_at(now)
    assert len(rig.runs) - 1 == runs


def test_it_runs_again_on_another_day_and_with_other_prices(claude, rig):
    assert rig.runs_at(rig.ask(T + DAY))
    claude.config(prices={"claude-opus-5-6": {"read": 1}})
    assert rig.runs_at(rig.ask(T + DAY + 99))


def test_a_clock_that_is_set_back_delays_nothing(claude, rig):
    claude.session().turn(T - DAY - 9)
    assert rig.runs_at(T - DAY)


def test_it_runs_once_more_as_the_tray_quits_if_there_is_news(claude, rig):
    rig.auditor.close()
    assert len(rig.runs) == 1
    claude.session().turn(T + 9)
    rig.ask(T + 10)
    rig.auditor.close()
    assert len(rig.runs) == 2


def test_a_failed_run_is_tried_again_later(claude, rig):
    rig.failure = ChannelError("the disk is full")
    claude.session().turn(T + 9)
    assert rig.runs_at(rig.ask(T + 10))
    assert rig.auditor.problem == "Report failed: the disk is full"
    assert not rig.runs_at(T + 600)
    rig.failure = None
    assert rig.runs_at(T + 2000)
    assert rig.auditor.problem is None


def test_a_worktree_that_goes_before_the_run_counts_for_its_repository(claude, home, rig):
    (home / "repo/.git/worktrees/f").mkdir(parents=True)
    (home / "feature").mkdir()
    (home / "feature/.git").write_text(f"gitdir: {home}/repo/.git/worktrees/f")
    claude.session(home / "feature").turn(T + 9)
    due_at = rig.ask(T + 10)
    shutil.rmtree(home / "feature")
    assert rig.runs_at(due_at)
    run_in_child(*rig.runs[-1])
    assert [row["project"] for row in report("--all")["by_project"]] == ["repo"]


def test_the_child_records_todays_loss_alone(claude):
    today = date.today()
    start = midnight(today)
    claude.session().turn(start - 9000).turn(start - 4000, read=0).turn(start + 1, read=0)
    run_in_child([str(claude.path)], None, {})
    recorded = UserState(claude.paths).today.value
    assert (recorded.day, recorded.lost_usd) == (today.isoformat(), 2.34)


def test_the_child_says_when_the_record_cannot_be_kept(claude):
    claude.session().turn(T)
    os.makedirs(claude.paths.state("record.sqlite"))
    with pytest.raises(ChannelError, match=r"cannot keep .*record\.sqlite"):
        run_in_child([str(claude.path)], None, {})


def test_the_child_writes_the_page_or_says_why_it_cannot(claude, home):
    claude.session().turn(time.time() - 9000).turn(time.time() - 9, read=0)
    page = home / "page.html"
    run_in_child([str(claude.path)], str(page), {})
    assert "$2.34  Expired while waiting for you" in page.read_text("utf-8")
    with pytest.raises(ChannelError, match=r"^\[.*page\.html"):
        run_in_child([str(claude.path)], str(page / "below-a-file.html"), {})
