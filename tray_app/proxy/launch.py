"""Runs Claude Code behind the proxy, or without it where it could not work.

The proxy is a process of its own (`server.py`), because a session can outlive the command that started it.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from tray_app.claude.settings import idle_compaction_tokens
from tray_app.host.children import NO_WINDOW
from tray_app.proxy.route import BASE_URL, proxy_setting, settings_for, why_no_proxy
from tray_app.proxy.setup import Schedule, Setup

_LAST_NOTES_SECONDS = 5


def say(text: str) -> None:
    with suppress(OSError):
        print(f"warmtray: {text}", file=sys.stderr, flush=True)


def launch(command: Sequence[str], claude_dir: str, schedule: Schedule | None) -> int:
    """Returns the client's exit code. With no schedule there is no proxy."""
    if schedule is None:
        return _wait_for(_start_client(command, os.environ))
    settings = settings_for(command, claude_dir)
    if obstacle := why_no_proxy(settings, os.environ):
        say(f"{obstacle}, so Claude Code runs without the proxy.")
        return launch(command, claude_dir, None)
    setup = Setup(
        claude_dir=claude_dir,
        schedule=schedule,
        upstream_url=os.environ.get(BASE_URL) or "https://api.anthropic.com",
        settings_environment=settings["env"],
        compacts_from_tokens=idle_compaction_tokens(settings, {**os.environ, **settings["env"]}),
    )
    try:
        proxy = _Proxy(setup)
    except OSError as error:
        say(f"the proxy cannot start ({error}), so Claude Code runs without it.")
        return launch(command, claude_dir, None)

    direct = proxy_setting(os.environ, "no")
    direct = direct if direct == "*" else f"{direct},127.0.0.1".lstrip(",")
    ours = {BASE_URL: proxy.base_url, "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1", "NO_PROXY": direct, "no_proxy": direct}
    try:
        client = _start_client(command, {**os.environ, **ours})
        proxy.tell(str(client.pid))
        return _wait_for(client)
    finally:
        proxy.leave()


class _Proxy:
    """Our end of the pipes to the proxy. It reads its setup and the client's id, and writes its URL and then notes."""

    def __init__(self, setup: Setup) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tray_app.proxy.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's traceback would land in the client's screen, and could quote a key
            encoding="utf-8",
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
        assert process.stdin and process.stdout
        self._to_proxy, self._from_proxy = process.stdin, process.stdout
        self.tell(msgspec.json.encode(setup).decode())
        self.base_url = self._from_proxy.readline().strip()
        if not self.base_url.startswith("http://127.0.0.1:"):
            raise OSError(self.base_url or "it ended at once")
        self._notes: list[str] = []
        self._reader = threading.Thread(target=self._read_notes, daemon=True)
        self._reader.start()

    def tell(self, line: str) -> None:
        with suppress(OSError):
            print(line, file=self._to_proxy, flush=True)

    def leave(self) -> None:
        with suppress(OSError):
            self._to_proxy.close()
        self._reader.join(_LAST_NOTES_SECONDS)
        for note in self._notes if sys.stderr.isatty() else ():
            say(note)

    def _read_notes(self) -> None:
        for line in self._from_proxy:
            note = line.strip()
            if note not in self._notes:
                self._notes.append(note)
                if not sys.stderr.isatty():  # on a terminal it waits until the end, because the client owns the screen
                    say(note)


def _start_client(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    client = subprocess.Popen(command, env=environment, close_fds=False)

    def forward(number: int, _: object) -> None:
        if not (number == signal.SIGINT and _terminal_sends_interrupts()):
            client.send_signal(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), forward)
    return client


def _wait_for(client: subprocess.Popen[bytes]) -> int:
    code = client.wait()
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
