"""What passes through the proxy, byte for byte."""

import gzip
import http.client
import os
import socket
import threading

import pytest

from tests.support.servers import Handler
from tests.support.tools import until


def raw(run, head, body=b""):
    connection = socket.create_connection((run.url.hostname, run.url.port), 20)
    connection.sendall(head.replace(b"PREFIX", run.url.path.encode()) + b"\r\nHost: x\r\n\r\n" + body)
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    connection.close()  # the reply keeps it open
    return reply


def answer_with(api, status, headers, data=b""):
    def answer(request, handler):
        handler.send_response(status)
        for name, value in (*headers, ("content-length", len(data))):
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    api.answer = answer


def test_a_request_keeps_its_path_headers_and_compressed_body_and_gains_nothing(start, api):
    data = gzip.compress(b"{}")
    headers = [("anthropic-beta", "a"), ("anthropic-beta", "b"), ("content-encoding", "gzip")]
    headers += [("content-length", str(len(data)))]
    lines = "".join(f"\r\n{name}: {value}" for name, value in headers)
    assert raw(start(), f"POST PREFIX/v1/a%2Fb//%7e?q=%41+b&c HTTP/1.1{lines}".encode(), data).status == 200
    (request,) = api.requests
    assert (request.path, request.data) == ("/v1/a%2Fb//%7e?q=%41+b&c", data)
    assert [(name.lower(), value) for name, value in request.headers.items() if name != "Host"] == headers


def test_a_compressed_error_arrives_whole_with_its_quota_headers(start, api):
    headers = {"content-encoding": "gzip", "anthropic-ratelimit-unified-status": "rejected", "retry-after": "7"}
    answer_with(api, 429, headers.items(), gzip.compress(b"slow down"))
    reply = start().open()
    assert (reply.status, gzip.decompress(reply.read())) == (429, b"slow down")
    assert {name: reply.headers[name] for name in headers} == headers


def test_redirects_and_cookies_are_left_to_the_client(start, api):
    answer_with(api, 307, [("location", f"{api.url}/moved"), ("set-cookie", "a=1"), ("set-cookie", "b=2")])
    run = start(ANTHROPIC_BASE_URL=api.url.replace("127.0.0.1", "localhost"))  # a jar would ignore a bare address
    assert [run.open().headers.get_all("set-cookie") for _ in range(2)] == [["a=1", "b=2"]] * 2
    assert [request.headers["cookie"] for request in api.requests] == [None, None]


def test_the_one_hour_marker_and_the_beta_header_reach_the_api_in_requests_and_warms(start, api):
    run = start()
    beta = "context-1m-2025-08-07,extended-cache-ttl-2025-04-11"
    run.send(ttl="1h", headers={"anthropic-beta": beta})
    run.agent()
    for call in (api.calls[0], until(lambda: api.warms)[0]):
        marker = call.body["messages"][0]["content"][0]["cache_control"]
        assert (marker["ttl"], call.headers["anthropic-beta"]) == ("1h", beta)


def test_a_reply_that_is_cut_short_looks_cut_short(start, api):
    def answer(request, handler):
        handler.begin_stream()
        handler.event("ping")
        handler.close_connection = True

    api.answer = answer
    with pytest.raises(http.client.IncompleteRead):
        start().send()


def test_hanging_up_ends_the_upstream_request_so_that_no_more_output_is_paid_for(start, api):
    ended = threading.Event()

    def answer(request, handler):
        handler.begin_stream()
        handler.rfile.read(1)
        ended.set()

    api.answer = answer
    raw(start(), b"POST PREFIX/v1/messages HTTP/1.1").close()
    assert ended.wait(10)


def test_the_base_url_is_written_nowhere(start, home):
    run = start()
    run.send()
    run.finish()
    assert not any(run.url.path.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(("asked", "answered"), [(12_000, 1), (1, 12_000)])
def test_long_headers_pass_both_ways(start, api, asked, answered):
    answer_with(api, 200, [("set-cookie", "c" * answered)])
    reply = start().open(headers={"authorization": "t" * asked})
    assert (reply.status, len(reply.headers["set-cookie"])) == (200, answered)


def test_a_large_upload_gets_its_answer_when_the_api_is_down_or_refuses_early(start, api):
    def refuse(handler):
        handler.send(401, {"error": "no"})
        handler.rfile.read(int(handler.headers["content-length"]))

    large = {"system": "x" * 2**23}
    assert start(ANTHROPIC_BASE_URL="http://127.0.0.1:9").open(**large).status == 502
    api.RequestHandlerClass = type("Early", (Handler,), {"do_POST": refuse})
    run = start()
    assert [run.open(**large).status for _ in range(2)] == [401, 401]


def test_an_upload_that_is_broken_off_spoils_no_later_request(start, api):
    run = start()
    arrived = threading.Event()

    def note_arrival(handler):
        arrived.set()
        Handler.do_POST(handler)

    api.RequestHandlerClass = type("Noting", (Handler,), {"do_POST": note_arrival})
    with socket.create_connection((run.url.hostname, run.url.port), 20) as connection:
        connection.sendall(f"POST {run.url.path}/v1/x HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{{".encode())
        assert arrived.wait(15)
    until(lambda: api.requests)  # the mock's read ends only when the proxy hangs up too
    assert b"message_stop" in run.send() and [request.data for request in api.requests] == [b"{", run.sent]


def test_traffic_is_relayed_unchanged_and_streamed(start, api):
    run = start()
    reply = run.open("@slow 5", headers={"x-unknown": "kept"})
    assert reply.readline() == b"event: message_start\n" and not hasattr(api.calls[0], "finished")
    assert b"message_stop" in reply.read()
    (call,) = api.calls
    assert (call.data, call.path, call.headers["x-unknown"], call.headers["user-agent"]) == (
        run.sent,
        "/v1/messages?beta=true",
        "kept",
        None,
    )


def test_only_the_secret_path_is_served_and_a_bad_session_id_writes_nothing(start, api, claude):
    run = start()
    assert b"message_stop" in run.send(headers={"x-claude-code-session-id": "../../x"})
    run.url = run.url._replace(path="")
    assert (run.url.hostname, run.open().status, len(api.calls)) == ("127.0.0.1", 404, 1)
    assert not os.path.exists(claude.paths.log())


def test_it_ends_cleanly_with_a_reply_still_open(start):
    run = start()
    run.open("@slow 30").readline()
    assert (run.finish(), run.process.returncode) == ("", 0)
