"""Reading a file's lines in batches."""

import io
from codecs import BOM_UTF8

import pytest

from tray_app.claude.lines import RecordReader

LINES = [b'{"type":"%d","x":"%b"}\n' % (size, b"x" * size) for size in range(0, 60, 7)]


@pytest.fixture(params=[1, 16, 50, 1000])
def reader(request):
    return RecordReader(batch_bytes=request.param)


def test_each_line_comes_whole_and_with_its_place(reader):
    data = BOM_UTF8 + b"".join(LINES)
    batches = list(reader.batches(io.BytesIO(data)))
    assert [line for batch in batches for line in batch.lines] == LINES
    assert all(data.startswith(b"".join(batch.lines), batch.offset) for batch in batches)


def test_a_line_that_is_finished_during_a_reading_is_left_for_the_next(reader, tmp_path):
    path = tmp_path / "growing.jsonl"
    path.write_bytes(LINES[0] + LINES[1][:9])
    records = []
    with path.open("rb") as file:
        for batch in reader.batches(file):
            if batch.lines[-1] == LINES[1][:9]:
                path.write_bytes(LINES[0] + LINES[1])
            records += [record for line in batch.lines for record in reader.records_in(line)]
        assert (len(records), reader.offset, reader.torn) == (1, len(LINES[0]), True)
        assert [record.type for record in reader.records(file)] == ["7"]
    assert (reader.unreadable_lines, reader.torn) == (0, False)


def test_the_lines_around_one_that_is_too_long_keep_their_places(reader):
    data = LINES[0] + b"x" * 5000 + b"\n" + LINES[1]
    found = [(batch.offset, batch.lines) for batch in reader.batches(io.BytesIO(data), 2000) if batch.lines]
    assert found == [(0, [LINES[0]]), (data.index(LINES[1]), [LINES[1]])]
    assert reader.oversized_lines == 1
