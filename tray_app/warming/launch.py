"""Runs Claude Code behind the proxy, or without it where it could not work."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from tray_app.core import wording
from tray_app.exchange.timer import load_object
from tray_app.system.places import Places
from tray_app.warming.keeper import Keeper, Schedule
from tray_app.warming.observer import Observer
from tray_app.warming.relay import Relay, Upstream

_BASE_URL = "ANTHROPIC_BASE_URL"
_OTHER_PROVIDERS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_MANAGED_SETTINGS = {
    "darwin": "/Library/Application Support/ClaudeCode/managed-settings.json",
    "win32": r"C:\Program Files\ClaudeCode\managed-settings.json",
}.get(sys.platform, "/etc/claude-code/managed-settings.json")


def say(text: str) -> None:
    with suppress(OSError):
        print(f"warmtray: {text}", file=sys.stderr, flush=True)


def launch(command: Sequence[str], places: Places, schedule: Schedule | None) -> int:
    """Returns the child's exit code. With no schedule there is no proxy."""
    logging.disable()  # a library's traceback would land in the client's screen, and could quote a header
    return asyncio.run(_launch(command, places, schedule))


async def _launch(command: Sequence[str], places: Places, schedule: Schedule | None) -> int:
    if schedule and (obstacle := _obstacle(command, places)):
        say(f"{obstacle}, so Claude Code runs without the proxy.")
        schedule = None
    if schedule is None:
        return await _run_child(command, os.environ)
    notes: dict[str, None] = {}

    def note(text: str) -> None:
        # On a terminal it waits until the end, because the client owns the screen.
        if text not in notes and not sys.stderr.isatty():
            say(text)
        notes[text] = None

    try:
        upstream = Upstream(os.environ.get(_BASE_URL) or "https://api.anthropic.com")
        observer = Observer(lambda session_id: Keeper(session_id, places, upstream, schedule, note))
        relay = Relay(upstream, observer.began, observer.ended)
        base_url = await relay.start()
    except (OSError, ValueError) as error:
        say(f"the proxy cannot start ({error}), so Claude Code runs without it.")
        return await _run_child(command, os.environ)
    direct = ",".join(filter(None, (os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), "127.0.0.1")))
    ours = {_BASE_URL: base_url, "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1", "NO_PROXY": direct, "no_proxy": direct}
    try:
        return await _run_child(command, {**os.environ, **ours})
    finally:
        await relay.stop()
        for text in notes if sys.stderr.isatty() else ():
            say(text)
        for session_id, keeper in observer.keepers.items():
            keeper.drop()
            if warms := int(keeper.journal.totals["warms_fired"]):
                say(f"{wording.plural(warms, 'warm')}; see {places.log('proxy', session_id, 'summary.json')}")
        await upstream.close()


def _obstacle(command: Sequence[str], places: Places) -> str | None:
    """Settings beat the environment that we give the child."""
    paths = [os.path.join(places.claude_dirs[0], "settings.json"), _MANAGED_SETTINGS]
    paths += [os.path.abspath(os.path.join(".claude", name)) for name in ("settings.json", "settings.local.json")]
    given = [value for flag, value in pairwise(command) if flag == "--settings"]
    if any(_BASE_URL in value for value in given):
        return f"--settings sets {_BASE_URL}, which would override ours"
    environments = {path: env for path in (*paths, *given) if isinstance(env := load_object(path).get("env"), dict)}
    for path, env in environments.items():
        if env.get(_BASE_URL):
            return f"{path} sets {_BASE_URL}, which would override ours"
    for env in (os.environ, *environments.values()):
        for name in _OTHER_PROVIDERS:
            if env.get(name) not in (None, "", "0", "false"):
                return f"{name} is set, and the proxy speaks only the Anthropic API"
    return None


async def _run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    child = subprocess.Popen(command, env=environment, close_fds=False)

    def forward(number: int, _: object) -> None:
        if not (number == signal.SIGINT and _terminal_sends_interrupts()):
            child.send_signal(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), forward)
    code = await asyncio.to_thread(child.wait)
    return code if code >= 0 else 128 - code


def _terminal_sends_interrupts() -> bool:
    """Ctrl+C goes to the child as well as to us, and two in a row would end Claude Code."""
    if sys.platform == "win32":
        return True
    import termios

    try:
        return os.tcgetpgrp(0) == os.getpgrp() and bool(termios.tcgetattr(0)[3] & termios.ISIG)
    except (OSError, termios.error):
        return False
