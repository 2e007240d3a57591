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

from tray_app.claude.command_settings import settings_for
from tray_app.claude.settings import Json, idle_compaction_tokens
from tray_app.host.children import NO_WINDOW
from tray_app.proxy import entry
from tray_app.proxy.route import BASE_URL, LOOPBACK, proxy_setting, why_no_proxy
from tray_app.proxy.setup import Schedule, Setup

_DEFAULT_UPSTREAM = "https://api.anthropic.com"
_LAST_NOTES_SECONDS = 5
_FORWARDED_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_KILLED_BY_SIGNAL = 128  # a shell's exit code is this plus the signal's number
_STDIN = 0


def say(text: str) -> None:
    with suppress(OSError):
        print(f"warmtray: {text}", file=sys.stderr, flush=True)


def launch(command: Sequence[str], claude_dir: str, schedule: Schedule) -> int:
    """Runs the client behind the proxy if that can work, and returns its exit code."""
    settings = settings_for(command, claude_dir)
    if obstacle := why_no_proxy(settings, os.environ):
        say(f"{obstacle}, so Claude Code runs without the proxy.")
        return launch_without_proxy(command)
    try:
        proxy = _Proxy(_setup(claude_dir, schedule, settings))
    except OSError as error:
        say(f"the proxy cannot start ({error}), so Claude Code runs without it.")
        return launch_without_proxy(command)

    try:
        client = _start_client(command, _environment_behind(proxy.base_url))
        proxy.tell(str(client.pid))
        return _wait_for(client)
    finally:
        proxy.leave()


def launch_without_proxy(command: Sequence[str]) -> int:
    return _wait_for(_start_client(command, os.environ))


def _setup(claude_dir: str, schedule: Schedule, settings: Json) -> Setup:
    return Setup(
        claude_dir=claude_dir,
        schedule=schedule,
        upstream_url=os.environ.get(BASE_URL) or _DEFAULT_UPSTREAM,
        settings_environment=settings["env"],
        compacts_from_tokens=idle_compaction_tokens(settings, {**os.environ, **settings["env"]}),
    )


def _environment_behind(base_url: str) -> dict[str, str]:
    """Has the client send its requests straight to us, each with a label."""
    direct_hosts = proxy_setting(os.environ, "no")
    if not direct_hosts:
        direct_hosts = LOOPBACK
    elif direct_hosts != "*":
        direct_hosts += f",{LOOPBACK}"
    return {
        **os.environ,
        BASE_URL: base_url,
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
        "NO_PROXY": direct_hosts,
        "no_proxy": direct_hosts,
    }


class _Proxy:
    """Our end of the pipes to the proxy. It reads its setup and the client's id, and writes its URL and then notes."""

    def __init__(self, setup: Setup) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", entry.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's traceback would land in the client's screen, and could quote a key
            encoding="utf-8",
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
        assert process.stdin and process.stdout
        self._to_proxy = process.stdin
        self._from_proxy = process.stdout
        self.tell(msgspec.json.encode(setup).decode())
        first_line = self._from_proxy.readline().strip()
        if not first_line.startswith(f"http://{LOOPBACK}:"):
            raise OSError(first_line or "it ended at once")
        self.base_url = first_line
        # On a terminal the client owns the screen, so the notes wait until it has ended.
        self._notes_wait = sys.stderr.isatty()
        self._notes: list[str] = []
        self._reader = threading.Thread(target=self._read_notes, daemon=True)
        self._reader.start()

    def tell(self, line: str) -> None:
        with suppress(OSError):
            print(line, file=self._to_proxy, flush=True)

    def leave(self) -> None:
        """Tells the proxy that the client has ended, and shows its last notes."""
        with suppress(OSError):
            self._to_proxy.close()
        self._reader.join(_LAST_NOTES_SECONDS)
        if self._notes_wait:
            for note in self._notes:
                say(note)

    def _read_notes(self) -> None:
        for line in self._from_proxy:
            note = line.strip()
            if note in self._notes:
                continue
            self._notes.append(note)
            if not self._notes_wait:
                say(note)


def _start_client(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    client = subprocess.Popen(command, env=environment, close_fds=False)

    def forward(number: int, _: object) -> None:
        if number == signal.SIGINT and _terminal_sends_interrupts():
            return  # the client has had it too, and two in a row would end it
        client.send_signal(number)

    for name in _FORWARDED_SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), forward)
    return client


def _wait_for(client: subprocess.Popen[bytes]) -> int:
    code = client.wait()
    if code < 0:
        return _KILLED_BY_SIGNAL + abs(code)
    return code


def _terminal_sends_interrupts() -> bool:
    """Whether Ctrl+C goes to the client as well as to us."""
    if sys.platform == "win32":
        return True
    import termios

    try:
        is_in_foreground = os.tcgetpgrp(_STDIN) == os.getpgrp()
        _input_modes, _output_modes, _control_modes, local_modes, *_ = termios.tcgetattr(_STDIN)
    except OSError, termios.error:
        return False
    return is_in_foreground and bool(local_modes & termios.ISIG)
