"""When the tray has the audit run."""

from tests.support.tools import until
from tray_app.notify.notifier import ChannelError
from tray_app.runtime.auditor import Auditor

T = 1_790_000_000


class Rig(Auditor):
    def __init__(self, claude):
        self.engine, self.runs, self.failure = claude.engine(T), 0, None
        super().__init__(self.engine, lambda: None)

    def _run(self, *arguments):
        self.runs += 1
        if self.failure:
            raise self.failure

    def runs_by(self, *instants):
        for now in instants:
            self.engine.scan(now)
            self.keep_current(now)
            self._worker.drain(5)
        return self.runs


def test_it_runs_again_only_after_a_possible_rewrite_or_on_a_new_day(claude):
    session, dormant = claude.session().turn(T - 9), claude.session().turn(T - 3 * 86400)
    rig = Rig(claude)
    assert rig.runs_by(T, T + 3, T + 100) == 1
    session.turn(T + 101)
    assert rig.runs_by(T + 200) == 1
    dormant.turn(T + 201, read=0)
    assert (rig.runs_by(T + 300), rig.runs_by(T + 86400)) == (2, 3)
    assert rig.runs_by(T - 86400, T - 86400 + 31) == 4  # the clock was set back
    claude.config(prices={"claude-opus-5-6": {"read": 1}})
    assert rig.runs_by(T - 86400 + 99) == 5


def test_a_failed_run_is_tried_again_later(claude):
    claude.session().turn(T - 9)
    rig = Rig(claude)
    rig.failure = ChannelError("the disk is full")
    assert (rig.runs_by(T, T + 3, T + 600), rig.problem) == (1, "Report failed: the disk is full")
    rig.failure = None
    assert rig.runs_by(T + 2000) == 2 and until(lambda: rig.problem is None)
