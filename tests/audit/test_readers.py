"""Reading in several processes, and reading on from a bookmark."""

import os
from pathlib import Path

import pytest

from tests.support.tools import posix_only
from tray_app.audit.readers import START_METHOD, read_all
from tray_app.audit.reading import Job, Reader

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # the threads are pytest's own

T = 1_790_000_000
LARGE = 10**9  # as if there were enough to read to be worth some processes


@pytest.fixture
def reader(claude):
    return Reader((), claude.engine(T).config.prices)


@pytest.fixture
def jobs(claude):
    sessions = [claude.session().turn(T).mod_call(T + 100).turn(T + 4000 + number, read=0) for number in range(5)]
    paths = [*(session.path for session in sessions), claude.path / "gone.jsonl", claude.path]
    return [Job(number, str(path), LARGE, None, wants_bookmark=True) for number, path in enumerate(paths)]


def in_order(outcomes):
    return sorted(outcomes, key=lambda outcome: outcome.number)


@pytest.fixture
def start_method(monkeypatch):
    return lambda name: monkeypatch.setattr("tray_app.audit.readers.START_METHOD", name)


@pytest.mark.parametrize("method", sorted({START_METHOD, "spawn"}))
def test_several_processes_read_what_one_reads(reader, jobs, start_method, method, home):
    (home / "signal.py").write_text("open('imported', 'w')")  # in the current folder
    start_method(method)
    assert in_order(read_all(reader, jobs, cores=2)) == list(read_all(reader, jobs, cores=1))
    assert Path.cwd().samefile(home) and not (home / "imported").exists()


@posix_only
def test_the_share_of_a_process_that_dies_is_still_read(reader, jobs, start_method):
    parent = os.getpid()

    class DyingReader:
        def read(self, job):
            if os.getpid() == parent:
                read_here.append(job.number)
            elif job.number == 3:
                os._exit(1)
            return reader.read(job)

    read_here = []
    start_method("fork")
    assert in_order(read_all(DyingReader(), jobs, cores=2)) == list(map(reader.read, jobs))
    assert read_here == [1, 3, 5]  # it had sent none of them


def test_what_one_more_request_takes_does_not_grow_with_the_transcript(claude, reader):
    def work_after(requests):
        session = claude.session()
        for number in range(requests):
            session.turn(T + number)
        bookmark = reader.read(Job(0, str(session.path), 0, None, wants_bookmark=True)).bookmark
        session.turn(T + requests)
        outcome = reader.read(Job(0, str(session.path), 0, bookmark, wants_bookmark=True))
        return len(outcome.reading.keys()), len(outcome.bookmark)

    assert work_after(600) == work_after(600 + 31 * 60)  # the parser forgets old replies 31 at a time
