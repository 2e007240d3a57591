"""Runs Claude Code behind the proxy, or without it where it could not work."""

import asyncio
import json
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
from tray_app.system.names import PROXY_LOGS
from tray_app.system.places import Places
from tray_app.warming.journal import prune_journals
from tray_app.warming.keeper import Keeper, Schedule
from tray_app.warming.observer import Observer
from tray_app.warming.relay import Relay
from tray_app.warming.upstream import Upstream, proxy_setting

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
    from_settings = _settings_environment(command, places)
    if schedule and (obstacle := _obstacle(from_settings)):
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
        upstream = Upstream(os.environ.get(_BASE_URL) or "https://api.anthropic.com", {**os.environ, **from_settings})
        observer = Observer(lambda session_id: Keeper(session_id, places, upstream, schedule, note))
        relay = Relay(upstream, observer.began, observer.ended)
        base_url = await relay.start()
        prune_journals(places.log(PROXY_LOGS))
    except (OSError, ValueError) as error:
        say(f"the proxy cannot start ({error}), so Claude Code runs without it.")
        return await _run_child(command, os.environ)
    direct = proxy_setting(os.environ, "no")
    direct = direct if direct == "*" else f"{direct},127.0.0.1".lstrip(",")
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
                say(f"{wording.plural(warms, 'warm')}; see {places.log(PROXY_LOGS, session_id, 'summary.json')}")
        await upstream.close()


def _settings_environment(command: Sequence[str], places: Places) -> dict[str, str]:
    """The `env` of the client's settings, which beats the environment that we give it."""
    sources = [os.path.join(places.claude_dirs[0], "settings.json")]
    sources += [os.path.join(".claude", name) for name in ("settings.json", "settings.local.json")]
    sources += [value for flag, value in pairwise(command) if flag == "--settings"]
    sources += [one.partition("=")[2] for one in command if one.startswith("--settings=")]
    found: dict[str, str] = {}
    for source in (*sources, _MANAGED_SETTINGS):
        with suppress(ValueError, AttributeError):
            settings = json.loads(source) if source.startswith("{") else load_object(source)
            found |= {name: str(value) for name, value in settings.get("env", {}).items()}
    return found


def _obstacle(from_settings: Mapping[str, str]) -> str | None:
    environment = {**os.environ, **from_settings}
    if from_settings.get(_BASE_URL):
        return f"your Claude Code settings set {_BASE_URL}, which would override ours"
    has_proxy = proxy_setting(environment, "https") or proxy_setting(environment, "http")
    if has_proxy and (direct := proxy_setting(from_settings, "no")) and direct != "*" and "127.0.0.1" not in direct:
        return "your Claude Code settings set NO_PROXY without 127.0.0.1"
    if environment.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
        return "NODE_TLS_REJECT_UNAUTHORIZED is 0, and the proxy always checks certificates"
    for name in _OTHER_PROVIDERS:
        if environment.get(name) not in (None, "", "0", "false"):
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
