"""Shares out the reading of many transcripts among processes, one for each core."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any
lazy import multiprocessing.connection
lazy from multiprocessing.connection import Connection

import msgspec

from tray_app.audit.reading import Job, Outcome, Reader

_BYTES_WORTH_A_PROCESS = 16 * 2**20
_MOST_PROCESSES = 8
_JOBS_IN_A_MESSAGE = 16  # waking the parent for each would slow a first report by 4%
# A forked process need not import everything again. Forking is safe on Linux alone, and with no other thread.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def read_all(reader: Reader, jobs: Sequence[Job], cores: int) -> Iterator[Outcome]:
    """An outcome for each job, in any order."""
    worthwhile = sum(job.new_bytes for job in jobs) // _BYTES_WORTH_A_PROCESS
    processes = min(cores, worthwhile, len(jobs), _MOST_PROCESSES)
    left = {job.number: job for job in jobs}
    if processes > 1:
        for outcome in _from_processes(reader, _share_out(jobs, processes)):
            del left[outcome.number]
            yield outcome
    yield from map(reader.read, left.values())  # all of them, or those of a process that was killed


def _share_out(jobs: Sequence[Job], count: int) -> list[list[Job]]:
    """Shares of about the same size."""
    shares: list[list[Job]] = [[] for _ in range(count)]
    sizes = [0] * count
    for job in sorted(jobs, key=lambda job: job.new_bytes, reverse=True):
        smallest = sizes.index(min(sizes))
        shares[smallest].append(job)
        sizes[smallest] += job.new_bytes
    return shares


def _from_processes(reader: Reader, shares: Sequence[Sequence[Job]]) -> Iterator[Outcome]:
    """Not a pool, whose processes would stay if we were killed. These end when their pipe does."""
    os.environ["PYTHONSAFEPATH"] = "1"  # keeps the current folder, which may be anybody's project, off their path
    decode = msgspec.msgpack.Decoder(list[Outcome]).decode
    context: Any = multiprocessing.get_context(START_METHOD)
    pipes = []
    processes = []
    for share in shares:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        process = context.Process(target=_work, args=(reader, share, ours, theirs), daemon=True)
        process.start()
        theirs.close()
        pipes.append(ours)
        processes.append(process)

    while pipes:
        ready = multiprocessing.connection.wait(pipes)
        for pipe in [pipe for pipe in pipes if pipe in ready]:
            try:
                yield from decode(pipe.recv_bytes())
            except EOFError, OSError:
                pipes.remove(pipe)
    for process in processes:
        process.join()


def _work(reader: Reader, jobs: Sequence[Job], parents_end: Connection, pipe: Connection) -> None:
    parents_end.close()  # or the pipe would outlast the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    gc.disable()  # reading makes no cycles
    with suppress(BrokenPipeError):
        for some in batched(jobs, _JOBS_IN_A_MESSAGE, strict=False):
            pipe.send_bytes(msgspec.msgpack.encode([reader.read(job) for job in some]))
