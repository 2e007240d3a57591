"""Naming a session, going to it, and being done with it, through the installed command."""

import json
import os
import shlex
import time

import pytest

from tests.support.claude import Claude
from tests.support.tools import posix_only, run, script, status, warmtray
from tray_app.present.widths import cell_width
from tray_app.terminal.table import Table


def titled(claude, title, seconds_left=2000, project="myapp", **envelope):
    session = claude.session(project, **envelope).turn(time.time() + seconds_left - 3600)
    return session.record("ai-title", aiTitle=title)


def dismissed():
    return [row["title"] for row in status() if row["dismissed"]]


def test_a_unique_part_of_a_title_branch_or_worktree_finds_a_session(claude, home):
    claude.write("../app/.git/worktrees/spike/HEAD", b"")
    claude.write("../app-spike/.git", f"gitdir: {home}/app/.git/worktrees/spike".encode())
    titled(claude, "K8s migration", gitBranch="main")
    titled(claude, "Data migration", gitBranch="feat/Search")
    titled(claude, "Try it", project=home / "app-spike", gitBranch="HEAD")
    codes = {"k8S": 0, "search": 0, "spike": 0, "migration": 3, "nothing": 3}
    assert {name: warmtray("check", name, code=None).returncode for name in codes} == codes
    assert {row["branch"] for row in status()} == {"main", "feat/Search", "app-spike"}


def test_a_session_shows_the_branch_that_it_is_on_now(claude):
    session = titled(claude, "Work", gitBranch="main")
    session.prompt(time.time() - 5, gitBranch="fix/x").reply(time.time() - 4, gitBranch="fix/x")
    assert status()[0]["branch"] == "fix/x"


def test_done_lasts_until_the_next_prompt_however_much_is_written_after_it(claude):
    session = titled(claude, "Finished work", 1000)
    titled(claude, "Other work")
    assert "Finished work" in warmtray("done").stdout
    assert dismissed() == ["Finished work"]
    assert "$2.34 at risk in 1 session" in warmtray("status").stdout

    def work_for_long():
        for _ in range(20):
            session.reply(time.time(), tool="Read").result(time.time(), "x" * 50_000)
        session.reply(time.time())

    work_for_long()
    assert dismissed() == ["Finished work"]
    session.prompt(time.time())
    work_for_long()
    assert dismissed() == []


def test_done_takes_the_session_that_you_are_in_ends_its_hold_and_can_be_undone(claude):
    titled(claude, "Sooner", 100)
    here = titled(claude, "Here").with_mod()
    warmtray("hold", "here", "--for", "2h")
    warmtray("done", env={"CLAUDE_CODE_SESSION_ID": here.id})
    assert dismissed() == ["Here"]
    warmtray("done", "--undo", here.id[:8])
    assert [(row["dismissed"], row["held"]) for row in status()] == [(False, False)] * 2
    warmtray("done", "nothing", code=2)


def test_go_takes_a_session_that_waits_before_one_that_expires_sooner(claude):
    titled(claude, "Soonest", 30)
    blocked = titled(claude, "Blocked").prompt(time.time() - 9).reply(time.time() - 8, tool="Bash")
    blocked.registry(os.getpid(), "waiting", time.time() - 7, waitingFor="permission prompt", kind="bg", jobId="7f3e")
    done = warmtray("go", code=1)
    assert "Blocked" in done.stderr and done.stdout.endswith(f"claude attach {quoted('7f3e')}\n")
    assert [row["waiting_for"] for row in status()] == [None, "approval"]


def quoted(word):
    return f"'{word}'" if os.name == "nt" else shlex.quote(word)


def test_go_with_no_sessions_says_so():
    assert "No session needs you" in warmtray("go", code=1).stderr


@posix_only
def test_the_resume_command_runs_in_the_sessions_folder_and_account_whatever_they_are_called(claude, home):
    (folder := home / "it's $(here); a & b").mkdir()
    work = Claude(home / "work claude")
    claude.config(claude_dirs=[str(work.path)])
    session = titled(work, "Closed", project=folder).record("cost-state")
    command = warmtray("go", "closed", code=1).stdout
    tell = "import json, os, sys; print(json.dumps([os.getcwd(), os.environ['CLAUDE_CONFIG_DIR'], *sys.argv[1:]]))"
    script(home / "bin" / "claude", tell)
    told = run("sh", "-c", command, env={"PATH": f"{home}/bin:{os.environ['PATH']}"}).stdout
    assert json.loads(told) == [str(folder), str(work.path), "--resume", session.id]


def test_status_counts_the_expired_sessions_that_are_still_open(claude):
    for _ in range(7):
        claude.expiring(-20_000)
    claude.expiring(-20_000).record("cost-state")
    assert "7 expired sessions" in warmtray("status").stdout


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_narrow_table_keeps_the_title_and_puts_a_waiting_session_first(claude, width):
    titled(claude, "Migrate the invoices to the new ledger schema", project="billing-api", gitBranch="fix/rounding")
    titled(claude, "Checkout tests", project="shop").prompt(time.time() - 9).reply(time.time() - 8, tool="ExitPlanMode")
    now = time.time()
    _, first, second = lines = Table(claude.view(now).listed, now, colour=False, width=width).lines(now)
    assert "Checkout tests" in first and "Migrate the invoices" in second
    assert ("needs approval" in first) == (width >= 80)
    assert max(map(cell_width, lines)) < width


def test_a_session_that_was_cleared_and_left_without_a_prompt_has_no_row(claude):
    session = claude.session().command(time.time() - 9, "/clear", "")
    run("warmtray-hook", stdin=session.payload("SessionStart", source="clear"))
    session.command(time.time() - 5, "/exit", "Bye")
    run("warmtray-hook", stdin=session.payload("SessionEnd", reason="prompt_input_exit"))
    assert status("--all") == []
