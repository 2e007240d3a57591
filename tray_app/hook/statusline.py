"""Claude Code's status line: `warmtray-statusline [--wrap COMMAND]`.

It runs every few seconds in every session, so the texts for the coming minutes are worked out once
and kept until one of the files behind them changes.
"""

import json
import os
import sys
import time

from tray_app.claude.layout import (
    STATUS_LINE_PREFIX,
    STATUS_TEXT_PREFIX,
    TIMER_PREFIX,
    default_claude_dir,
    registry_path,
    state_path,
)
from tray_app.files.atomic import write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.stamps import stamp_of
from tray_app.hook import client
from tray_app.storage.config_location import config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WRAPPED_TIMEOUT_SECONDS = 10


def main() -> None:
    try:
        data = sys.stdin.buffer.read()
        finish_wrapped = _start_wrapped(sys.argv[2], data) if sys.argv[1:2] == ["--wrap"] else str
        try:
            ours = status_text(data, default_claude_dir(), time.time())
        except Exception:
            ours = ""
        client.say(1, " · ".join(filter(None, (finish_wrapped(), ours))) + "\n")
    finally:
        os._exit(0)


def status_text(data: bytes, claude_dir: str, now: float) -> str:
    payload = client.parse_payload(data)
    session_id, transcript, pid = payload.get("session_id"), payload.get("transcript_path") or "", client.client_pid()
    saved, timer, kept = (
        state_path(claude_dir, prefix, session_id) for prefix in (STATUS_LINE_PREFIX, TIMER_PREFIX, STATUS_TEXT_PREFIX)
    )
    # Its running totals change on every call, and each save wakes the tray.
    if {**load_object(saved), "cost": None} != {**payload, "cost": None}:
        _try_to_write(saved, payload)
    texts = load_object(kept)
    sources = [saved, timer, transcript, registry_path(claude_dir, pid), config_path(claude_dir)]
    basis = _stamps([*sources, *texts.get("more_sources", ())])
    if texts.get("basis") != basis or not texts["from"] <= now < texts["until"][-1][0]:
        client.prepare_to_load_core()
        from tray_app.hook.status_texts import coming_texts, paths_for, warming_files

        paths = paths_for(claude_dir, texts.get("state_folder"))
        more_sources = warming_files(paths, str(session_id), transcript)
        basis = _stamps([*sources, *more_sources])
        until = coming_texts(paths, str(session_id), transcript, pid, now)
        texts = {"basis": basis, "more_sources": more_sources, "state_folder": paths.state()}
        texts |= {"from": now, "until": until}
        _try_to_write(kept, texts)
    return next(str(text) for until, text in texts["until"] if now < until)


def _stamps(paths: list[str]) -> str:
    return str([stamp_of(path) for path in paths])


def _try_to_write(path: str, content: "dict[str, Any]") -> None:
    try:  # noqa: SIM105  (contextlib is slow to import)
        write_atomic(path, json.dumps(content).encode())
    except OSError:
        pass


def _start_wrapped(command: str, data: bytes) -> "Callable[[], str]":
    """The user's own status line runs while ours is worked out."""
    import subprocess

    from tray_app.claude.shell import client_shell

    shell = client_shell()
    arguments = [shell, "-c", command] if shell else ["powershell", "-NoProfile", "-Command", command]
    reader, writer = os.pipe()
    try:
        child = subprocess.Popen(arguments, stdin=reader, stdout=subprocess.PIPE)
    except OSError:
        return str
    os.close(reader)
    try:
        with open(writer, "wb") as pipe:
            pipe.write(data)
    except OSError:
        pass  # it does not read its input

    def finish() -> bytes:
        for _ in range(_WRAPPED_TIMEOUT_SECONDS * 10):
            has_exited = child.poll() is not None
            try:
                return child.communicate(timeout=0.1)[0]
            except subprocess.TimeoutExpired as late:
                if has_exited and late.output:  # something that it left running holds the pipe open
                    return bytes(late.output)
        child.kill()
        return b""

    return lambda: finish().decode("utf-8", "replace").rstrip("\r\n")
