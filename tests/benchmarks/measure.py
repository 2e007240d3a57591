"""Times processes."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    wall: float
    cpu: float


def once(command, stdin=b""):
    began = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    child.stdin.write(stdin)
    child.stdin.close()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, command
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)


def alternating(runs, rounds):
    """Each of the named functions in turn, so that all meet the same noise; the median of each."""
    costs = [[run() for run in runs.values()] for _ in range(rounds)]
    return {
        name: Cost(*map(median, zip(*column, strict=True)))
        for name, column in zip(runs, zip(*costs, strict=True), strict=True)
    }


def peak_mib(command):
    """Through GNU time, because a child of ours would start out as large as we are."""
    done = subprocess.run(
        ["time", "-f", "%M", *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return int(done.stderr.split()[-1]) / 1024


def resting(pids, seconds):
    """For each process: CPU seconds a minute with its children's, MiB, and bytes written to disk."""

    def used(pid):
        cpu = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
        process = psutil.Process(pid)
        children = process.cpu_times()
        return cpu + children.children_user + children.children_system, process.io_counters().write_bytes

    before = [used(pid) for pid in pids]
    time.sleep(seconds)
    return [
        ((used(pid)[0] - cpu) * 60 / seconds, psutil.Process(pid).memory_info().rss / 2**20, used(pid)[1] - written)
        for pid, (cpu, written) in zip(pids, before, strict=True)
    ]
