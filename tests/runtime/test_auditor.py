"""When the tray has the audit run, and the program that it starts for that."""

import math
import time
from datetime import date

import pytest

from tests.support.tools import until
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

    def run_audit(self, claude_dirs, page_path):
        failure = self.failure
        self.runs.append((claude_dirs, page_path))
        if failure:
            raise failure

    def ask(self, now):
        self.engine.scan(now)
        return self.auditor.keep_current(now)

    def runs_at(self, now):
        """Whether it starts a run. One that has none to start, now or later, does not want to be asked again."""
        before = len(self.runs)
        if self.ask(now) == math.inf:
            return False
        return until(lambda: len(self.runs) == before + 1, 10)


@pytest.fixture
def rig(claude):
    """It has been asked once, so its first run is due."""
    claude.session().turn(T - 9)
    rig = Rig(claude)
    assert rig.ask(T) == T + 2
    return rig


def test_it_audits_the_engines_folders_once_the_icon_is_up(rig):
    assert rig.runs_at(T + 2)
    assert rig.runs == [(rig.engine.claude_dirs, None)]
    assert not rig.runs_at(T + 100)


def test_it_does_not_run_with_no_transcript(claude):
    assert not Rig(claude).runs_at(T)


def test_it_runs_again_after_a_possible_rewrite_but_not_after_a_hit(claude, rig):
    session = claude.session().turn(T - 9)
    dormant = claude.session().turn(T - 3 * DAY)
    assert rig.runs_at(T + 3)
    session.turn(T + 101)
    assert not rig.runs_at(T + 200)
    dormant.turn(T + 201, read=0)
    assert rig.runs_at(T + 300)


def test_it_runs_again_on_another_day_and_with_other_prices(claude, rig):
    assert rig.runs_at(T + 3)
    assert rig.runs_at(T + DAY)
    claude.config(prices={"claude-opus-5-6": {"read": 1}})
    assert rig.runs_at(T + DAY + 99)


def test_it_pauses_between_runs_but_no_longer_if_the_clock_is_set_back(rig):
    assert rig.runs_at(T + 3)
    assert rig.ask(T - DAY) == T - DAY + 30
    assert rig.runs_at(T - DAY + 30)


def test_a_failed_run_is_tried_again_later(rig):
    rig.failure = ChannelError("the disk is full")
    assert rig.runs_at(T + 3)
    assert until(lambda: rig.auditor.problem) == "Report failed: the disk is full"
    assert not rig.runs_at(T + 600)
    rig.failure = None
    assert rig.runs_at(T + 2000)
    until(lambda: rig.auditor.problem is None)


def test_the_child_records_todays_loss_alone(claude):
    today = date.today()
    start = midnight(today)
    claude.session().turn(start - 9000).turn(start - 4000, read=0).turn(start + 1, read=0)
    run_in_child([str(claude.path)], None)
    recorded = UserState(claude.paths).today.value
    assert (recorded.day, recorded.lost_usd) == (today.isoformat(), 2.34)


def test_the_child_writes_the_page_or_says_why_it_cannot(claude, home):
    claude.session().turn(time.time() - 9000).turn(time.time() - 9, read=0)
    page = home / "page.html"
    run_in_child([str(claude.path)], str(page))
    assert "$2.34  Expired while waiting for you" in page.read_text("utf-8")
    with pytest.raises(ChannelError, match=r"^\[.*page\.html"):
        run_in_child([str(claude.path)], str(page / "below-a-file.html"))
