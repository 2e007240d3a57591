"""The TTL and the sizes in a reply's usage."""

import pytest

from tray_app.claude.granted_ttl import granted_ttl_seconds
from tray_app.claude.records import Tokens, Usage
from tray_app.claude.usage import first_cached_tokens, last_context_tokens
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR


@pytest.mark.parametrize(
    ("written_5m", "written_1h", "ttl_seconds"),
    [(10, 0, FIVE_MINUTES), (0, 10, ONE_HOUR), (1, 1000, FIVE_MINUTES), (0, 0, None), (None, None, None)],
)
def test_the_granted_ttl_is_the_shortest_that_was_written(written_5m, written_1h, ttl_seconds):
    assert granted_ttl_seconds(written_5m, written_1h) == ttl_seconds


def test_with_several_passes_a_size_comes_from_one_of_them_and_not_from_their_sum():
    passes = [
        Tokens(type="compaction", cache_read_input_tokens=9000),
        Tokens(type="message", input_tokens=1, cache_read_input_tokens=100, cache_creation_input_tokens=10),
        Tokens(type="message", input_tokens=2, cache_read_input_tokens=110, cache_creation_input_tokens=50),
        Tokens(type="advisor_message", input_tokens=7000),
    ]
    usage = Usage(input_tokens=3, cache_read_input_tokens=210, cache_creation_input_tokens=60, iterations=passes)
    assert first_cached_tokens(usage) == 110
    assert last_context_tokens(usage) == 162
