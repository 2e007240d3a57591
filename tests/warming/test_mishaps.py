"""Both mechanisms when the disk refuses, a process is killed or the clock jumps."""

import asyncio
import os
import socket
import sys
import threading
import time

import psutil
import pytest

from tests.support.tools import until
from tests.warming.programs import booked, hold, settled_warms, start_waiter, waiter_pid
from tray_app.core.warming import Day, Halt
from tray_app.sources.records import Usage
from tray_app.system.config import Config
from tray_app.warming.calls import parse_body
from tray_app.warming.hold_turn import next_step
from tray_app.warming.relay import Exchange
from tray_app.warming.replay import Replay
from tray_app.warming.upstream import Upstream

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")


def fill_disk(process, full=True):
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (0 if full else psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


def lock_out(claude):
    """Fails as a read-only folder does, even for root."""
    os.makedirs(claude.places.state("warming.json.lock"))


def waiting(claude, spawn, seconds_left, **env):
    session = claude.expiring(seconds_left)
    waiter = start_waiter(session, spawn, **env)
    until(lambda: waiter_pid(session))
    return session, waiter


@linux_only
def test_on_a_full_disk_the_proxy_relays_and_sends_no_warm(start, api):
    run = start()
    fill_disk(run.process)
    assert b"message_stop" in run.send()
    run.agent()
    assert "not warming" in run.process.stderr.readline() and settled_warms(api, 0) == 0


@pytest.mark.parametrize("mishap", [lock_out, lambda claude: claude.write(claude.places.state("warming.json"), b"{")])
def test_with_a_read_only_or_damaged_ledger_neither_mechanism_pings(start, api, claude, spawn, mishap):
    mishap(claude)
    run, (session, waiter) = start(), waiting(claude, spawn, 500)
    hold(claude, session.id), run.send(), run.agent()
    time.sleep(3)
    assert (api.warms, waiter.poll()) == ([], None)


@linux_only
def test_on_a_full_disk_the_waiter_sends_no_ping(claude, spawn):
    session, waiter = waiting(claude, spawn, 500)
    fill_disk(waiter)
    hold(claude, session.id)
    time.sleep(4)
    assert (waiter.poll(), booked(claude)) == (None, Day())


def test_a_warm_stays_booked_when_the_proxy_is_killed_before_the_answer(start, api, claude):
    run, answer, arrived = start(), api.answer, threading.Event()
    run.send()
    api.answer = lambda request, handler: answer(request, handler) if b'"stream"' in request.data else arrived.set()
    run.agent()
    assert arrived.wait(15)
    run.process.kill(), run.finish()
    assert booked(claude) == Day(0, 0.04, 0)
    assert not claude.engine(time.time()).tracker.sessions["s1"].timer.has_proxy


def test_a_killed_waiter_is_noticed_before_the_expiry(claude, spawn):
    session, waiter = waiting(claude, spawn, 620)
    assert session.row(time.time()).holdable_until
    waiter.kill(), waiter.wait()
    hold(claude, session.id)
    assert (session.row(time.time()).holding.halt, booked(claude)) == (Halt.NO_WAITER, Day())


def test_after_a_sleep_past_the_expiry_neither_mechanism_pings(start, api, claude, spawn, clock):
    run, (session, waiter) = start("-n", "4", **clock.env), waiting(claude, spawn, 3000, **clock.env)
    run.send(), hold(claude), hold(claude, session.id)
    until((claude.path / "state" / "cache-timer-s1.json").exists)
    clock.set(3001)
    until(lambda: not claude.read_timer("s1")["proxy_pid"])
    assert (waiter.wait(15), api.warms, booked(claude)) == (0, [], Day())


def test_after_the_clock_is_set_back_neither_mechanism_trusts_the_expiry(start, api, claude, spawn, clock):
    run, (session, waiter) = start("-n", "4", **clock.env), waiting(claude, spawn, 700, **clock.env)
    run.send(), hold(claude), hold(claude, session.id)
    run.catch_up(), time.sleep(1.5)
    clock.set(-3600)
    until(lambda: not claude.read_timer("s1")["proxy_pid"])
    assert waiter.wait(15) == 0
    clock.set(275)  # an hour has passed
    time.sleep(5)
    assert (api.warms, booked(claude)) == ([], Day())


def test_a_waiter_that_sleeps_between_booking_and_waking_sends_nothing(claude, spawn, clock):
    clock.set(600, once_there_is=claude.places.state("warming.json"))
    session, waiter = waiting(claude, spawn, 500, **clock.env)
    hold(claude, session.id)
    assert (waiter.wait(15), booked(claude).spent_usd) == (0, 0.06)


def test_a_warm_that_cannot_connect_in_time_is_given_up_before_the_expiry(claude):
    data = b'{"model": "claude-opus-5-6", "messages": [], "cache_control": {}}'
    exchange = Exchange("/v1/messages", {}, data, time.time() - 291)
    replay = Replay(exchange, parse_body(data), Usage(cache_read_input_tokens=200_000))

    async def send(port):
        upstream = Upstream(f"https://127.0.0.1:{port}", {})
        await replay.send(upstream, {}, replay.cache(Config(claude.places.config).prices, time.time()))
        await upstream.close()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        asyncio.run(send(silent.getsockname()[1]))
    assert time.time() < replay.expires_at


def test_a_ping_that_could_not_be_booked_costs_nothing_and_goes_out_once_it_can(start, api, claude):
    lock_out(claude)
    run = start()
    run.send(), run.agent()
    assert "cannot be recorded" in run.process.stderr.readline() and not api.warms
    os.rmdir(claude.places.state("warming.json.lock"))
    until(lambda: booked(claude) == Day(2, 0.08, 0))
    assert settled_warms(api, 2) == 2


def test_the_waiter_pings_once_a_proxy_or_a_refusing_disk_is_out_of_the_way(claude, sleeper):
    session, proxy, now = claude.expiring(590), sleeper(), time.time()
    claude.timer(session.id, now - 3000, waiter_pid=os.getpid(), proxy_pid=proxy.pid)
    hold(claude, session.id)

    def asks_again_soon():
        answer = next_step(claude.places, session.id, str(session.path), 0, time.time())
        return answer["step"] == "wait" and answer["until"] < time.time() + 10

    assert asks_again_soon()
    proxy.kill(), proxy.wait(), lock_out(claude)
    assert asks_again_soon()
    os.rmdir(claude.places.state("warming.json.lock"))
    assert next_step(claude.places, session.id, str(session.path), 0, time.time())["step"] == "ping"
