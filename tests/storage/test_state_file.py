"""Reading, deciding and saving under a state file's lock."""

import os

import filelock
import pytest
from msgspec import Struct

from tray_app.storage.state_file import StateFile


class Count(Struct, frozen=True):
    number: int = 0


def test_the_lock_gives_what_another_process_has_saved_and_keeps_others_out():
    ours = StateFile("./count.json", Count)
    StateFile("./count.json", Count).update(lambda _: Count(1))
    with ours.locked() as latest:
        with pytest.raises(filelock.Timeout):
            filelock.FileLock("./count.json.lock").acquire(blocking=False)
        ours.save(Count(latest.number + 1))
    assert ours.value == StateFile("./count.json", Count).value == Count(2)


def test_a_save_that_the_disk_refuses_leaves_the_value_as_it_was():
    counts = StateFile("./count.json", Count)
    with counts.locked():
        os.mkdir("count.json")
        with pytest.raises(OSError):
            counts.save(Count(1))
    assert counts.value == Count(0)


def test_an_update_that_the_disk_refuses_is_applied_once_in_memory():
    os.mkdir("count.json")
    counts = StateFile("./count.json", Count)
    with pytest.raises(OSError):
        counts.update(lambda latest: Count(latest.number + 1))
    assert counts.value == Count(1)
