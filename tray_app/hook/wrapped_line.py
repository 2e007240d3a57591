"""Runs the user's own status line, which ours is put after."""

import io
import os
import subprocess
import threading

from tray_app.claude.shell import client_shell, powershell

_TIMEOUT_SECONDS = 10
_LOOKS_PER_SECOND = 10


def start(command: str, payload: bytes) -> subprocess.Popen[bytes] | None:
    """Starts it in the shell that Claude Code would use, with the same input. None if that cannot be done."""
    shell = client_shell()
    arguments = [shell, "-c", command] if shell else [powershell(), "-NoProfile", "-Command", command]
    # A pipe of our own, so that the input can be closed now and the output collected later.
    reader, writer = os.pipe()
    try:
        child = subprocess.Popen(arguments, stdin=reader, stdout=subprocess.PIPE)
    except OSError:
        return None
    os.close(reader)
    try:
        with open(writer, "wb") as pipe:
            pipe.write(payload)
    except OSError:
        pass  # it does not read its input
    return child


def finish(child: subprocess.Popen[bytes] | None) -> str:
    """Waits for its text. One that takes too long is killed, and has none."""
    if child is None:
        return ""
    return _output(child).decode("utf-8", "replace").rstrip("\r\n")


def _output(child: subprocess.Popen[bytes]) -> bytes:
    # On a thread, because on Windows `communicate` gives nothing until the pipe closes.
    parts: list[bytes] = []
    reader = threading.Thread(target=_collect, args=(child.stdout, parts), daemon=True)
    reader.start()
    for _ in range(_TIMEOUT_SECONDS * _LOOKS_PER_SECOND):
        has_exited = child.poll() is not None
        reader.join(1 / _LOOKS_PER_SECOND)
        is_done_but_left_a_job = has_exited and parts  # which holds the pipe open
        if not reader.is_alive() or is_done_but_left_a_job:
            return b"".join(parts)
    child.kill()
    return b""


def _collect(pipe: io.BufferedReader, parts: list[bytes]) -> None:
    while part := os.read(pipe.fileno(), io.DEFAULT_BUFFER_SIZE):
        parts.append(part)
