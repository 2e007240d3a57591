"""The proxy's process, which `launch.py` starts. It runs for as long as a session may have its base URL."""

import asyncio
import logging
import os
import sys
import time
from contextlib import suppress
from functools import partial

import msgspec

from tray_app.present import wording
from tray_app.proxy.dependants import Dependants
from tray_app.proxy.journal import prune_journals
from tray_app.proxy.relay import Relay
from tray_app.proxy.session_warmer import SessionWarmer
from tray_app.proxy.setup import Setup
from tray_app.proxy.traffic_router import TrafficRouter
from tray_app.proxy.upstream import Upstream
from tray_app.storage.names import PROXY_LOGS
from tray_app.storage.paths import Paths

_CHECK_SECONDS = 2
_QUIET_CHECKS = 3  # in a row: a session that is being handed to another process is in no registry for a moment
_STDOUT = 1


def main() -> None:
    logging.disable()  # a library's log could quote a key
    setup = msgspec.json.decode(sys.stdin.buffer.readline(), type=Setup)
    asyncio.run(_serve(setup))


async def _serve(setup: Setup) -> None:
    paths = Paths.of(setup.claude_dir)
    started_at = time.time()
    try:
        upstream = Upstream(setup.upstream_url, {**os.environ, **setup.settings_environment})
        router = TrafficRouter(partial(SessionWarmer, paths=paths, upstream=upstream, setup=setup, say=_tell_launcher))
        relay = Relay(upstream, began=router.began, ended=router.ended)
        base_url = await relay.start()
    except (OSError, ValueError) as error:
        _tell_launcher(str(error))
        return
    _tell_launcher(base_url)
    prune_journals(paths.log(PROXY_LOGS))

    client_pid = await _wait_for_launcher_to_end()
    dependants = Dependants(setup.claude_dir, client_pid, started_at, router.session_ids)
    _drop_closed_sessions(router, dependants)
    _give_last_notes(router, dependants)
    _let_go_of_stdout()

    await _wait_until_unneeded(router, dependants)
    for warmer in router.warmers.values():
        warmer.drop()
    await relay.stop()
    await upstream.close()


def _tell_launcher(text: str) -> None:
    with suppress(OSError):  # `warmtray run` has gone
        os.write(_STDOUT, f"{text}\n".encode("utf-8", "replace"))


async def _wait_for_launcher_to_end() -> int | None:
    """Returns the client's process id, which is the last thing that the launcher writes. None if it started none."""
    written = await asyncio.to_thread(sys.stdin.buffer.read)
    return int(written) if written else None


def _drop_closed_sessions(router: TrafficRouter, dependants: Dependants) -> None:
    open_sessions = dependants.open_sessions()
    for session_id, warmer in router.warmers.items():
        if session_id not in open_sessions:
            warmer.drop()


def _give_last_notes(router: TrafficRouter, dependants: Dependants) -> None:
    for warmer in router.warmers.values():
        journal = warmer.journal
        if journal.totals.warms_fired:
            _tell_launcher(f"{wording.plural(journal.totals.warms_fired, 'warm')}; see {journal.summary_path}")
    if dependants.remain():
        _tell_launcher(
            f"the proxy stays up, as process {os.getpid()}, until the sessions in the background have ended."
        )


def _let_go_of_stdout() -> None:
    """The launcher reads our notes until this pipe closes."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


async def _wait_until_unneeded(router: TrafficRouter, dependants: Dependants) -> None:
    quiet_checks = 0
    while quiet_checks < _QUIET_CHECKS:
        await asyncio.sleep(_CHECK_SECONDS)
        is_warming = any(warmer.is_warming for warmer in router.warmers.values())
        if is_warming or dependants.remain():
            quiet_checks = 0
        else:
            quiet_checks += 1
