"""Reading a request: its credential, its session, and the form that it takes as a warm."""

import json

import pytest

from tests.proxy.programs import KEY
from tray_app.proxy.requests import api_key_headers, as_warm, least_output_tokens, parse_body, session_of


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"authorization": "Bearer made-up"},
        {"x-api-key": "sk-ant-oat-made-up"},
        {"x-api-key": "sk-ant-oat-made-up", "authorization": "Bearer sk-ant-oat-made-up"},
        {"x-api-key": KEY, "authorization": "Bearer sk-ant-oat-made-up"},
        {"x-api-key": KEY, "authorization": "Bearer made-up"},
    ],
)
def test_nothing_that_may_be_a_login_is_taken_as_a_credential(headers):
    assert api_key_headers(headers) is None


@pytest.mark.parametrize("credential", [{"x-api-key": KEY}, {"x-api-key": KEY, "authorization": f"Bearer {KEY}"}])
def test_an_api_key_is_taken_in_the_headers_that_it_came_in(credential):
    assert api_key_headers(credential | {"cookie": "a=1"}) == credential


@pytest.mark.parametrize(
    ("user_id", "session_id"),
    [
        ("user_1_account__session_s1", "s1"),
        ('{"device_id": "d", "session_id": "s1"}', "s1"),
        ('{"session_id":"../x"}', None),
        ("user_1", None),
    ],
)
def test_an_old_client_names_its_session_in_the_metadata(user_id, session_id):
    data = json.dumps({"model": "m", "messages": [], "metadata": {"user_id": user_id}}).encode()
    assert session_of({}, parse_body(data)) == session_id


def marked(ttl):
    return {"cache_control": {"ttl": ttl}}


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        ({"messages": [{"content": "plain"}, {"content": [{}]}]}, None),
        ({"tools": [marked("1h")]}, 3600),
        ({"tools": [marked("1h")], "system": [marked("5m")]}, 300),
        ({"system": [marked("1h")], "messages": [{"content": [marked("1h"), marked("5m")]}, {"content": "a"}]}, 300),
        ({"messages": [{"content": [marked("1h")]}], **marked("5m")}, 300),
    ],
)
def test_the_last_cache_marker_gives_the_ttl(fields, seconds):
    data = json.dumps({"model": "m", "messages": [], **fields}).encode()
    assert parse_body(data).ttl_seconds == seconds


@pytest.mark.parametrize(
    ("fields", "max_tokens"),
    [
        ({"tool_choice": {"type": "auto"}}, 0),
        ({"tool_choice": {"type": "any"}}, 1),
        ({"output_config": {"format": {"type": "json_schema"}}}, 1),
    ],
)
def test_a_warm_asks_for_one_token_where_the_api_refuses_none(fields, max_tokens):
    body = {"model": "m", "messages": [], "max_tokens": 9, **fields}
    data = json.dumps(body).encode()
    assert json.loads(as_warm(data, least_output_tokens(parse_body(data)))) == body | {"max_tokens": max_tokens}
