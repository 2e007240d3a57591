"""The proxy when the disk refuses, a process is killed or the clock jumps."""

import asyncio
import os
import socket
import threading
import time

import psutil
import pytest

from tests.proxy.programs import warms_when_stopped
from tests.support.holds import booked, hold
from tests.support.tools import linux_only, until
from tray_app.claude.records import Usage
from tray_app.core.ledger import Day
from tray_app.proxy.relay import Exchange
from tray_app.proxy.replay import Replay
from tray_app.proxy.requests import parse_body
from tray_app.proxy.upstream import Upstream
from tray_app.storage.config import Config
from tray_app.storage.user_state import UserState


def fill_disk(process):
    process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))


def lock_out(claude):
    """Fails as a read-only folder does, even for root."""
    os.makedirs(claude.paths.state("warming.json.lock"))


@linux_only
def test_on_a_full_disk_the_proxy_relays_and_sends_no_warm(start, api):
    run = start()
    fill_disk(run.proxy)
    assert b"message_stop" in run.send()
    run.agent()
    assert "not warming" in run.process.stderr.readline() and not api.warms


@pytest.mark.parametrize("mishap", [lock_out, lambda claude: claude.write(claude.paths.state("warming.json"), b"{")])
def test_with_a_read_only_or_damaged_ledger_no_warm_is_sent(start, api, claude, mishap):
    mishap(claude)
    run = start()
    run.send()
    run.agent()
    assert "cannot be recorded" in run.process.stderr.readline() and not api.warms


def test_a_warm_stays_booked_at_its_worst_when_the_proxy_is_killed_before_the_answer(start, api, claude):
    run = start()
    answer = api.answer
    arrived = threading.Event()
    run.send()
    api.answer = lambda request, handler: answer(request, handler) if b'"stream"' in request.data else arrived.set()
    run.agent()
    assert arrived.wait(15)
    run.proxy.kill()
    run.finish()
    assert booked(claude) == Day(0, 1, 0)
    assert not claude.engine(time.time()).session("s1").timer.proxy


@pytest.mark.parametrize("jump", [3001, -3600], ids=["a sleep past the expiry", "set back"])
def test_after_the_clock_jumps_the_request_is_dropped_and_no_warm_is_sent(start, api, claude, clock, jump):
    run = start("-n", "4", **clock.env)
    run.send()
    hold(claude)
    until(lambda: UserState(claude.paths).ledger.value.claims)
    clock.set(jump)
    until(lambda: not claude.read_timer("s1")["proxy_pid"])
    assert (api.warms, booked(claude)) == ([], Day())


def test_a_warm_that_cannot_connect_in_time_is_given_up_before_the_expiry(claude):
    data = b'{"model": "claude-opus-5-6", "messages": [], "cache_control": {}}'
    exchange = Exchange("/v1/messages", {}, data, time.time() - 291)
    replay = Replay(exchange, parse_body(data), Usage(cache_read_input_tokens=200_000))

    async def send(port):
        upstream = Upstream(f"https://127.0.0.1:{port}", {})
        await replay.send(upstream, {}, Config(claude.paths.config).prices)
        await upstream.close()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        asyncio.run(send(silent.getsockname()[1]))
    assert time.time() < replay.expires_at


def test_a_ping_that_could_not_be_booked_costs_nothing_and_goes_out_once_it_can(start, api, claude):
    lock_out(claude)
    run = start()
    run.send()
    run.agent()
    assert "cannot be recorded" in run.process.stderr.readline() and not api.warms
    os.rmdir(claude.paths.state("warming.json.lock"))
    until(lambda: booked(claude) == Day(2, 0.08, 0))
    assert warms_when_stopped(api, claude) == 2
