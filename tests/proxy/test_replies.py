"""Reading the usage out of a reply as it passes."""

import json

import brotli
import pytest

from tests.proxy.programs import warms_when_stopped
from tray_app.proxy.replies import ReplyReader


def test_a_compressed_reply_stays_compressed_and_is_still_read(start, api, claude):
    run = start()
    api.compress = ("br", brotli.compress)
    reply = run.open(stream=False)
    assert reply.headers["content-encoding"] == "br" and json.loads(brotli.decompress(reply.read()))["usage"]
    run.agent()
    assert warms_when_stopped(api, claude) == 2


def test_a_reply_of_several_passes_is_sized_by_the_first(start, api, claude):
    run = start()
    usage = api.usage

    def two_passes(body):
        first = usage(body) | {"type": "message"}
        second = {"type": "message", "cache_read_input_tokens": 200_000}
        return first | {"cache_read_input_tokens": 200_000, "iterations": [first, second]}

    api.usage = two_passes
    run.send(stream=False)
    del api.usage
    run.agent()
    assert warms_when_stopped(api, claude) == 2


@pytest.mark.parametrize(("opening", "read"), [(0, 900), (400, 400)])
def test_a_streams_closing_usage_counts_only_when_it_opened_with_none(opening, read):
    reply = ReplyReader({"content-type": "text/event-stream"})
    for event in (
        {"type": "message_start", "message": {"usage": {"input_tokens": 0, "cache_read_input_tokens": opening}}},
        {"type": "message_delta", "delta": {}, "usage": {"cache_read_input_tokens": 900}},
    ):
        reply.feed(f"data: {json.dumps(event)}\r\n\r\n".encode())
    assert reply.usage.cache_read_input_tokens == read
