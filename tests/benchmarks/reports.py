"""Times the report beside its peers, and the tray's audit after one more request."""

import json
import resource
import shutil
import time
from functools import partial
from statistics import median

from tests.benchmarks.measure import alternating, once, peak_mib
from tests.support.tools import run
from tray_app.audit import background

REPORT = ["warmtray", "report", "--all", "--json"]
TOKEN_NAMES = {"input": "input", "output": "output", "cacheCreation": "cache_write", "cacheRead": "cache_read"}


def compare_reports(claude, options, rounds):
    """CPU s, wall s and the largest process's peak MiB for each program, on the history in this folder."""
    programs = {
        "first run": REPORT,
        "repeat": REPORT,
        "repeat as html": [*REPORT[:3], "--html", claude.path / "r.html"],
    }
    if options.ccusage:
        programs["ccusage"] = [options.ccusage, "claude", "daily", "--offline", "--json"]
    if options.cache_audit:
        programs["claude-cache-audit"] = [options.cache_audit, "--all"]

    def first_run():
        forget(claude)
        return once(REPORT)

    runs = {name: partial(once, command) for name, command in programs.items()} | {"first run": first_run}
    costs = alternating(runs, rounds)
    forget(claude)
    figures = [
        f"{name} {cost.cpu:.2f}, {cost.wall:.2f}, {peak_mib(programs[name]):.0f}" for name, cost in costs.items()
    ]
    if options.ccusage:
        figures.append(f"first run's wall time {costs['first run'].wall / costs['ccusage'].wall:.2f}x ccusage's")
        figures.append(token_differences(programs["ccusage"]) or "the same token totals")
    return "; ".join(figures)


def forget(claude):
    """Deletes the record, the daily log and the index."""
    for folder in (claude.paths.state(), claude.paths.cache()):
        shutil.rmtree(folder, ignore_errors=True)


def token_differences(ccusage):
    theirs, ours = (json.loads(run(*command).stdout)["totals"] for command in (ccusage, REPORT))
    excess = {name: ours[f"{name}_tokens"] - theirs[f"{their_name}Tokens"] for their_name, name in TOKEN_NAMES.items()}
    return ", ".join(f"{name} tokens differ by {tokens:+}" for name, tokens in excess.items() if tokens)


def one_more_request(claude, requests, rounds):
    """CPU s and KiB written by the tray's audit, when a transcript of so many requests has gained one."""
    session = claude.session()
    began_at = time.time() - requests - 600
    for number in range(requests):
        session.result(began_at + number, "x" * 3000).reply(began_at + number + 0.5, tool="Read")
    audit = partial(once, background.command([claude.path], None), background.as_input({}))
    audit()

    cpu, written_kib = [], []
    for _ in range(rounds):
        session.turn(time.time() - 1)
        blocks_before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
        cpu.append(audit().cpu)
        written_kib.append((resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - blocks_before) / 2)
    return f"{median(cpu):.2f}, {median(written_kib):.0f}"
