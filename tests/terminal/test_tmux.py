"""`watch` in a real tmux."""

import os
import re
import shutil
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.tools import posix_only, require, run, script, until, warmtray

pytestmark = posix_only


@pytest.fixture
def tmux(home, monkeypatch):
    def tmux(*arguments, server="inner", **options):
        return run("tmux", "-u", "-S", home / server, "-f", os.devnull, *arguments, **options).stdout

    require("tmux")
    tmux("new-session", "-d", "sleep 100", ";", "set", "status-right", "mine #S")
    monkeypatch.setenv("TMUX", f"{home / 'inner'},0,0")
    yield tmux
    for server in ("outer", "inner"):
        tmux("kill-server", server=server, code=None)


def seconds_shown(tmux):
    found = re.search(r"(\d+):(\d\d)", tmux("show-options", "-v", "status-right"))
    return int(found[1]) * 60 + int(found[2]) if found else 0


def watch_ticks(tmux, count):
    shown = until(lambda: seconds_shown(tmux))
    until(lambda: 0 < seconds_shown(tmux) <= shown - count, pause=0.2)


def running_plans():
    """The command line of each tmux process of this test that has ticks still to show."""
    plans = []
    for process in psutil.process_iter(["name", "cmdline"]):
        if "run-shell" in (process.info["cmdline"] or ()) and process.info["name"].startswith("tmux"):
            with suppress(psutil.Error):
                if process.environ().get("TMUX") == os.environ["TMUX"]:
                    plans.append(process.info["cmdline"])
    return plans


def test_in_100_columns_the_soonest_expiry_stands_beside_the_window_list(claude, spawn, home, tmux):
    for number in range(5):
        claude.expiring(1000 + 100 * number, project=f"a-project-name-{number}")
    tmux("rename-window", "editor")
    tmux("new-session", "-d", "-x", "100", f"env -u TMUX tmux -u -S {home / 'inner'} attach", server="outer")
    until(lambda: "editor" in tmux("capture-pane", "-p", server="outer"))
    spawn("warmtray", "watch", "--quiet")
    until(lambda: re.search(r"editor.* 16:\d\d \$2.34 a-project-name-0", tmux("capture-pane", "-p", server="outer")))


def test_names_stay_text_and_the_bar_comes_back_for_good(claude, spawn, home, tmux):
    claude.expiring(2000, project="#{pid}#(id)#[bold]%Y;")
    # A second server shows what a client of the first really draws.
    tmux("new-session", "-d", "-x", "120", f"env -u TMUX tmux -u -S {home / 'inner'} attach", server="outer")
    watch = spawn("warmtray", "watch", "--quiet")
    watch_ticks(tmux, 2)
    until(running_plans)
    until(lambda: "$2.34 #{pid}#(id)#[bold]%Y;" in tmux("capture-pane", "-p", server="outer"))
    watch.terminate()
    assert watch.wait(10) == 0
    until(lambda: not running_plans())
    assert tmux("show-options") == 'status-right "mine #S"\n'


@pytest.mark.parametrize("can_pause", [True, False])
def test_it_ticks_with_no_process_for_each_second_where_tmux_can_pause(claude, spawn, home, tmux, can_pause):
    body = f"import os, sys\nprint(file=open({str(home / 'calls')!r}, 'a'), flush=True)\n"
    if not can_pause:
        body += "if 'run-shell' in sys.argv: sys.exit('unknown option -- d')\n"
    script(home / "bin" / "tmux", body + f"os.execv({shutil.which('tmux')!r}, sys.argv)")
    for number in range(6):
        claude.expiring(2000 + number, project="🙂" * 60)  # as long as a plan can get
    spawn("warmtray", "watch", "--quiet", env=os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}"})
    watch_ticks(tmux, 1)
    before = (home / "calls").stat().st_size
    watch_ticks(tmux, 4)
    calls = (home / "calls").stat().st_size - before
    assert calls <= 2 if can_pause else calls >= 2


def test_a_change_or_a_clock_that_is_set_ends_the_ticks_that_were_planned(claude, spawn, tmux, clock):
    session = claude.expiring(3000)
    spawn("warmtray", "watch", "--quiet", env=os.environ | clock.env)
    watch_ticks(tmux, 1)
    clock.set(-300)
    until(lambda: seconds_shown(tmux) > 3100)
    session.prompt(time.time() - 300)
    until(lambda: not seconds_shown(tmux))
    until(lambda: not running_plans())
    assert tmux("show-options", "-v", "status-right") == "🔥 HOT myapp\n"


def test_the_bar_catches_up_after_a_sleep_that_is_shorter_than_the_plan(claude, spawn, tmux, clock):
    expires_at = time.time() + 3000
    claude.expiring(3000)
    spawn("warmtray", "watch", "--quiet", env=os.environ | clock.env)
    until(lambda: any(plan.count("run-shell") > 20 for plan in running_plans()))
    first_plan = tmux("show-options", "-v", "@warmtray-plan")
    clock.set(5)
    until(lambda: tmux("show-options", "-v", "@warmtray-plan") != first_plan, seconds=12)
    until(lambda: 0 < seconds_shown(tmux) < expires_at - time.time() - 3, seconds=3)


def test_once_leaves_nothing_running_and_the_next_run_restores_the_bar(claude, spawn, tmux):
    claude.expiring(2000)
    warmtray("watch", "--once")
    assert not running_plans()
    assert seconds_shown(tmux) > 0
    watch = spawn("warmtray", "watch", "--quiet")
    watch_ticks(tmux, 1)
    watch.terminate()
    assert (watch.wait(10), tmux("show-options")) == (0, 'status-right "mine #S"\n')
