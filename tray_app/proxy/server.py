"""The proxy's process, which `launch.py` starts. It runs for as long as a session may have its base URL."""

import asyncio
import logging
import os
import sys
import time
from contextlib import suppress

import msgspec

from tray_app.present import wording
from tray_app.proxy.dependants import Dependants
from tray_app.proxy.journal import prune_journals
from tray_app.proxy.keeper import Keeper
from tray_app.proxy.observer import Observer
from tray_app.proxy.relay import Relay
from tray_app.proxy.setup import Setup
from tray_app.proxy.upstream import Upstream
from tray_app.storage.names import PROXY_LOGS
from tray_app.storage.paths import Paths

_CHECK_SECONDS = 2
_QUIET_CHECKS = 3  # in a row: a session that is being handed to another process is in no registry for a moment


def _note(text: str) -> None:
    with suppress(OSError):  # `warmtray run` has gone
        os.write(1, f"{text}\n".encode("utf-8", "replace"))


async def serve(setup: Setup) -> None:
    paths, started_at = Paths.of(setup.claude_dir), time.time()
    try:
        upstream = Upstream(setup.upstream_url, {**os.environ, **setup.settings_environment})
        observer = Observer(lambda session_id: Keeper(session_id, paths, upstream, setup, _note))
        relay = Relay(upstream, observer.began, observer.ended)
        _note(await relay.start())
    except (OSError, ValueError) as error:
        return _note(str(error))
    prune_journals(paths.log(PROXY_LOGS))

    client_pid = await asyncio.to_thread(sys.stdin.buffer.read)  # it ends when `warmtray run` does
    dependants = Dependants(setup.claude_dir, int(client_pid or 0), started_at, observer.session_ids)
    _take_leave(paths, observer, dependants)
    quiet_checks = 0
    while quiet_checks < _QUIET_CHECKS:
        await asyncio.sleep(_CHECK_SECONDS)
        is_warming = any(keeper.is_warming for keeper in observer.keepers.values())
        quiet_checks = 0 if is_warming or dependants.remain() else quiet_checks + 1
    for keeper in observer.keepers.values():
        keeper.drop()
    await relay.stop()
    return await upstream.close()


def _take_leave(paths: Paths, observer: Observer, dependants: Dependants) -> None:
    """Gives the last notes, and lets go of the terminal's pipe."""
    open_sessions = dependants.open_sessions()
    for session_id, keeper in observer.keepers.items():
        if session_id not in open_sessions:
            keeper.drop()
        if warms := int(keeper.journal.totals["warms_fired"]):
            _note(f"{wording.plural(warms, 'warm')}; see {paths.log(PROXY_LOGS, session_id, 'summary.json')}")
    if dependants.remain():
        _note(f"the proxy stays up, as process {os.getpid()}, until the sessions in the background have ended.")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


if __name__ == "__main__":
    logging.disable()
    asyncio.run(serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Setup)))
